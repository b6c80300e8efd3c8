
#include "operators/windows/windows.hpp"

namespace weir {
namespace {

template <Running Kind>
struct RunningStep {
  static constexpr bool kWarmsUp = Kind == Running::kDifference || Kind == Running::kPrevious;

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

  Binding& binding;
  InSlot<double> first = binding.state<double>(0);
  InSlot<double> second = binding.state<double>(1);
};

/// Another node may see what it writes to `shared` cells.
template <Running Kind>
Computed add_running(Lowering& lowering, ValueId mask, ValueId x, const std::vector<StateId>& cells,
                     bool shared) {
  constexpr std::array kNames{"running sum", "count",    "running min", "running max",
                              "difference",  "previous", "read state"};
  Part part = Part(std::get<static_cast<int>(Kind)>(kNames)).number("value");
  if (cells_of(Kind) == 2) part.number(Kind == Running::kSum ? "compensation" : "started", 0, 1);
  // The loop reads a column even if the step does not; the origins are always there.
  if (Kind == Running::kCount || Kind == Running::kRead) x = Plan::kOrigins;
  return add_row_kernel<RunningStep<Kind>>(lowering, mask, {x},
                                           {part.kind, {}, part, cells, shared});
}

constexpr std::array kAddRunning{add_running<Running::kSum>,        add_running<Running::kCount>,
                                 add_running<Running::kMin>,        add_running<Running::kMax>,
                                 add_running<Running::kDifference>, add_running<Running::kPrevious>,
                                 add_running<Running::kRead>};

/// All values so far, for any statistic.
template <class S>
struct CumulativeWindow {
  using State = typename S::Cumulative;
  static constexpr bool kWarmsUp = S::kLeastValues > 1;

  bool step(Slot slot, double x, double& y) const {
    State& s = state(slot);
    y = s.add(x, *store);
    if constexpr (kWarmsUp) return s.count >= S::kLeastValues;
    return true;
  }

  void release(Slot slot) const noexcept {
    if constexpr (requires(State s) { s.release(*store); }) state(slot).release(*store);
  }
  void save(Slot slot, RecordWriter& out) const {
    if constexpr (requires(State s) { s.save(out); }) state(slot).save(out);
  }
  void load(Slot slot, RecordReader& in) const {
    if constexpr (requires(State s) { s.load(in, *store); }) state(slot).load(in, *store);
  }

  Binding& binding;
  InSlot<State> state = binding.state<State>(0);
  Store* store = &binding.store();
};

struct RelativeStrength {
  static constexpr bool kWarmsUp = true;

  struct State {
    double previous = 0;
    double gain = 0;  // Sums until the period is full, then means.
    double loss = 0;
    std::uint64_t seen = 0;
  };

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

  Binding& binding;
  InSlot<State> state = binding.state<State>(0);
  std::size_t period = binding.parameter<std::size_t>("period");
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

Computed running(Lowering& lowering, ValueId mask, ValueId x, Running kind) {
  using namespace statistics;
  if (kind == Running::kSum) return cumulative_window(lowering, mask, x, Sum{});
  if (kind == Running::kCount) return cumulative_window(lowering, mask, x, Count{});
  if (kind == Running::kMin) return cumulative_window(lowering, mask, x, Min{});
  if (kind == Running::kMax) return cumulative_window(lowering, mask, x, Max{});
  return kAddRunning.at(static_cast<int>(kind))(lowering, mask, x,
                                                {lowering.state(0.0), lowering.state(0.0)}, false);
}

Computed running_on(Lowering& lowering, Running kind, ValueId mask, ValueId x, StateId first,
                    StateId second) {
  return kAddRunning.at(static_cast<int>(kind))(lowering, mask, x, {first, second}, true);
}

Computed cumulative_window(Lowering& lowering, ValueId mask, ValueId x,
                           const Statistic& statistic) {
  // All counts of one mask are equal. The loop reads some column, and the origins are always there.
  if (std::holds_alternative<statistics::Count>(statistic)) x = Plan::kOrigins;
  const auto add = [&]<class S>(const S&) {
    using State = typename S::Cumulative;
    return add_row_kernel<CumulativeWindow<S>>(
        lowering, mask, {x},
        {"cumulative " + std::string(S::kName), {}, State::part(), {lowering.state<State>()}});
  };
  return std::visit(add, statistic);
}

Computed relative_strength(Lowering& lowering, ValueId mask, ValueId x, std::size_t period) {
  using State = RelativeStrength::State;
  Part part("relative strength");
  part.number("previous", offsetof(State, previous))
      .number("gain", offsetof(State, gain))
      .number("loss", offsetof(State, loss))
      .integer("seen", offsetof(State, seen));
  return add_row_kernel<RelativeStrength>(
      lowering, mask, {x}, {part.kind, {{"period", period}}, part, {lowering.state<State>()}});
}

}  // namespace weir
