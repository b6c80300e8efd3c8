#include "operators/kernels/running.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "operators/windows/sliding_sum.hpp"

namespace weir {
namespace {

template <Running Kind>
struct RunningStep {
  static constexpr bool kWarmsUp = Kind == Running::kDifference || Kind == Running::kPrevious;

  explicit RunningStep(Binding& binding)
      : first(binding.state<double>(0)), second(binding.state<double>(1)) {}

  bool step(Slot slot, double x, double& y) const noexcept {
    double& cell = first(slot);
    if constexpr (Kind == Running::kSum) {
      y = compensated_add(cell, second(slot), x);
    } else if constexpr (kWarmsUp) {
      const bool ready = std::exchange(second(slot), 1) != 0;
      y = Kind == Running::kPrevious ? cell : ready ? x - cell : 0;
      cell = x;
      return ready;
    } else {
      if constexpr (Kind == Running::kCount) cell += 1;
      if constexpr (Kind == Running::kMin) cell = x < cell ? x : cell;
      if constexpr (Kind == Running::kMax) cell = x > cell ? x : cell;
      y = cell;
    }
    return true;
  }

  InSlot<double> first;
  InSlot<double> second;
};

Computed add_running(Lowering& lowering, Running kind, ValueId mask, ValueId x,
                     const std::vector<StateId>& cells,
                     const std::optional<std::string>& identity) {
  const auto add = [&]<Running Kind>(const char* label, ValueId input) {
    Part part = Part(label).number("value");
    if (cells_of(Kind) == 2) part.number(Kind == Running::kSum ? "compensation" : "started", 0, 1);
    return add_row_kernel<RunningStep<Kind>>(lowering, label, std::move(part), mask, input, cells,
                                             identity);
  };
  // The loop reads a column even if the step does not; the origins are always there.
  switch (kind) {
    case Running::kSum:
      return add.operator()<Running::kSum>("running sum", x);
    case Running::kCount:
      return add.operator()<Running::kCount>("count", Plan::kOrigins);
    case Running::kMin:
      return add.operator()<Running::kMin>("running min", x);
    case Running::kMax:
      return add.operator()<Running::kMax>("running max", x);
    case Running::kDifference:
      return add.operator()<Running::kDifference>("difference", x);
    case Running::kPrevious:
      return add.operator()<Running::kPrevious>("previous", x);
    case Running::kRead:
      break;
  }
  return add.operator()<Running::kRead>("read state", Plan::kOrigins);
}

/// Welford's method, on distances from the first value, so that a shared offset costs no digits.
struct RunningDeviation {
  static constexpr bool kWarmsUp = true;

  struct State {
    double first = 0;
    double count = 0;
    double mean = 0;
    double squares = 0;
  };

  explicit RunningDeviation(Binding& binding) : state(binding.state<State>(0)) {}

  bool step(Slot slot, double x, double& y) const noexcept {
    State& s = state(slot);
    if (s.count++ == 0) s.first = x;
    const double before = (x - s.first) - s.mean;
    s.mean += before / s.count;
    s.squares += before * ((x - s.first) - s.mean);
    y = s.count > 1 ? std::sqrt(s.squares / (s.count - 1)) : 0;
    return s.count > 1;
  }

  InSlot<State> state;
};

struct RunningMean {
  static constexpr bool kWarmsUp = false;

  struct State {
    SlidingSum sum;
    double count = 0;
  };

  explicit RunningMean(Binding& binding)
      : state(binding.state<State>(0)), store(&binding.store()) {}

  bool step(Slot slot, double x, double& y) const {
    State& s = state(slot);
    s.sum.replace(x, 0, *store);
    y = s.sum.totals(++s.count, x).mean;
    return true;
  }

  void release(Slot slot) const noexcept { state(slot).sum.release(*store); }
  void save(Slot slot, RecordWriter& out) const { state(slot).sum.save(out); }
  void load(Slot slot, RecordReader& in) const { state(slot).sum.load(in, *store); }

  InSlot<State> state;
  Store* store;
};

struct RelativeStrength {
  static constexpr bool kWarmsUp = true;

  struct State {
    double previous = 0;
    double gain = 0;  // Sums until the period is full, then means.
    double loss = 0;
    std::uint64_t seen = 0;
  };

  RelativeStrength(Binding& binding, std::size_t length)
      : state(binding.state<State>(0)), period(length) {}

  bool step(Slot slot, double x, double& y) const noexcept {
    State& s = state(slot);
    const std::uint64_t changes = s.seen++;
    const double change = x - std::exchange(s.previous, x);
    y = 0;
    if (changes == 0) return false;

    const auto n = static_cast<double>(period);
    const double weight = changes > period ? n - 1 : 1;
    s.gain = s.gain * weight + (change > 0 ? change : 0);
    s.loss = s.loss * weight + (change < 0 ? -change : 0);
    if (changes < period) return false;
    s.gain /= n;
    s.loss /= n;
    y = s.loss > 0 ? 100 - 100 / (1 + s.gain / s.loss) : 100;
    return true;
  }

  InSlot<State> state;
  std::size_t period;
};

}  // namespace

std::size_t cells_of(Running kind) noexcept {
  return kind == Running::kSum || kind == Running::kDifference || kind == Running::kPrevious ? 2
                                                                                             : 1;
}

double first_value_of(Running kind) noexcept {
  if (kind == Running::kMin) return kInfinity;
  return kind == Running::kMax ? -kInfinity : 0;
}

Computed running(Lowering& lowering, Running kind, ValueId mask, ValueId x) {
  const StateId first = lowering.state(first_value_of(kind));
  const StateId second = cells_of(kind) == 2 ? lowering.state(0.0) : kNone;
  return add_running(lowering, kind, mask, x, {first, second}, "");
}

Computed running_on(Lowering& lowering, Running kind, ValueId mask, ValueId x, StateId first,
                    StateId second) {
  const Computed result = add_running(lowering, kind, mask, x, {first, second}, std::nullopt);
  lowering.plan.nodes.back().kept = true;  // Another node may see what it writes to its cells.
  return result;
}

Computed running_deviation(Lowering& lowering, ValueId mask, ValueId x) {
  using State = RunningDeviation::State;
  Part part("running deviation");
  part.number("first", offsetof(State, first))
      .number("count", offsetof(State, count))
      .number("mean distance", offsetof(State, mean))
      .number("squares", offsetof(State, squares));
  return add_row_kernel<RunningDeviation>(lowering, "running deviation", std::move(part), mask, x,
                                          {lowering.state<State>()}, "");
}

ValueId running_mean(Lowering& lowering, ValueId mask, ValueId x) {
  Part part("running mean", SlidingSum::fields());
  part.number("count", offsetof(RunningMean::State, count));
  return add_row_kernel<RunningMean>(lowering, "running mean", std::move(part), mask, x,
                                     {lowering.state<RunningMean::State>()}, "")
      .value;
}

Computed relative_strength(Lowering& lowering, ValueId mask, ValueId x, std::size_t period) {
  using State = RelativeStrength::State;
  Part part("relative strength");
  part.number("previous", offsetof(State, previous))
      .number("gain", offsetof(State, gain))
      .number("loss", offsetof(State, loss))
      .integer("seen", offsetof(State, seen));
  return add_row_kernel<RelativeStrength>(
      lowering, fmt::format("relative strength over {}", period), std::move(part), mask, x,
      {lowering.state<State>()}, "", period);
}

}  // namespace weir
