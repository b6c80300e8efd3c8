// Class a: at most one output per port for each row, and no memory.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "tests/reference/interpreter/arithmetic.hpp"
#include "tests/reference/interpreter/elementary.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

using Result = std::optional<double>;
using Numbers = const std::vector<double>&;

Result keep(double x, bool condition) { return condition ? Result(x) : std::nullopt; }

Result interpolate(const Json& fields, double x) {
  std::vector<std::vector<double>> points;
  for (const Json& point : fields["points"].items()) points.push_back(point.numbers());
  std::ranges::sort(points);
  std::size_t first = 0;
  while (first + 2 < points.size() && points[first + 1][0] <= x) ++first;
  const double x1 = points[first][0], y1 = points[first][1];
  const double x2 = points[first + 1][0], y2 = points[first + 1][1];
  return y1 + (y2 - y1) * (x - x1) / (x2 - x1);
}

/// One number or boolean in, at most one out.
Result apply_to_one(const Node& node, double x) {
  const std::string_view type = node.type;
  const double value = node.fields["value"].number();
  const double distance = std::abs(x - value);
  if (node.is({"Identity", "BooleanToNumber"})) return x;
  if (type.starts_with("Constant")) return value;
  if (type == "Add") return x + value;
  if (type == "Scale") return x * value;
  if (type == "Power") return power(x, value);
  if (type == "Sin") return std::sin(x);
  if (type == "Cos") return std::cos(x);
  if (type == "Tan") return std::tan(x);
  if (type == "Exp") return std::exp(x);
  if (type == "Log") return std::log(x);
  if (type == "Log10") return decimal_log(x);
  if (type == "Abs") return std::abs(x);
  if (type == "Floor") return std::floor(x);
  if (type == "Ceil") return std::ceil(x);
  if (type == "Round") return std::round(x);
  if (type == "Sign") return sign(x);
  if (type == "GreaterThan") return keep(x, x > value);
  if (type == "LessThan") return keep(x, x < value);
  const double epsilon = node.either("epsilon", "tolerance").number(1e-10);
  if (type == "EqualTo") return keep(x, distance <= epsilon);
  if (type == "NotEqualTo") return keep(x, distance > epsilon);
  if (type == "CompareGT") return truth(x > value);
  if (type == "CompareGTE") return truth(x >= value);
  if (type == "CompareLT") return truth(x < value);
  if (type == "CompareLTE") return truth(x <= value);
  if (type == "CompareEQ") return truth(distance <= node.fields["tolerance"].number());
  if (type == "CompareNEQ") return truth(distance > node.fields["tolerance"].number());
  if (type == "Function") return interpolate(node.fields, x);
  return keep(x <= value ? node.fields["replaceBy"].number() : x, std::isfinite(x));
}

template <class Operation>
double fold(Numbers x, Operation operation) {
  return std::accumulate(x.begin() + 1, x.end(), x[0], operation);
}

/// The first input, if `holds` for each of the others.
template <class Predicate>
Result keep_first(Numbers x, Predicate holds) {
  return keep(x[0], std::all_of(x.begin() + 1, x.end(), holds));
}

Result apply_arithmetic(const Node& node, Numbers x) {
  const std::string_view type = node.type;
  if (type == "Addition") return std::accumulate(x.begin(), x.end(), 0.0);
  if (type == "Multiplication") return fold(x, std::multiplies());
  if (type == "Subtraction") return fold(x, std::minus());
  if (type == "Division") {
    return keep(fold(x, std::divides()), std::count(x.begin() + 1, x.end(), 0.0) == 0);
  }
  return std::inner_product(x.begin(), x.end(), node.fields["coefficients"].numbers().begin(), 0.0);
}

Result apply_filter(const Node& node, Numbers x) {
  const std::string_view type = node.type;
  const double epsilon = node.fields["epsilon"].number(1e-10);
  if (type == "SyncGreaterThan") return keep_first(x, [&](double y) { return x[0] > y; });
  if (type == "SyncLessThan") return keep_first(x, [&](double y) { return x[0] < y; });
  if (type == "SyncEqual") {
    return keep_first(x, [&](double y) { return std::abs(x[0] - y) < epsilon; });
  }
  return keep_first(x, [&](double y) { return std::abs(x[0] - y) >= epsilon; });
}

Result apply_logic(const Node& node, Numbers x) {
  const std::string_view type = node.type;
  const auto true_inputs = static_cast<std::size_t>(std::count(x.begin(), x.end(), 1.0));
  if (type == "LogicalAnd") return truth(true_inputs == x.size());
  if (type == "LogicalNand") return truth(true_inputs != x.size());
  if (type == "LogicalOr") return truth(true_inputs > 0);
  if (type == "LogicalNor") return truth(true_inputs == 0);
  if (type == "LogicalXor") return truth(true_inputs % 2 == 1);
  if (type == "LogicalXnor") return fold(x, [](double a, double b) { return truth(a == b); });
  return fold(x, [](double a, double b) { return truth(a == 0 || b == 1); });
}

Result apply_comparison(const Node& node, Numbers x) {
  const std::string_view type = node.type;
  const double tolerance = node.fields["tolerance"].number();
  if (type == "CompareSyncGT") return truth(x[0] > x[1]);
  if (type == "CompareSyncGTE") return truth(x[0] >= x[1]);
  if (type == "CompareSyncLT") return truth(x[0] < x[1]);
  if (type == "CompareSyncLTE") return truth(x[0] <= x[1]);
  if (type == "CompareSyncEQ") return truth(std::abs(x[0] - x[1]) <= tolerance);
  return truth(std::abs(x[0] - x[1]) > tolerance);
}

using Formula = Result (*)(const Node&, Numbers);

Formula find_formula(const Node& node) {
  if (node.is({"Addition", "Multiplication", "Subtraction", "Division", "Linear"})) {
    return apply_arithmetic;
  }
  if (node.type.starts_with("Sync")) return apply_filter;
  if (node.type.starts_with("Logical")) return apply_logic;
  if (node.type.starts_with("CompareSync")) return apply_comparison;
  if (node.type.starts_with("Constant") || node.type.starts_with("Compare") ||
      node.is({"Identity", "BooleanToNumber", "Add", "Scale", "Power", "Function"}) ||
      node.is({"Sin", "Cos", "Tan", "Exp", "Log", "Log10"}) ||
      node.is({"Abs", "Floor", "Ceil", "Round", "Sign"}) ||
      node.is({"GreaterThan", "LessThan", "EqualTo", "NotEqualTo", "LessThanOrEqualToReplace"})) {
    return [](const Node& self, Numbers x) { return apply_to_one(self, x[0]); };
  }
  return nullptr;
}

/// The operators that move cells without reading them.
void rearrange(const Node& node, const Row& row, const Emitter& emit) {
  const Cells& x = row.inputs[0];
  Cells out;
  if (node.type == "VectorExtract") {
    const Cell& cell = x.at(node.fields["index"].count());
    if (!is_missing(cell)) emit(Cells{cell});
  } else if (node.type == "VectorProject") {
    for (const std::size_t index : node.fields["indices"].counts()) out.push_back(x.at(index));
    emit(out);
  } else if (node.type == "VectorCompose") {
    for (const Cells& input : row.inputs) out.push_back(input[0]);
    emit(out);
  } else if (node.type == "Join") {
    for (std::size_t port = 0; port < node.outputs; ++port) emit(row.inputs[port], port);
  } else if (node.type == "Demultiplexer") {
    for (std::size_t port = 0; port < node.outputs; ++port) {
      if (row.number(1 + port) != 0) emit(x, port);
    }
  }
}

}  // namespace

RowBehaviour make_stateless(const Node& node) {
  if (const Formula formula = find_formula(node)) {
    return [&node, formula](const Row& row, const Emitter& emit) {
      if (const Result y = formula(node, row.numbers())) emit(*y);
    };
  }
  if (node.is({"VectorExtract", "VectorProject", "VectorCompose", "Join", "Demultiplexer"})) {
    return [&node](const Row& row, const Emitter& emit) { rearrange(node, row, emit); };
  }
  if (node.type == "TimestampExtract") {
    return [](const Row& row, const Emitter& emit) { emit(static_cast<double>(row.time)); };
  }
  return {};
}

}  // namespace reference
