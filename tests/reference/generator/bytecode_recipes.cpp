#include "tests/reference/generator/recipes.hpp"
#include "tests/reference/interpreter/bytecode.hpp"

namespace reference {
namespace {

using enum Opcode;
using Type = const std::string&;

/// Writes valid bytecode over some columns.
class CodeWriter {
 public:
  enum class State { kNone, kNoFilters, kAll };

  CodeWriter(Sketch& sketch, Stream input, State state)
      : sketch_(sketch), random_(sketch.random()), input_(std::move(input)), state_(state) {
    // Opcodes share a slot only where its first value and its neighbour's meaning are clear.
    const std::vector<std::vector<Opcode>> families{{kCumSum},
                                                    {kCount},
                                                    {kMaxAgg},
                                                    {kMinAgg},
                                                    {kDiff, kSignChange},
                                                    {kCumSum, kCount, kMaxAgg}};
    for (std::size_t n = state == State::kNone ? 0 : random_.below(4); n > 0; --n) {
      slots_.push_back({.writers = random_.one_of(families)});
    }
  }

  void write_outputs() {
    for (std::size_t n = random_.between(1, 3); n > 0; --n) {
      if (random_.percent(20)) gate();
      output();
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (slots_[slot].written) continue;
      write_slot(slot, 1);
      end(0);
    }
    if (random_.percent(10)) gate();
  }

  void write_segment_key() {
    if (random_.percent(40)) {
      expression(2);
    } else {
      emit(kInput, {sketch_.choose_column(input_, Need::kExact)});
    }
    if (random_.percent(70)) {
      constant();
      emit(kGt);
    }
    end(0);
  }

  const Json& bytecode() const { return bytecode_; }
  const std::vector<double>& constants() const { return constants_; }
  const std::vector<double>& coefficients() const { return coefficients_; }
  const std::vector<Column>& outputs() const { return outputs_; }

 private:
  struct Slot {
    std::vector<Opcode> writers;
    bool written = false;
  };

  void emit(Opcode opcode, std::initializer_list<std::size_t> operands = {}) {
    bytecode_.push(static_cast<int>(opcode));
    for (const std::size_t operand : operands) bytecode_.push(operand);
  }

  void end(double error) {
    emit(kEnd);
    Column& output = outputs_.emplace_back(Column{.error = error});
    for (const Column& column : input_.columns) output.depends_on |= column.depends_on;
  }

  void gate() {
    expression(1);
    emit(kGate);
  }

  void output() {
    if (random_.percent(10)) expression(1);  // Left on the stack, for END to clear.
    expression(random_.between(0, 3));
    end(random_.percent(25) ? inexact_step() : 0);
  }

  /// Returns its error.
  double inexact_step() {
    if (state_ != State::kNone && random_.percent(35)) {
      emit(kDeviation, {random_.window()});
      return kDeviationError;
    }
    emit(random_.one_of({kLog, kExp, kSin, kCos, kTan}));
    return kFunctionError;
  }

  void constant() {
    emit(kConst, {constants_.size()});
    constants_.push_back(random_.constant());
  }

  void leaf() {
    if (!slots_.empty() && random_.percent(15)) {
      emit(kStateLoad, {2 * random_.below(slots_.size())});
    } else if (random_.percent(25)) {
      constant();
    } else {
      emit(kInput, {sketch_.choose_column(input_, Need::kExact)});
    }
  }

  void expression(std::size_t depth) {
    if (depth == 0) return leaf();
    if (!slots_.empty() && random_.percent(25)) {
      return write_slot(random_.below(slots_.size()), depth);
    }
    expression(depth - 1);
    if (state_ != State::kNone && random_.percent(30)) return window();
    if (random_.percent(35)) {
      emit(random_.one_of({kAbs, kSqrt, kLog10, kSign, kFloor, kCeil, kRound, kNeg, kNot}));
    } else if (!sketch_.draft().errors_are_bounded && random_.percent(30)) {
      inexact_step();
    } else {
      expression(random_.below(depth));
      emit(random_.percent(60) ? random_.one_of({kAdd, kSub, kMul, kDiv, kPow})
                               : random_.one_of({kGt, kGte, kLt, kLte, kEq, kNeq, kAnd, kOr}));
    }
  }

  void write_slot(std::size_t slot, std::size_t depth) {
    const Opcode writer = random_.one_of(slots_[slot].writers);
    if (writer != kCount) expression(depth - 1);
    emit(writer, {2 * slot});
    slots_[slot].written = true;
  }

  void window() {
    if (state_ != State::kAll || random_.percent(65)) {
      const Opcode opcode = random_.one_of({kMovingMean, kMovingSum, kWinMin, kWinMax});
      return emit(opcode, {random_.window()});
    }
    const std::size_t start = coefficients_.size();
    const std::size_t inputs = random_.between(1, 4);
    const std::size_t outputs = random_.below(3);
    for (const double weight : random_.weights(inputs + outputs)) coefficients_.push_back(weight);
    if (random_.percent(50)) return emit(kFir, {start, inputs + outputs});
    emit(kIir, {inputs, outputs, start});
  }

  Sketch& sketch_;
  Random& random_;
  Stream input_;
  State state_;
  std::vector<Slot> slots_;  // Each takes two places.
  Json bytecode_ = Json::array();
  std::vector<double> constants_;
  std::vector<double> coefficients_;
  std::vector<Column> outputs_;
};

void fused_expression(Sketch& sketch, Type type) {
  Json fields;
  std::vector<Stream> inputs;
  Stream row{.columns = {}};
  if (type == "FusedExpression") {
    inputs = sketch.numbers(sketch.random().between(1, 3));
    fields.field("numPorts") = inputs.size();
    for (const Stream& input : inputs) row.columns.push_back(input.column());
  } else {
    row = inputs.emplace_back(sketch.vector());
  }
  const bool stateless = sketch.random().percent(30);
  CodeWriter code(sketch, row, stateless ? CodeWriter::State::kNone : CodeWriter::State::kAll);
  code.write_outputs();
  fields.field("bytecode") = code.bytecode();
  fields.field("numOutputs") = code.outputs().size();
  fields.field("constants") = code.constants();
  fields.field("coefficients") = code.coefficients();
  Stream& out = sketch.add(type, fields, inputs);
  out.type = weir::PortType::kVectorNumber;
  out.columns = code.outputs();
}

void burst_aggregate(Sketch& sketch, Type type) {
  const Stream x = sketch.vector();
  const SegmentCode segment = make_segment_code(sketch, x);
  CodeWriter code(sketch, x, CodeWriter::State::kNoFilters);
  code.write_outputs();
  Stream result{.type = x.type, .columns = {}};
  std::vector<std::size_t> copied(sketch.random().below(3));
  for (std::size_t& column : copied) {
    column = sketch.choose_column(x, Need::kAny);
    result.columns.push_back(x.columns[column]);
  }
  result.columns.insert(result.columns.end(), code.outputs().begin(), code.outputs().end());
  const Json fields = Json::object({{"aggBytecode", code.bytecode()},
                                    {"aggConstants", code.constants()},
                                    {"numAggOutputs", code.outputs().size()},
                                    {"numInputCols", x.columns.size()},
                                    {"segBytecode", segment.bytecode},
                                    {"segConstants", segment.constants},
                                    {"keyColumns", copied}});
  carry(result, sketch.add(type, fields, {x}));
}

}  // namespace

SegmentCode make_segment_code(Sketch& sketch, const Stream& input) {
  CodeWriter code(sketch, input, CodeWriter::State::kNone);
  code.write_segment_key();
  return {code.bytecode(), code.constants()};
}

std::vector<Recipe> bytecode_recipes() {
  return {
      {fused_expression, {"FusedExpression", "FusedExpressionVector"}, 8},
      {burst_aggregate, {"BurstAggregate"}, 6},
  };
}

}  // namespace reference
