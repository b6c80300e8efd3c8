#include "operators/formula/bytecode.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>
#include <set>

#include "operators/windows/windows.hpp"

namespace weir {
namespace {

enum class Action : std::uint8_t {
  kInput,
  kConstant,
  kMath,
  kEnd,
  kRunning,
  kSignChange,
  kWindow,
  kFir,
  kIir,
  kGate
};

struct Opcode {
  const char* name;
  Action action;
  std::size_t operands;
  std::size_t pops;
  Math math = Math::kCopy;
  Running running = Running::kRead;
  Statistic statistic{};

  [[nodiscard]] constexpr bool uses_slots() const {
    return action == Action::kRunning || action == Action::kSignChange;
  }
  [[nodiscard]] constexpr bool has_window() const {
    return action == Action::kWindow || action == Action::kFir || action == Action::kIir;
  }
};

constexpr Opcode math(const char* name, std::size_t pops, Math function) {
  return {name, Action::kMath, 0, pops, function};
}
constexpr Opcode on_slot(const char* name, std::size_t pops, Running kind,
                         Action action = Action::kRunning) {
  return {name, action, 1, pops, Math::kCopy, kind};
}
constexpr Opcode window(const char* name, Statistic statistic) {
  return {name, Action::kWindow, 1, 1, Math::kCopy, Running::kRead, statistic};
}

/// By number.
constexpr std::array kOpcodes{
    Opcode{"INPUT", Action::kInput, 1, 0},
    Opcode{"CONST", Action::kConstant, 1, 0},
    math("ADD", 2, Math::kAdd),
    math("SUB", 2, Math::kSubtract),
    math("MUL", 2, Math::kMultiply),
    math("DIV", 2, Math::kDivide),
    math("POW", 2, Math::kPow),
    math("ABS", 1, Math::kAbs),
    math("SQRT", 1, Math::kSqrt),
    math("LOG", 1, Math::kLog),
    math("LOG10", 1, Math::kLog10),
    math("EXP", 1, Math::kExp),
    math("SIN", 1, Math::kSin),
    math("COS", 1, Math::kCos),
    math("TAN", 1, Math::kTan),
    math("SIGN", 1, Math::kSign),
    math("FLOOR", 1, Math::kFloor),
    math("CEIL", 1, Math::kCeil),
    math("ROUND", 1, Math::kRound),
    math("NEG", 1, Math::kNegate),
    Opcode{"END", Action::kEnd, 0, 1},
    on_slot("CUMSUM", 1, Running::kSum),
    on_slot("COUNT", 0, Running::kCount),
    on_slot("MAX_AGG", 1, Running::kMax),
    on_slot("MIN_AGG", 1, Running::kMin),
    on_slot("STATE_LOAD", 0, Running::kRead),
    math("GT", 2, Math::kGreater),
    math("GTE", 2, Math::kGreaterEqual),
    math("LT", 2, Math::kLess),
    math("LTE", 2, Math::kLessEqual),
    math("EQ", 2, Math::kEqual),
    math("NEQ", 2, Math::kNotEqual),
    math("AND", 2, Math::kAnd),
    math("OR", 2, Math::kOr),
    math("NOT", 1, Math::kNot),
    window("MA_UPDATE", statistics::Mean{}),
    window("MSUM_UPDATE", statistics::Sum{}),
    window("STD_UPDATE", statistics::Deviation{}),
    on_slot("DIFF", 1, Running::kDifference),
    on_slot("SIGN_CHANGE", 1, Running::kDifference, Action::kSignChange),
    window("WIN_MIN", statistics::Min{}),
    window("WIN_MAX", statistics::Max{}),
    Opcode{"FIR_UPDATE", Action::kFir, 2, 1},
    Opcode{"IIR_UPDATE", Action::kIir, 3, 1},
    Opcode{"GATE", Action::kGate, 0, 1},
};

constexpr std::size_t kLargestOperand = 65535;
constexpr std::size_t kDeepestStack = 64;

bool is_whole(double number, std::size_t most) {
  return number >= 0 && number <= static_cast<double>(most) && number == std::floor(number);
}

/// The state slots of one piece of code, as nodes.
class StateSlots {
 public:
  StateSlots(Lowering& lowering, const std::vector<Bytecode::Instruction>& code, bool shared)
      : lowering_(lowering), shared_(shared) {
    for (const auto& [opcode, operands] : code) {
      const Opcode& op = kOpcodes[opcode];
      if (op.uses_slots() && first_value_of(op.running) != 0)
        first_values_[operands[0]] = first_value_of(op.running);
    }
  }

  Computed apply(Running kind, std::size_t slot, ValueId mask, ValueId x) {
    if (shared_)
      return running_on(lowering_, kind, mask, x, cell(slot),
                        cells_of(kind) == 2 ? cell(slot + 1) : kNone);
    if (kind == Running::kRead)
      return {values_.contains(slot) ? values_[slot] : lowering_.constant(0), mask};
    const Computed result = running(lowering_, mask, x, kind);
    values_[slot] = kind == Running::kDifference ? x : result.value;
    return result;
  }

 private:
  StateId cell(std::size_t slot) {
    if (!cells_.contains(slot)) cells_[slot] = lowering_.state(first_values_[slot]);
    return cells_[slot];
  }

  Lowering& lowering_;
  bool shared_;
  std::map<std::size_t, double> first_values_;
  std::map<std::size_t, StateId> cells_;
  std::map<std::size_t, ValueId> values_;
};

}  // namespace

Bytecode::Bytecode(const Settings& settings, const char* code, const char* constants,
                   const char* coefficients)
    : field_(code), constants_(settings.numbers(constants)) {
  if (coefficients != nullptr) coefficients_ = settings.numbers(coefficients);
  decode(settings, false);
  find_shared_state();
}

Bytecode Bytecode::segment_key(const Settings& settings, const char* code, const char* constants) {
  Bytecode key;
  key.field_ = code;
  key.constants_ = settings.numbers(constants);
  key.decode(settings, true);
  if (key.outputs_ == 0) settings.fail(code, "has no END");
  return key;
}

void Bytecode::decode(const Settings& settings, bool key_only) {
  const std::vector<double> numbers = settings.numbers(field_);
  std::size_t depth = 0;
  for (std::size_t at = 0; at < numbers.size() && !(key_only && outputs_ > 0);) {
    if (!is_whole(numbers[at], kOpcodes.size() - 1)) {
      settings.fail(field_,
                    fmt::format("has the unknown opcode {} at position {}", numbers[at], at));
    }
    Instruction instruction{static_cast<std::uint8_t>(numbers[at])};
    const Opcode& op = kOpcodes[instruction.opcode];
    const std::string where = fmt::format("has the opcode {} at position {}", op.name, at++);
    for (std::size_t i = 0; i < op.operands; ++i, ++at) {
      if (at == numbers.size() || !is_whole(numbers[at], kLargestOperand)) {
        settings.fail(field_, fmt::format("{}, which needs {} operands from 0 to {}", where,
                                          op.operands, kLargestOperand));
      }
      instruction.operands[i] = static_cast<std::size_t>(numbers[at]);
    }
    check_operands(settings, instruction, where);

    if (depth < op.pops) settings.fail(field_, where + ", with too few values on the stack");
    const bool empties = op.action == Action::kEnd || op.action == Action::kGate;
    depth = empties ? 0 : depth - op.pops + 1;
    if (depth > kDeepestStack)
      settings.fail(field_,
                    fmt::format("{}, which makes the stack deeper than {}", where, kDeepestStack));

    if (op.action == Action::kEnd) ++outputs_;
    stateless_ = stateless_ && !op.uses_slots() && !op.has_window();
    suppresses_ |=
        op.action == Action::kGate || op.has_window() || op.running == Running::kDifference;
    if (key_only && (!stateless_ || suppresses_))
      settings.fail(field_, where + ", which cannot be used for a segment's key");
    code_.push_back(instruction);
  }
}

void Bytecode::check_operands(const Settings& settings, const Instruction& instruction,
                              const std::string& where) {
  const auto [a, b, c] = instruction.operands;
  const Action action = kOpcodes[instruction.opcode].action;
  if (action == Action::kInput) inputs_ = std::max(inputs_, a + 1);
  if (action == Action::kConstant && a >= constants_.size()) {
    settings.fail(field_, fmt::format("{}, for constant {} of {}", where, a, constants_.size()));
  }
  if (!kOpcodes[instruction.opcode].has_window()) return;
  const std::size_t length = action == Action::kFir ? b : a;
  if (length == 0) settings.fail(field_, where + ", with a window of 0");
  settings.check_window(field_, length);
  if (action != Action::kWindow && a + b + c > coefficients_.size()) {
    settings.fail(field_, fmt::format("{}, which needs {} coefficients, not {}", where, a + b + c,
                                      coefficients_.size()));
  }
}

void Bytecode::find_shared_state() {
  std::set<std::size_t> written;
  std::set<std::size_t> hidden;  // Second cells, which no node gives as a column.
  std::set<std::size_t> read;
  for (const auto& [opcode, operands] : code_) {
    const Opcode& op = kOpcodes[opcode];
    if (!op.uses_slots()) continue;
    const std::size_t slot = operands[0];
    if (op.running == Running::kRead) {
      read.insert(slot);
      shares_state_ |= hidden.contains(slot);
      continue;
    }
    for (std::size_t cell = slot; cell < slot + cells_of(op.running); ++cell) {
      shares_state_ |= !written.insert(cell).second || read.contains(cell);
      if (cell != slot) hidden.insert(cell);
    }
  }
}

void Bytecode::require_inputs(Lowering& lowering, Stream& vector) const {
  for (const auto& [opcode, operands] : code_) {
    if (kOpcodes[opcode].action != Action::kInput) continue;
    vector.mask = lowering.both(vector.mask, lowering.column(vector, operands[0], field_).present);
  }
}

Bytecode::Lowered Bytecode::lower(Lowering& lowering, Stream& vector) const {
  require_inputs(lowering, vector);
  const ValueId mask = vector.mask;
  Lowered result{{}, mask};
  StateSlots slots(lowering, code_, shares_state_);
  std::vector<ValueId> stack;
  const auto push = [&](Computed computed) {
    stack.push_back(computed.value);
    result.unsuppressed = lowering.both(result.unsuppressed, computed.ready);
  };
  const auto taps = [&](std::size_t first, std::size_t count) {
    return std::vector(coefficients_.data() + first, coefficients_.data() + first + count);
  };

  for (const auto& [opcode, operands] : code_) {
    const Opcode& op = kOpcodes[opcode];
    const auto [a, b, c] = operands;
    const ValueId x = op.pops > 0 ? stack[stack.size() - op.pops] : kNone;
    const ValueId y = op.pops > 1 ? stack.back() : kNone;
    stack.resize(stack.size() - op.pops);
    switch (op.action) {
      case Action::kInput:
        stack.push_back(lowering.number(vector.columns[a]));
        break;
      case Action::kConstant:
        stack.push_back(lowering.constant(constants_[a]));
        break;
      case Action::kMath:
        stack.push_back(lowering.math(op.math, x, y));
        break;
      case Action::kEnd:
        result.outputs.push_back(x);
        break;
      case Action::kGate:
        result.unsuppressed = lowering.where(result.unsuppressed, x);
        break;
      case Action::kRunning:
        push(slots.apply(op.running, a, mask, x));
        break;
      case Action::kSignChange:
        push(slots.apply(op.running, a, mask, x));
        stack.back() = lowering.math(Math::kSign, stack.back());
        break;
      case Action::kWindow:
        push(row_window(lowering, mask, x, op.statistic, a));
        break;
      case Action::kFir:
        push(finite_response(lowering, mask, x, taps(a, b)));
        break;
      case Action::kIir:
        push(infinite_response(lowering, mask, x, taps(c, a), taps(c + a, b)));
        break;
    }
  }
  return result;
}

}  // namespace weir
