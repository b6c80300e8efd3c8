#pragma once

// Windows of the last so many rows of `mask`. Each is ready once it is full; its warm-up value is
// 0 unless it says otherwise.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "operators/kernels/row_kernel.hpp"

namespace weir {

enum class Statistic : std::uint8_t { kSum, kMean, kDeviation, kMin, kMax, kCount };
inline constexpr std::array<std::string_view, 6> kStatisticNames{"sum", "mean", "std",
                                                                 "min", "max",  "count"};

/// Any but kCount. The sum and the mean warm up with those so far. The deviation of one value is
/// NaN. Those three share one ring, where they have the same input and size.
Computed row_window(Lowering& lowering, Statistic statistic, ValueId mask, ValueId x,
                    std::size_t size);

/// How many values of the window equal the newest. It is ready from the first row.
Computed equal_count(Lowering& lowering, ValueId mask, ValueId x, std::size_t size);

/// Which of two values a window's minimum or maximum keeps: never NaN if it can help it, and the
/// newer of equals.
template <bool kGreatest>
double extreme_of(double older, double newer) noexcept {
  // As a vector, since for plain doubles the compiler makes a branch that nothing can predict.
  const TwoDoubles a{older};
  const TwoDoubles b{newer};
  const TwoDoubles best = ((kGreatest ? a > b : a < b) | (b != b)) ? a : b;
  return best[0];
}

}  // namespace weir
