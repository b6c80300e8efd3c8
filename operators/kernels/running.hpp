#pragma once

// Aggregates whose state is a few numbers.

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "operators/kernels/row_kernel.hpp"

namespace weir {

/// Kahan's compensated sum. Once the sum is not finite its compensation means nothing.
inline double compensated_add(double& sum, double& compensation, double x) noexcept {
  const double y = x - compensation;
  const double next = sum + y;
  compensation = (next - sum) - y;
  if (!std::isfinite(compensation)) [[unlikely]] {
    compensation = 0;
  }
  return sum = next;
}

enum class Running : std::uint8_t {
  kSum,         ///< Cells: the sum, and its compensation.
  kCount,       ///< Cell: the count.
  kMin,         ///< Cell: the least so far.
  kMax,         ///< Cell: the greatest so far.
  kDifference,  ///< Cells: the previous value, and 1 once there is one. Warms up with 0.
  kPrevious,    ///< The same cells. Gives the previous value itself.
  kRead,        ///< Gives its cell, and changes nothing.
};

std::size_t cells_of(Running kind) noexcept;
double first_value_of(Running kind) noexcept;

/// With state of its own.
Computed running(Lowering& lowering, Running kind, ValueId mask, ValueId x);
/// On cells that other nodes share, which is right only in a plan that runs a row at a time.
Computed running_on(Lowering& lowering, Running kind, ValueId mask, ValueId x, StateId first,
                    StateId second);

ValueId running_mean(Lowering& lowering, ValueId mask, ValueId x);
/// The sample deviation; ready from the second value.
Computed running_deviation(Lowering& lowering, ValueId mask, ValueId x);
Computed relative_strength(Lowering& lowering, ValueId mask, ValueId x, std::size_t period);

}  // namespace weir
