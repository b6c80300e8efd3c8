#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "tests/reference/interpreter/arithmetic.hpp"
#include "tests/reference/json.hpp"
#include "tests/reference/trace.hpp"

namespace reference {

// clang-format off
enum class Opcode {
  kInput, kConst, kAdd, kSub, kMul, kDiv, kPow, kAbs, kSqrt, kLog,                            //  0
  kLog10, kExp, kSin, kCos, kTan, kSign, kFloor, kCeil, kRound, kNeg,                         // 10
  kEnd, kCumSum, kCount, kMaxAgg, kMinAgg, kStateLoad, kGt, kGte, kLt, kLte,                  // 20
  kEq, kNeq, kAnd, kOr, kNot, kMovingMean, kMovingSum, kDeviation, kDiff, kSignChange,        // 30
  kWinMin, kWinMax, kFir, kIir, kGate,                                                        // 40
};
// clang-format on

/// What a stateless opcode gives.
double apply(Opcode opcode, double a);
double apply(Opcode opcode, double a, double b);

/// Bytecode and its state.
class Machine {
 public:
  struct Instruction {
    Opcode opcode;
    std::array<std::size_t, 3> operands{};
  };

  struct Result {
    Cells outputs;
    bool suppressed = false;
  };

  explicit Machine(const Json& bytecode, const Json& constants = {}, const Json& coefficients = {});

  const std::vector<Instruction>& code() const { return code_; }
  bool is_stateless() const;
  /// Whether no INPUT would read a missing cell.
  bool can_read(const Cells& inputs) const;
  Result run(const Cells& inputs);

 private:
  double pop();
  double update_slots(const Instruction& instruction);
  double update_window(std::size_t index);
  /// Notes that the row is suppressed unless `warm`, and returns `warm`.
  bool require(bool warm);

  std::vector<Instruction> code_;
  std::vector<double> constants_;
  std::vector<double> coefficients_;
  std::map<std::size_t, double> slots_;
  std::map<std::size_t, Window> windows_;  // By instruction, like the filters.
  std::map<std::size_t, RecursiveFilter> filters_;
  std::vector<double> stack_;
  Result result_;
};

}  // namespace reference
