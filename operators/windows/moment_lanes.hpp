#pragma once

#include <cstddef>

#include "operators/statistics/sliding_spread.hpp"
#include "operators/statistics/sliding_sum.hpp"
#include "operators/windows/ring.hpp"

namespace weir {

/// A window's state and columns.
struct MomentColumns {
  Ring ring;
  InSlot<SlidingSum> sum;
  InSlot<SlidingSpread> spread;
  double count;
  SlidingSpread::Size size;
  const Cell* slots;
  const Cell* in;
  Cell* sums;
  Cell* means;
  Cell* deviations;
};

inline constexpr std::size_t kMomentLanes = 4;

/// Steps kMomentLanes rows at once, from a multiple of that, with the bits that SlidingSum and
/// SlidingSpread would give. It returns the first row of a group that it left untouched: one with a
/// row that is masked out or absent, a key twice, or a step off those classes' usual paths.
using MomentLanes = std::size_t (*)(const MomentColumns& window, const Mask& mask, std::size_t row,
                                    std::size_t rows);

/// Null if the processor's vectors are narrower.
MomentLanes best_moment_lanes(bool with_sum, bool with_spread);

}  // namespace weir
