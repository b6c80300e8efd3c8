#include "operators/windows/moment_lanes.hpp"

#include <array>

#include "operators/kernels/highway.hpp"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/windows/moment_lanes.cpp"
#include <hwy/foreach_target.h>  // Before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

#if HWY_MAX_BYTES >= 32

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::FixedTag<double, kMomentLanes> kFour;
constexpr hn::FixedTag<double, 2> kTwo;
constexpr hn::FixedTag<std::uint64_t, kMomentLanes> kBits;
using Four = hn::Vec<decltype(kFour)>;
using Test = hn::Mask<hn::FixedTag<double, kMomentLanes>>;
using Slots = std::array<Slot, kMomentLanes>;

/// Two neighbouring members of each of four slots.
struct Pair {
  Four first;
  Four second;

  static HWY_INLINE Pair load(const Slots& slots, std::size_t offset) {
    const InSlot<double> at{offset};
    const Four even = hn::Combine(kFour, hn::LoadU(kTwo, at.array(slots[2])),
                                  hn::LoadU(kTwo, at.array(slots[0])));
    const Four odd = hn::Combine(kFour, hn::LoadU(kTwo, at.array(slots[3])),
                                 hn::LoadU(kTwo, at.array(slots[1])));
    return {hn::InterleaveLower(kFour, even, odd), hn::InterleaveUpper(kFour, even, odd)};
  }

  HWY_INLINE void store(const Slots& slots, std::size_t offset) const {
    const InSlot<double> at{offset};
    const Four even = hn::InterleaveLower(kFour, first, second);
    const Four odd = hn::InterleaveUpper(kFour, first, second);
    hn::StoreU(hn::LowerHalf(kTwo, even), kTwo, at.array(slots[0]));
    hn::StoreU(hn::LowerHalf(kTwo, odd), kTwo, at.array(slots[1]));
    hn::StoreU(hn::UpperHalf(kTwo, even), kTwo, at.array(slots[2]));
    hn::StoreU(hn::UpperHalf(kTwo, odd), kTwo, at.array(slots[3]));
  }
};

/// As ExactPair::sum().
HWY_INLINE Pair exact_sum(Four a, Four b) {
  const Four rounded = a + b;
  const Four b_part = rounded - a;
  return {rounded, (a - (rounded - b_part)) + (b - b_part)};
}

HWY_INLINE Test is_exact(Four sum, Four a, Four b) { return hn::And(sum - a == b, sum - b == a); }

/// As SlidingSum::replace() and totals().
struct SumStep {
  HWY_INLINE Test take(const MomentColumns& window, const Slots& slots, Four x, Four old,
                       std::size_t row) {
    const Pair before = Pair::load(slots, window.sum.offset);
    const Pair change = exact_sum(x, hn::Neg(old));
    const Pair high = exact_sum(before.first, change.first);
    const Four rest = high.second + change.second;
    after = {high.first, before.second + rest};

    const Four sum = after.first + after.second;
    const Four mean = sum / hn::Set(kFour, window.count);
    hn::Store(sum, kFour, window.sums + row);
    hn::Store(mean, kFour, window.means + row);
    const auto steps = hn::BitCast(kBits, mean) - hn::BitCast(kBits, x);
    const Test one_step = hn::RebindMask(
        kFour, hn::AndNot(hn::Set(kBits, 2), steps + hn::Set(kBits, 1)) == hn::Zero(kBits));
    const Test exact = hn::And(is_exact(rest, high.second, change.second),
                               is_exact(after.second, before.second, rest));
    return hn::AndNot(one_step, hn::And(exact, hn::Abs(sum) < hn::Set(kFour, kInfinity)));
  }

  HWY_INLINE void keep(const MomentColumns& window, const Slots& slots) const {
    after.store(slots, window.sum.offset);
  }

  Pair after;
};

/// As SlidingSpread::replace().
struct SpreadStep {
  HWY_INLINE Test take(const MomentColumns& window, const Slots& slots, Four x, Four old,
                       std::size_t row) {
    const std::size_t at = window.spread.offset;
    const auto [pivot, unusual] = Pair::load(slots, at + SlidingSpread::kPivotAt);
    const Four in = x - pivot;
    const Four out = old - pivot;
    totals = Pair::load(slots, at + SlidingSpread::kTotalsAt);
    totals = {totals.first + (in - out), totals.second + (in * in - out * out)};
    const auto [sum, squares] = totals;
    drifts = Pair::load(slots, at + SlidingSpread::kDriftsAt);
    drifts = {drifts.first + hn::Abs(sum), drifts.second + hn::Abs(squares)};

    const Four about_mean = squares - sum * hn::Set(kFour, window.size.inverse) * sum;
    hn::Store(hn::Sqrt(about_mean / hn::Set(kFour, window.size.less_one)), kFour,
              window.deviations + row);
    const Four drift =
        drifts.second + hn::Set(kFour, 2 * window.size.inverse) * hn::Abs(sum) * drifts.first;
    const Test accurate = about_mean - drift * hn::Set(kFour, SlidingSpread::kErrorOfDrift) >=
                          hn::Min(drifts.first, hn::Set(kFour, SlidingSpread::kUnderflow));
    return hn::And(accurate, hn::RebindMask(kFour, hn::BitCast(kBits, unusual) == hn::Zero(kBits)));
  }

  HWY_INLINE void keep(const MomentColumns& window, const Slots& slots) const {
    totals.store(slots, window.spread.offset + SlidingSpread::kTotalsAt);
    drifts.store(slots, window.spread.offset + SlidingSpread::kDriftsAt);
  }

  Pair totals;
  Pair drifts;
};

HWY_INLINE bool are_distinct(const Cell* slots) {
  const auto all = hn::BitCast(kBits, hn::Load(kFour, slots));
  const auto swapped = hn::SwapAdjacentBlocks(all);
  return hn::AllFalse(kBits, hn::Or(hn::Or(all == hn::Shuffle01(all), all == swapped),
                                    all == hn::Shuffle01(swapped)));
}

template <bool kWithSum, bool kWithSpread>
std::size_t step_lanes(const MomentColumns& given, const Mask& mask, std::size_t row,
                       std::size_t rows) {
  // A copy: a store to a slot could alias the caller's, and force a reload for each row.
  const MomentColumns window = given;
  const Ring& ring = window.ring;
  for (const std::size_t end = mask.first_gap(row, rows); row + kMomentLanes <= end;
       row += kMomentLanes) {
    if (!are_distinct(window.slots + row)) return row;
    Slots slots;
    std::array<Cell*, kMomentLanes> oldest;
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < kMomentLanes; ++i) {
      slots[i] = slot_of(window.slots[row + i]);
      if (!ring.full(slots[i])) return row;
      oldest[i] = ring.oldest(slots[i]);
    }
    const Four x = hn::Load(kFour, window.in + row);
    const auto two = [&](std::size_t i) HWY_ATTR {
      return hn::InterleaveLower(kTwo, hn::Set(kTwo, *oldest[i]), hn::Set(kTwo, *oldest[i + 1]));
    };
    const Four old = hn::Combine(kFour, two(2), two(0));

    SumStep sum;
    SpreadStep spread;
    if (kWithSum && !hn::AllTrue(kFour, sum.take(window, slots, x, old, row))) return row;
    if (kWithSpread && !hn::AllTrue(kFour, spread.take(window, slots, x, old, row))) return row;
    if constexpr (kWithSum) sum.keep(window, slots);
    if constexpr (kWithSpread) spread.keep(window, slots);
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < kMomentLanes; ++i) {
      *oldest[i] = window.in[row + i];
      ring.turn(slots[i]);
    }
  }
  return row;
}

MomentLanes moment_lanes(bool with_sum, bool with_spread) {
  if (!with_spread) return step_lanes<true, false>;
  return with_sum ? step_lanes<true, true> : step_lanes<false, true>;
}

#else

MomentLanes moment_lanes(bool /*with_sum*/, bool /*with_spread*/) { return nullptr; }

#endif

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(moment_lanes);

MomentLanes best_moment_lanes(bool with_sum, bool with_spread) {
  return HWY_DYNAMIC_DISPATCH(moment_lanes)(with_sum, with_spread);
}

}  // namespace weir
#endif
