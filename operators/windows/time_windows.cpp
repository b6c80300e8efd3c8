#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "operators/base/errors.hpp"
#include "operators/base/prefetch.hpp"
#include "operators/kernels/power.hpp"
#include "operators/machine/message.hpp"
#include "operators/windows/accumulator.hpp"
#include "operators/windows/windows.hpp"

namespace weir {
namespace {

/// For the time column, which a RowKernel's node reads after the value.
constexpr std::size_t kTimeOperand = 3;

/// The values of the last `duration` ticks, for any statistic.
template <class S>
struct TimeWindow {
  static constexpr bool kWarmsUp = S::kLeastValues > 1;

  // An entry's cells.
  static constexpr std::size_t kValue = 0;
  static constexpr std::size_t kTime = 1;
  static constexpr std::size_t kCells = 2;

  TimeWindow(Binding& binding, Time length, const std::string& where)
      : entries(binding.state<MessageRing>(0)),
        statistic{binding.state<S>(1)},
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
      statistic(slot).remove(ring.at(0, kCells)[kValue], *store);
    }
    if constexpr (statistics::Picks<S>) {
      while (ring.size != 0 && bits_of(S::pick(newest()[kValue], x)) == bits_of(x)) --ring.size;
    }
    if (ring.size >= std::min<std::size_t>(store->limits().window, INT32_MAX)) {
      throw limit_error(*place + ": its duration holds too many values", "window",
                        store->limits().window);
    }
    if (ring.is_roomy()) ring.trim(kCells, *store);
    Cell* entry = ring.push(kCells, *store);
    entry[kValue] = x;
    entry[kTime] = to_cell(now);
    statistic(slot).add(x, *store);
    if (kWarmsUp && ring.size < S::kLeastValues) {
      y = 0;
      return false;
    }
    const std::size_t first = std::min(ring.size, ring.capacity - ring.head);
    y = statistic(slot).result(
        {static_cast<double>(ring.size),
         x,
         {{{ring.at(0, kCells), first * kCells}, {ring.cells, (ring.size - first) * kCells}},
          kCells}});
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
    statistic.release(slot, *store);
  }

  void save(Slot slot, RecordWriter& out) const {
    const MessageRing& ring = entries(slot);
    out.count(ring.size);
    for (std::size_t i = 0; i < ring.size; ++i) out.cells({ring.at(i, kCells), kCells});
    statistic.save(slot, out);
  }

  void load(Slot slot, RecordReader& in) const {
    for (std::size_t left = in.length(INT32_MAX); left > 0; --left) {
      Cell* entry = entries(slot).push(kCells, *store);
      entry[kValue] = in.cell();
      entry[kTime] = in.cell();
      statistic(slot).add(entry[kValue], *store);
    }
    statistic.load(slot, in);
  }

  InSlot<MessageRing> entries;
  Accumulator<S> statistic;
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

Computed time_window(Lowering& lowering, const Statistic& statistic, ValueId mask, ValueId time,
                     ValueId x, Time duration) {
  const auto add = [&]<class S>(const S&) {
    const Field values = list_of("values", {{"value"}, {"time", FieldType::kInteger}});
    return add_row_kernel<TimeWindow<S>>(
        lowering, fmt::format("{} of the last {} ticks", S::kName, duration),
        Accumulator<S>::part("trailing", values), mask, {x, time},
        {lowering.state<MessageRing>(), Accumulator<S>::state(lowering)}, "", duration,
        lowering.place());
  };
  return std::visit(add, statistic);
}

Computed exponential_mean(Lowering& lowering, ValueId mask, ValueId x, double alpha) {
  return add_row_kernel<ExponentialMean>(lowering, fmt::format("exponential mean, alpha {}", alpha),
                                         Part("exponential mean").number("mean"), mask, {x},
                                         {lowering.state(kNaN)}, "", alpha);
}

Computed decaying_mean(Lowering& lowering, ValueId mask, ValueId time, ValueId x, Time half_life) {
  return add_row_kernel<DecayingMean>(
      lowering, fmt::format("exponential mean, half-life {} ticks", half_life),
      Part("decaying mean").number("mean").integer("time", 0, 1), mask, {x, time},
      {lowering.state(kNaN), lowering.state(kEarliest)}, "", half_life);
}

}  // namespace weir
