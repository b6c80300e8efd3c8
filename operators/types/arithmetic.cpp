#include <algorithm>

#include "operators/exec/runner.hpp"
#include "operators/types/define.hpp"

namespace weir {
namespace {

using Numbers = std::vector<ValueId>;

class Interpolate final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    for (std::size_t row = 0; row < rows; ++row) {
      const double x = in_[row];
      const auto is_passed = [x](double point) { return point <= x; };
      const auto i = std::partition_point(x_.begin() + 1, x_.end() - 1, is_passed) - x_.begin();
      out_[row] = y_[i - 1] + (y_[i] - y_[i - 1]) * (x - x_[i - 1]) / (x_[i] - x_[i - 1]);
    }
  }

 private:
  const Cell* in_ = binding_.in(0);
  Cell* out_ = binding_.out(0);
  const double* y_ = binding_.parameter<std::vector<double>>("y").data();
  std::span<const double> x_ = binding_.parameter<std::vector<double>>("x");
};

Operator piecewise_linear(const Settings& settings) {
  std::vector<std::vector<double>> points = settings.table("points");
  std::ranges::sort(points);
  std::vector<double> xs;
  std::vector<double> ys;
  for (const std::vector<double>& point : points) {
    if (point.size() != 2) settings.refuse("points");
    xs.push_back(point[0]);
    ys.push_back(point[1]);
  }
  const Operation operation = kernel_operation<Interpolate>("interpolate", {{"x", xs}, {"y", ys}});
  return mapping({kN}, kN, [operation](Lowering& lowering, const Numbers& x) {
    return lowering.compute({operation, x}, ValueClass::kNumber);
  });
}

Operator replacing(const Settings& settings) {
  const double limit = settings.number("value");
  const double other = settings.number("replaceBy");
  Operator op = aggregating(false, [=](Lowering& lowering, const Stream& in, ValueId x) {
    const ValueId low = lowering.math(Math::kLessEqual, x, lowering.constant(limit));
    return Computed{lowering.math(Math::kSelect, low, lowering.constant(other), x),
                    lowering.where(in.mask, lowering.math(Math::kIsFinite, x))};
  });
  op.stateless = true;
  return op;
}

Operator division(const Settings& settings) {
  Operator op = mapping(std::vector(settings.size("numPorts"), kN), std::vector{kN},
                        [](Lowering& lowering, Inputs in) -> Streams {
                          const Numbers x = numbers_of(lowering, in);
                          ValueId mask = in[0].mask;
                          for (std::size_t i = 1; i < x.size(); ++i)
                            mask = lowering.where(mask, x[i]);
                          return {lowering.scalar(in[0], fold(lowering, Math::kDivide, x), mask)};
                        });
  op.total = false;
  return op;
}

Operator linear(const Settings& settings) {
  const std::vector<double> weights = settings.numbers("coefficients");
  settings.check_width("coefficients", weights.size());
  return mapping(
      std::vector(weights.size(), kN), kN, [weights](Lowering& lowering, const Numbers& x) {
        ValueId sum = lowering.constant(0);
        for (std::size_t i = 0; i < x.size(); ++i) {
          sum = lowering.math(Math::kAddProduct, sum, lowering.constant(weights[i]), x[i]);
        }
        return sum;
      });
}

void define_constants(TypeList& types) {
  const auto constant = [&](const char* name, const char* ports, PortType in, PortType out) {
    types.add(
        name, ports, "`value`, once for each input.",
        {field("value", out == kB ? FieldKind::kBoolean : FieldKind::kNumber, "What it emits.")},
        [=](const Settings& settings) {
          const double value =
              out == kB ? (settings.boolean("value") ? 1 : 0) : settings.number("value");
          return mapping({in}, std::vector{out},
                         [value](Lowering& lowering, Inputs inputs) -> Streams {
                           return {lowering.scalar(inputs[0], lowering.constant(value))};
                         });
        });
  };
  types.group("Constants");
  constant("ConstantNumber", "number → number", kN, kN);
  constant("ConstantBoolean", "boolean → boolean", kB, kB);
  constant("ConstantNumberToBoolean", "number → boolean", kN, kB);
  constant("ConstantBooleanToNumber", "boolean → number", kB, kN);
  types.add("BooleanToNumber", "boolean → number", "1 or 0.", {}, [](const Settings&) {
    return mapping({kB}, kN, [](Lowering&, const Numbers& x) { return x[0]; });
  });
}

}  // namespace

void define_arithmetic(TypeList& types) {
  const auto unary = [&](const char* name, Math function, const char* help) {
    types.add(name, "number → number", help, {}, [function](const Settings&) {
      return mapping({kN}, kN, [function](Lowering& lowering, const Numbers& x) {
        return lowering.math(function, x[0]);
      });
    });
  };
  const auto with_value = [&](const char* name, Math function, const char* help) {
    types.add(
        name, "number → number", help, {field("value", FieldKind::kNumber, "The other operand.")},
        [function](const Settings& settings) {
          return mapping(
              {kN}, kN,
              [function, value = settings.number("value")](Lowering& lowering, const Numbers& x) {
                return lowering.math(function, x[0], lowering.constant(value));
              });
        });
  };
  const auto folding = [&](const char* name, Math function, const char* help) {
    types.add(name, "n numbers → number", help, {ports_field(2)},
              [function](const Settings& settings) {
                return mapping(std::vector(settings.size("numPorts"), kN), kN,
                               [function](Lowering& lowering, const Numbers& x) {
                                 return fold(lowering, function, x);
                               });
              });
  };

  types.group("Arithmetic");
  with_value("Add", Math::kAdd, "x + value.");
  with_value("Scale", Math::kMultiply, "x times value.");
  with_value("Power", Math::kPow, "x to the power of value.");
  unary("Sin", Math::kSin, "The sine of x radians.");
  unary("Cos", Math::kCos, "The cosine of x radians.");
  unary("Tan", Math::kTan, "The tangent of x radians.");
  unary("Exp", Math::kExp, "e to the power of x.");
  unary("Log", Math::kLog, "The natural logarithm.");
  unary("Log10", Math::kLog10, "The logarithm to base 10.");
  unary("Abs", Math::kAbs, "The absolute value.");
  unary("Floor", Math::kFloor, "Rounds down.");
  unary("Ceil", Math::kCeil, "Rounds up.");
  unary("Round", Math::kRound, "Rounds to the nearest integer, halves away from zero.");
  unary("Sign", Math::kSign, "1, -1, or 0 for zero and NaN.");
  types.add("Function", "number → number",
            "Interpolates linearly between points, and extrapolates beyond them.",
            {field("points", FieldKind::kOther, "In any order.")
                 .at_least(2)
                 .as("a list of 2 or more [x, y]")},
            piecewise_linear);
  types.add("LessThanOrEqualToReplace", "number → number",
            "`replaceBy` if x is at most `value`, else x. Nothing for NaN or an infinity.",
            {field("value", FieldKind::kNumber, "The bound."),
             field("replaceBy", FieldKind::kNumber, "What stands in for x.")},
            replacing);
  folding("Addition", Math::kSumFromZero, "x1 + x2 + ...");
  folding("Subtraction", Math::kSubtract, "x1 - x2 - ...");
  folding("Multiplication", Math::kMultiply, "x1 times x2 times ...");
  types.add("Division", "n numbers → number", "x1 / x2 / ... Nothing if a divisor is zero.",
            {ports_field(2)}, division);
  types.add("Linear", "n numbers → number", "The sum of each input times its coefficient.",
            {field("coefficients", FieldKind::kNumbers, "One for each input.").at_least(2)},
            linear);
  define_constants(types);
}

}  // namespace weir
