#include "operators/machine/arithmetic_actor.hpp"

#include <algorithm>
#include <vector>

#include "operators/machine/machine.hpp"

namespace weir {
namespace {

template <std::size_t kInputs>
class ArithmeticActor final : public SubplanActor {
 public:
  ArithmeticActor(const Seat& seat, const std::shared_ptr<const Subplan>& subplan)
      : SubplanActor(seat, subplan),
        arithmetic_(subplan->plan, kInputs),
        outlets_(seat.outlets),
        one_clock_(in(0).clock() != kNoClock && in(0).clock() == in(kInputs - 1).clock()) {}

  [[nodiscard]] Arithmetic* arithmetic() noexcept override { return &arithmetic_; }

  [[gnu::flatten]] void run(std::byte* state) override {
    while (has_row()) {
      std::int64_t tag = 0;
      for (std::size_t port = 0; port < kInputs; ++port) {
        const Cell* message = in(port).front_scalar();
        arithmetic_.set_input(port, message[kValueCell]);
        tag = std::max(tag, tag_of(message));
      }
      if (!arithmetic_.compute(in(0).front_scalar()[kTimeCell])) [[unlikely]] {
        fail(state);
      }
      for (std::size_t port = 0; port < kInputs; ++port) in(port).pop_number();
      MachineOutlet* outlet = outlets_;
      for (const auto& [mask, time, value] : arithmetic_.outputs()) {
        if (*mask != 0) machine().emit_number(*outlet, *time, to_cell(tag), *value);
        ++outlet;
      }
    }
  }

 private:
  bool has_row() noexcept {
    const Inbox& first = in(0);
    const Inbox& last = in(kInputs - 1);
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

  Arithmetic arithmetic_;
  MachineOutlet* outlets_;
  bool one_clock_;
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
