#include "operators/machine/arithmetic_actor.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "operators/machine/machine.hpp"

namespace weir {
namespace {

template <std::size_t kInputs>
class ArithmeticActor final : public SubplanActor {
 public:
  ArithmeticActor(const Seat& seat, const std::shared_ptr<const Subplan>& subplan)
      : SubplanActor(seat, subplan),
        cells_(subplan->plan.values.size()),
        one_clock_(in(0).clock() != kNoClock && in(0).clock() == in(kInputs - 1).clock()) {
    const Plan& plan = subplan->plan;
    for (std::size_t port = 0; port < kInputs; ++port) {
      cells_[plan.inputs[port].mask] = 1;
      inputs_[port] = {&in(port), &cells_[plan.inputs[port].columns.front().value]};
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
    for (std::size_t port = 0; port < plan.outputs.size(); ++port) {
      const Stream& out = plan.outputs[port];
      outputs_.push_back({&seat.outlets[port], &cells_[out.mask], &cells_[out.time],
                          &cells_[out.columns.front().value]});
    }
  }

  [[gnu::flatten]] void run(std::byte* state) override {
    while (has_row()) {
      std::int64_t tag = 0;
      for (const Input& input : inputs_) {
        const Cell* message = input.inbox->front_scalar();
        *time_ = message[kTimeCell];
        *input.value = message[kValueCell];
        tag = std::max(tag, tag_of(message));
      }
      for (const Step& step : steps_) {
        *step.result = step.function(*step.operands[0], *step.operands[1], *step.operands[2]);
        if (step.may_fail && int_of(*step.result) < 0) [[unlikely]] {
          fail(state);
        }
      }
      for (const Input& input : inputs_) input.inbox->pop_number();
      for (const Output& output : outputs_) {
        if (*output.mask != 0)
          machine().emit_number(*output.outlet, *output.time, to_cell(tag), *output.value);
      }
    }
  }

 private:
  struct Input {
    Inbox* inbox;
    Cell* value;
  };
  struct Step {
    CellFunction function;
    std::array<const Cell*, 3> operands;
    Cell* result;
    bool may_fail;
  };
  struct Output {
    MachineOutlet* outlet;
    const Cell* mask;
    const Cell* time;
    const Cell* value;
  };

  bool has_row() noexcept {
    const Inbox& first = *inputs_.front().inbox;
    const Inbox& last = *inputs_.back().inbox;
    if (first.empty() || last.empty()) return false;
    if (kInputs == 1) return true;
    const Cell* a = first.front_scalar();
    const Cell* b = last.front_scalar();
    return (time_of(a) == time_of(b) && (!one_clock_ || tag_of(a) == tag_of(b))) || match_slowly();
  }

  [[gnu::noinline]] bool match_slowly() noexcept { return match(inboxes()); }

  /// The kernel says why.
  [[gnu::noinline]] void fail(std::byte* state) {
    for (std::size_t port = 0; port < kInputs; ++port) feed(port);
    run_row(state, 0);
  }

  std::vector<Cell> cells_;  // By value; a mask is 1 or 0.
  bool one_clock_;
  std::array<Input, kInputs> inputs_{};
  Cell* time_;
  std::vector<Step> steps_;
  std::vector<Output> outputs_;
};

bool carries_numbers(std::span<const Stream> streams, const std::vector<bool>& vectors) {
  return std::ranges::count(vectors, true) == 0 &&
         std::ranges::all_of(streams, [](const Stream& stream) {
           return !stream.silent() && stream.columns.front().kind == Kind::kNumber;
         });
}

}  // namespace

ActorPlan::Factory arithmetic_actor(const std::shared_ptr<const Subplan>& subplan,
                                    std::size_t matched) {
  const Plan& plan = subplan->plan;
  const bool fits =
      (matched == 1 || matched == 2) && matched == subplan->vector_inputs.size() &&
      carries_numbers(std::span(plan.inputs).first(matched), subplan->vector_inputs) &&
      carries_numbers(plan.outputs, subplan->vector_outputs) &&
      std::ranges::all_of(plan.nodes,
                          [](const Node& node) { return node.on_cells.function != nullptr; });
  if (!fits) return {};
  if (matched == 1) return cast<ArithmeticActor<1>>(subplan);
  return cast<ArithmeticActor<2>>(subplan);
}

}  // namespace weir
