#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weir/engine.hpp"

namespace weir {

/// All times are over the rows that were pushed, however many of them reached an operator.
struct OperatorCost {
  std::string operator_id;  ///< With its composites' before it: "per_key/mean".
  double ns_per_row = 0;
};

struct Costs {
  std::vector<OperatorCost> operators;  ///< Those that have work of their own, in the plan's order.
  double other_ns_per_row = 0;          ///< Taking rows in and putting results out.

  [[nodiscard]] double total() const noexcept {
    double sum = other_ns_per_row;
    for (const OperatorCost& cost : operators) sum += cost.ns_per_row;
    return sum;
  }
};

/// Runs a program as an Engine does, but with a stopwatch around each kernel of its own copy of the
/// plan. No other run pays for that. The results are thrown away.
class Profiler {
 public:
  Profiler(const Program& program, const Schema& schema, Order order, std::optional<Time> lateness);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Throws as Engine::push() does.
  void push(const Batch& rows);

  /// Of the rows since the last call, less the time that reading the clock took.
  [[nodiscard]] Costs take_costs();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir
