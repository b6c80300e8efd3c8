#include "tests/reference/interpreter/bytecode.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include "tests/reference/interpreter/elementary.hpp"

namespace reference {
namespace {

using enum Opcode;

bool uses_slots(Opcode opcode) {
  return (opcode >= kCumSum && opcode <= kStateLoad) || opcode == kDiff || opcode == kSignChange;
}

bool is_stateful(Opcode opcode) {
  return uses_slots(opcode) || (opcode >= kMovingMean && opcode <= kIir);
}

bool is_binary(Opcode opcode) {
  return (opcode >= kAdd && opcode <= kPow) || (opcode >= kGt && opcode <= kOr);
}

std::size_t operand_count(Opcode opcode) {
  if (opcode == kIir) return 3;
  if (opcode == kFir) return 2;
  return opcode == kInput || opcode == kConst || is_stateful(opcode) ? 1 : 0;
}

}  // namespace

double apply(Opcode opcode, double a, double b) {
  if (opcode == kAdd) return a + b;
  if (opcode == kSub) return a - b;
  if (opcode == kMul) return a * b;
  if (opcode == kDiv) return a / b;
  if (opcode == kPow) return power(a, b);
  if (opcode == kGt) return truth(a > b);
  if (opcode == kGte) return truth(a >= b);
  if (opcode == kLt) return truth(a < b);
  if (opcode == kLte) return truth(a <= b);
  if (opcode == kEq) return truth(a == b);
  if (opcode == kNeq) return truth(a != b);
  if (opcode == kAnd) return truth(a != 0 && b != 0);
  return truth(a != 0 || b != 0);
}

double apply(Opcode opcode, double a) {
  if (opcode == kAbs) return std::abs(a);
  if (opcode == kSqrt) return std::sqrt(a);
  if (opcode == kLog) return std::log(a);
  if (opcode == kLog10) return decimal_log(a);
  if (opcode == kExp) return std::exp(a);
  if (opcode == kSin) return std::sin(a);
  if (opcode == kCos) return std::cos(a);
  if (opcode == kTan) return std::tan(a);
  if (opcode == kSign) return sign(a);
  if (opcode == kFloor) return std::floor(a);
  if (opcode == kCeil) return std::ceil(a);
  if (opcode == kRound) return std::round(a);
  if (opcode == kNeg) return -a;
  return truth(a == 0);
}

Machine::Machine(const Json& bytecode, const Json& constants, const Json& coefficients)
    : constants_(constants.numbers()), coefficients_(coefficients.numbers()) {
  const std::vector<std::size_t> words = bytecode.counts();
  for (std::size_t at = 0; at < words.size();) {
    Instruction instruction{static_cast<Opcode>(words[at++])};
    for (std::size_t i = 0; i < operand_count(instruction.opcode); ++i) {
      instruction.operands[i] = words.at(at++);
    }
    if (instruction.opcode == kMaxAgg) slots_[instruction.operands[0]] = -kInfinity;
    if (instruction.opcode == kMinAgg) slots_[instruction.operands[0]] = kInfinity;
    code_.push_back(instruction);
  }
}

bool Machine::is_stateless() const {
  return std::ranges::none_of(code_,
                              [](const Instruction& next) { return is_stateful(next.opcode); });
}

bool Machine::can_read(const Cells& inputs) const {
  return std::ranges::none_of(code_, [&](const Instruction& next) {
    return next.opcode == kInput && is_missing(inputs.at(next.operands[0]));
  });
}

Machine::Result Machine::run(const Cells& inputs) {
  result_ = {};
  stack_.clear();
  for (std::size_t index = 0; index < code_.size(); ++index) {
    const auto& [opcode, operands] = code_[index];
    if (opcode == kInput) {
      stack_.push_back(to_number(inputs.at(operands[0])));
    } else if (opcode == kConst) {
      stack_.push_back(constants_.at(operands[0]));
    } else if (opcode == kEnd) {
      result_.outputs.emplace_back(pop());
      stack_.clear();
    } else if (opcode == kGate) {
      require(pop() != 0);
      stack_.clear();
    } else if (is_stateful(opcode)) {
      stack_.push_back(uses_slots(opcode) ? update_slots(code_[index]) : update_window(index));
    } else if (is_binary(opcode)) {
      const double b = pop();
      stack_.push_back(apply(opcode, pop(), b));
    } else {
      stack_.push_back(apply(opcode, pop()));
    }
  }
  return result_;
}

double Machine::pop() {
  const double top = stack_.at(stack_.size() - 1);
  stack_.pop_back();
  return top;
}

bool Machine::require(bool warm) {
  if (!warm) result_.suppressed = true;
  return warm;
}

double Machine::update_slots(const Instruction& instruction) {
  const auto& [opcode, operands] = instruction;
  double& slot = slots_[operands[0]];
  double& next_slot = slots_[operands[0] + 1];
  if (opcode == kStateLoad) return slot;
  if (opcode == kCount) return slot += 1;
  const double a = pop();
  if (opcode == kMaxAgg) return slot = a > slot ? a : slot;
  if (opcode == kMinAgg) return slot = a < slot ? a : slot;
  if (opcode == kCumSum) {
    add_compensated(slot, next_slot, a);
    return slot;
  }
  const double change = a - std::exchange(slot, a);
  if (!require(std::exchange(next_slot, 1) != 0)) return 0;
  return opcode == kDiff ? change : sign(change);
}

double Machine::update_window(std::size_t index) {
  const auto& [opcode, operands] = code_[index];
  const std::span<const double> coefficients = coefficients_;
  if (opcode == kIir) {
    const auto [inputs, outputs, start] = operands;
    const auto b = coefficients.subspan(start, inputs);
    const auto a = coefficients.subspan(start + inputs, outputs);
    const std::optional<double> y = filters_.try_emplace(index, b, a).first->second.push(pop());
    return require(y.has_value()) ? *y : 0;
  }
  const std::size_t size = operands[opcode == kFir ? 1 : 0];
  Window& window = windows_.try_emplace(index, size).first->second;
  const bool full = require(window.push(pop()));
  if (opcode == kMovingMean) return window.mean();
  if (opcode == kMovingSum) return window.sum();
  if (!full) return 0;
  if (opcode == kDeviation) return window.deviation();
  if (opcode == kWinMin) return window.least();
  if (opcode == kWinMax) return window.greatest();
  return window.weighted_sum(coefficients.subspan(operands[0], size));
}

}  // namespace reference
