#include <cmath>
#include <numbers>

#include "operators/base/errors.hpp"
#include "operators/base/prefetch.hpp"
#include "operators/kernels/power.hpp"
#include "operators/machine/message.hpp"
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
      throw limit_error(binding.node().place + ": its duration holds too many values", "window",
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

  Binding& binding;
  InSlot<MessageRing> entries = binding.state<MessageRing>(0);
  Accumulator<S> statistic{binding.state<S>(1)};
  const Cell* times = binding.in(kTimeOperand);
  std::uint64_t duration = binding.parameter<Time>("ticks");
  Store* store = &binding.store();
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

  bool step(Slot slot, double x, double& y) const noexcept {
    y = blend(mean(slot), x, alpha);
    return true;
  }

  Binding& binding;
  InSlot<double> mean = binding.state<double>(0);  // NaN until the first value.
  double alpha = binding.parameter<double>("alpha");
};

struct DecayingMean {
  static constexpr bool kWarmsUp = false;

  bool step(Slot slot, double x, double& y, std::size_t row) const noexcept {
    const Time now = int_of(times[row]);
    y = blend(mean(slot), x,
              -exp_minus_one(-rate * static_cast<double>(ticks_between(last(slot), now))));
    if (std::isfinite(x)) last(slot) = std::max(last(slot), now);
    return true;
  }

  Binding& binding;
  InSlot<double> mean = binding.state<double>(0);
  InSlot<Time> last = binding.state<Time>(1);
  const Cell* times = binding.in(kTimeOperand);
  double rate = std::numbers::ln2 / static_cast<double>(binding.parameter<Time>("half-life"));
};

}  // namespace

Computed time_window(Lowering& lowering, ValueId mask, ValueId time, ValueId x,
                     const Statistic& statistic, Time duration) {
  const auto add = [&]<class S>(const S&) {
    const Part part = Accumulator<S>::part(
        "trailing", list_of("values", {{"value"}, {"time", FieldType::kInteger}}));
    const std::vector states{lowering.state<MessageRing>(), Accumulator<S>::state(lowering)};
    return add_row_kernel<TimeWindow<S>>(lowering, mask, {x, time},
                                         {part.kind, {{"ticks", duration}}, part, states});
  };
  return std::visit(add, statistic);
}

Computed exponential_mean(Lowering& lowering, ValueId mask, ValueId x, double alpha) {
  const Part part = Part("exponential mean").number("mean");
  return add_row_kernel<ExponentialMean>(
      lowering, mask, {x}, {part.kind, {{"alpha", alpha}}, part, {lowering.state(kNaN)}});
}

Computed decaying_mean(Lowering& lowering, ValueId mask, ValueId time, ValueId x, Time half_life) {
  const Part part = Part("decaying mean").number("mean").integer("time", 0, 1);
  const std::vector states{lowering.state(kNaN), lowering.state(kEarliest)};
  return add_row_kernel<DecayingMean>(lowering, mask, {x, time},
                                      {part.kind, {{"half-life", half_life}}, part, states});
}

}  // namespace weir
