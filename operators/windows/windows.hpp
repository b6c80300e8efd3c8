#pragma once

// Nodes that compute a number from the values so far of column `x`, in the rows of `mask`. Until
// one is ready its value is 0, unless it says otherwise. Where a node reads `time`, an earlier time
// than a key's latest counts as that latest.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "operators/statistics/statistics.hpp"
#include "operators/windows/row_kernel.hpp"

namespace weir {

/// Over the last `size` rows, and ready once there are that many. The sum and the mean warm up with
/// the values so far. The deviation of one value is NaN.
Computed row_window(Lowering& lowering, ValueId mask, ValueId x, const Statistic& statistic,
                    std::size_t size);
/// Over the times in (t - duration, t], and ready while it holds the statistic's least values.
Computed time_window(Lowering& lowering, ValueId mask, ValueId time, ValueId x,
                     const Statistic& statistic, Time duration);
/// Over all rows so far, and ready once there are the statistic's least values.
Computed cumulative_window(Lowering& lowering, ValueId mask, ValueId x, const Statistic& statistic);

/// How many of the last `size` values equal the newest. It is ready from the first row.
Computed equal_count(Lowering& lowering, ValueId mask, ValueId x, std::size_t size);
Computed exponential_mean(Lowering& lowering, ValueId mask, ValueId x, double alpha);
Computed decaying_mean(Lowering& lowering, ValueId mask, ValueId time, ValueId x, Time half_life);
Computed relative_strength(Lowering& lowering, ValueId mask, ValueId x, std::size_t period);

/// b[0] * x[0] + b[1] * x[1] + ..., where x[0] is the newest; ready with as many inputs as `b`.
Computed finite_response(Lowering& lowering, ValueId mask, ValueId x, const std::vector<double>& b);
/// The same, less a[0] * y[0] + a[1] * y[1] + ..., where y[0] is the previous output.
Computed infinite_response(Lowering& lowering, ValueId mask, ValueId x,
                           const std::vector<double>& b, const std::vector<double>& a);

/// A step on one or two cells of state, which bytecode can name and so share between steps.
enum class Running : std::uint8_t {
  kSum,         ///< Cells: the sum, and its compensation.
  kCount,       ///< Cell: the count.
  kMin,         ///< Cell: the least so far.
  kMax,         ///< Cell: the greatest so far.
  kDifference,  ///< Cells: the previous value, and 1 once there is one.
  kPrevious,    ///< The same cells. Gives the previous value itself.
  kRead,        ///< Gives its cell, and changes nothing.
};

std::size_t cells_of(Running kind) noexcept;
double first_value_of(Running kind) noexcept;

/// The step, with state of its own.
Computed running(Lowering& lowering, ValueId mask, ValueId x, Running kind);
/// The step on cells that other nodes share, which is right only in a plan that runs row by row.
Computed running_on(Lowering& lowering, Running kind, ValueId mask, ValueId x, StateId first,
                    StateId second);

}  // namespace weir
