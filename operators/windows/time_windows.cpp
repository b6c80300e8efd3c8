#include "operators/windows/time_windows.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "operators/exec/prefetch.hpp"
#include "operators/kernels/power.hpp"
#include "operators/limit_error.hpp"
#include "operators/machine/message.hpp"
#include "operators/windows/sliding_spread.hpp"
#include "operators/windows/sliding_sum.hpp"

namespace weir {
namespace {

/// For the time column, which a RowKernel's node reads after the value.
constexpr std::size_t kTimeOperand = 3;

template <class Op, class... Settings>
Computed add_timed_kernel(Lowering& lowering, std::string label, Part part, ValueId mask,
                          ValueId time, ValueId x, std::vector<StateId> states,
                          Settings... settings) {
  return add_row_kernel<Op>(lowering, std::move(label), std::move(part), mask, Operands{x, time},
                            std::move(states), "", std::move(settings)...);
}

template <Statistic kStatistic>
struct TimeWindow {
  static constexpr bool kWarmsUp = kStatistic == Statistic::kDeviation;
  static constexpr bool kSums = kStatistic == Statistic::kSum || kStatistic == Statistic::kMean;
  /// Then it holds only the values that may yet be the extreme, the best of them first.
  static constexpr bool kExtreme = kStatistic == Statistic::kMin || kStatistic == Statistic::kMax;

  // An entry's cells.
  static constexpr std::size_t kValue = 0;
  static constexpr std::size_t kTime = 1;
  static constexpr std::size_t kCells = 2;

  TimeWindow(Binding& binding, Time length, const std::string& where)
      : entries(binding.state<MessageRing>(0)),
        sum(binding.state<SlidingSum>(1)),
        spread(binding.state<SlidingSpread>(1)),
        times(binding.in(kTimeOperand)),
        duration(length),
        store(&binding.store()),
        place(&where) {}

  bool step(Slot slot, double x, double& y, std::size_t row) const {
    MessageRing& ring = entries(slot);
    const auto newest = [&] { return ring.at(ring.size - 1, kCells); };
    const Time now =
        std::max(int_of(times[row]), ring.size == 0 ? kEarliest : int_of(newest()[kTime]));
    for (; ring.size != 0 && ticks_between(int_of(ring.at(0, kCells)[kTime]), now) >= duration;
         ring.pop()) {
      if constexpr (kSums) sum(slot).replace(0, ring.at(0, kCells)[kValue], *store);
      if constexpr (kWarmsUp) spread(slot).leave(ring.at(0, kCells)[kValue]);
    }
    while (kExtreme && ring.size != 0 &&
           bits_of(extreme_of < kStatistic == Statistic::kMax > (newest()[kValue], x)) ==
               bits_of(x)) {
      --ring.size;
    }
    if (ring.size >= std::min<std::size_t>(store->limits().window, INT32_MAX)) {
      throw limit_error(*place + ": its duration holds too many values", "window",
                        store->limits().window);
    }
    if (ring.is_roomy()) ring.trim(kCells, *store);
    Cell* entry = ring.push(kCells, *store);
    entry[kValue] = x;
    entry[kTime] = to_cell(now);
    return result(slot, ring, x, y);
  }

  bool result(Slot slot, const MessageRing& ring, double x, double& y) const {
    if constexpr (kSums) {
      sum(slot).replace(x, 0, *store);
      const SlidingSum::Totals totals = sum(slot).totals(ring.size, x);
      y = kStatistic == Statistic::kSum ? totals.sum : totals.mean;
    } else if constexpr (kWarmsUp) {
      spread(slot).enter(x);
      y = 0;
      if (ring.size == 1) return false;
      const std::size_t first = std::min(ring.size, ring.capacity - ring.head);
      y = spread(slot).deviation(
          SlidingSpread::Size(ring.size),
          {{{ring.at(0, kCells), first * kCells}, {ring.cells, (ring.size - first) * kCells}},
           kCells});
    } else {
      y = kExtreme ? ring.at(0, kCells)[kValue] : ring.size;
    }
    return true;
  }

  /// Both ends, which are all that a step touches.
  void prefetch(Slot slot) const noexcept {
    // Most of a ring lies idle, so its ends stay in the cache well after the state has outgrown it.
    constexpr std::size_t kCachedStateBytes = 4 << 20;
    if (store->used_bytes() < kCachedStateBytes) return;
    const MessageRing& ring = entries(slot);
    prefetch_line(ring.at(0, kCells));
    prefetch_line(ring.at(ring.size, kCells));
    if (ring.size != 0) prefetch_line(ring.at(ring.size - 1, kCells));
  }

  void release(Slot slot) const noexcept {
    entries(slot).free(kCells, *store);
    if constexpr (kSums) sum(slot).release(*store);
  }

  static Part part() {
    Part part("trailing " + std::string(kStatisticNames[static_cast<std::size_t>(kStatistic)]),
              {list_of("values", {{"value"}, {"time", FieldType::kInteger}})});
    if (kWarmsUp) part.fields.push_back(optional_of("deviation", SlidingSpread::fields()));
    return part;
  }

  void save(Slot slot, RecordWriter& out) const {
    const MessageRing& ring = entries(slot);
    out.count(ring.size);
    for (std::size_t i = 0; i < ring.size; ++i) out.cells({ring.at(i, kCells), kCells});
    if constexpr (kWarmsUp) {
      out.flag(true);
      spread(slot).save(out);
    }
  }

  void load(Slot slot, RecordReader& in) const {
    for (std::size_t left = in.length(INT32_MAX); left > 0; --left) {
      Cell* entry = entries(slot).push(kCells, *store);
      entry[kValue] = in.cell();
      entry[kTime] = in.cell();
      if constexpr (kSums) sum(slot).replace(entry[kValue], 0, *store);
    }
    if constexpr (kWarmsUp) {
      if (!in.flag()) refuse_snapshot("a deviation has no accumulators");
      spread(slot).load(in);
    }
  }

  InSlot<MessageRing> entries;
  InSlot<SlidingSum> sum;
  InSlot<SlidingSpread> spread;
  const Cell* times;
  std::uint64_t duration;
  Store* store;
  const std::string* place;  // The node's factory owns it.
};

/// A value that is not finite would stay in the mean for ever, so it only passes through.
double blend(double& mean, double x, double weight) noexcept {
  if (!std::isfinite(x)) return x;
  const double moved = mean + weight * (x - mean);
  if (std::isfinite(moved)) [[likely]]
    return mean = moved;
  return mean = mean != mean ? x : mean * (1 - weight) + x * weight;
}

struct ExponentialMean {
  static constexpr bool kWarmsUp = false;

  ExponentialMean(Binding& binding, double weight)
      : mean(binding.state<double>(0)), alpha(weight) {}

  bool step(Slot slot, double x, double& y) const noexcept {
    y = blend(mean(slot), x, alpha);
    return true;
  }

  InSlot<double> mean;  // NaN until the first value.
  double alpha;
};

struct DecayingMean {
  static constexpr bool kWarmsUp = false;

  DecayingMean(Binding& binding, Time half_life)
      : mean(binding.state<double>(0)),
        last(binding.state<Time>(1)),
        times(binding.in(kTimeOperand)),
        rate(std::numbers::ln2 / static_cast<double>(half_life)) {}

  bool step(Slot slot, double x, double& y, std::size_t row) const noexcept {
    const Time now = int_of(times[row]);
    y = blend(mean(slot), x,
              -exp_minus_one(-rate * static_cast<double>(ticks_between(last(slot), now))));
    if (std::isfinite(x)) last(slot) = std::max(last(slot), now);
    return true;
  }

  InSlot<double> mean;
  InSlot<Time> last;
  const Cell* times;
  double rate;
};

}  // namespace

Computed time_window(Lowering& lowering, Statistic statistic, ValueId mask, ValueId time, ValueId x,
                     Time duration) {
  const auto add = [&]<Statistic kStatistic>(const char* name, StateId accumulator) {
    return add_timed_kernel<TimeWindow<kStatistic>>(
        lowering, fmt::format("{} of the last {} ticks", name, duration),
        TimeWindow<kStatistic>::part(), mask, time, x, {lowering.state<MessageRing>(), accumulator},
        duration, lowering.place());
  };
  using enum Statistic;
  switch (statistic) {
    case kSum:
      return add.operator()<kSum>("sum", lowering.state<SlidingSum>());
    case kMean:
      return add.operator()<kMean>("mean", lowering.state<SlidingSum>());
    case kDeviation:
      return add.operator()<kDeviation>("deviation", lowering.state<SlidingSpread>());
    case kMin:
      return add.operator()<kMin>("min", kNone);
    case kMax:
      return add.operator()<kMax>("max", kNone);
    case kCount:
      break;
  }
  return add.operator()<kCount>("count", kNone);
}

ValueId exponential_mean(Lowering& lowering, ValueId mask, ValueId x, double alpha) {
  return add_row_kernel<ExponentialMean>(lowering, fmt::format("exponential mean, alpha {}", alpha),
                                         Part("exponential mean").number("mean"), mask, x,
                                         {lowering.state(kNaN)}, "", alpha)
      .value;
}

ValueId decaying_mean(Lowering& lowering, ValueId mask, ValueId time, ValueId x, Time half_life) {
  return add_timed_kernel<DecayingMean>(
             lowering, fmt::format("exponential mean, half-life {} ticks", half_life),
             Part("decaying mean").number("mean").integer("time", 0, 1), mask, time, x,
             {lowering.state(kNaN), lowering.state(kEarliest)}, half_life)
      .value;
}

}  // namespace weir
