#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "operators/plan/plan.hpp"

namespace weir {

/// A stateless plan from one or two numbers to numbers, run on single cells with no frame.
class Arithmetic {
 public:
  struct Output {
    const Cell* mask;  ///< 0 if there is no message.
    const Cell* time;
    const Cell* value;
  };

  Arithmetic(const Plan& plan, std::size_t inputs) : cells_(plan.values.size()) {
    for (std::size_t port = 0; port < inputs; ++port) {
      cells_[plan.inputs[port].mask] = 1;
      inputs_[port] = &cells_[plan.inputs[port].columns.front().value];
    }
    time_ = &cells_[plan.inputs.front().time];
    for (const Node& node : plan.nodes) {
      Step& step = steps_.emplace_back(
          Step{node.on_cells.function, {}, &cells_[node.writes.front()], node.kept});
      for (std::size_t i = 0; i < step.operands.size(); ++i) {
        const bool is_read = i < node.reads.size() && node.reads[i] != kNone;
        step.operands[i] = is_read ? &cells_[node.reads[i]] : &node.on_cells.constants[i];
      }
    }
    for (const Stream& out : plan.outputs)
      outputs_.push_back(
          {&cells_[out.mask], &cells_[out.time], &cells_[out.columns.front().value]});
  }
  Arithmetic(const Arithmetic&) = delete;
  Arithmetic& operator=(const Arithmetic&) = delete;

  void set_input(std::size_t port, Cell value) noexcept { *inputs_[port] = value; }

  /// Returns false if the plan's kernels would fail.
  [[nodiscard]] bool compute(Cell time) noexcept {
    *time_ = time;
    for (const Step& step : steps_) {
      *step.result = step.function(*step.operands[0], *step.operands[1], *step.operands[2]);
      if (step.may_fail && int_of(*step.result) < 0) [[unlikely]] {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::span<const Output> outputs() const noexcept { return outputs_; }

 private:
  struct Step {
    CellFunction function;
    std::array<const Cell*, 3> operands;
    Cell* result;
    bool may_fail;
  };

  std::vector<Cell> cells_;  // By value; a mask is 1 or 0.
  std::array<Cell*, 2> inputs_{};
  Cell* time_;
  std::vector<Step> steps_;
  std::vector<Output> outputs_;
};

}  // namespace weir
