#pragma once

// Aggregates that look at the time. An earlier time than a key's latest counts as that latest.

#include "operators/windows/row_windows.hpp"

namespace weir {

/// Over the times in (t - duration, t]. A deviation is ready from two values, the others always.
Computed time_window(Lowering& lowering, Statistic statistic, ValueId mask, ValueId time, ValueId x,
                     Time duration);

ValueId exponential_mean(Lowering& lowering, ValueId mask, ValueId x, double alpha);
ValueId decaying_mean(Lowering& lowering, ValueId mask, ValueId time, ValueId x, Time half_life);

}  // namespace weir
