#pragma once

#include <functional>

#include "load/report/findings.hpp"

namespace weir::load {

/// Finds, to within 5%, the highest rate up to `ceiling` at which `p99_at` is within `bound`. It
/// gives up below `floor`. A rate that fails is tried once more, since any one trial may be struck
/// by something else on the machine.
[[nodiscard]] RateSearch search_rate(Nanos bound, double floor, double ceiling,
                                     const std::function<Nanos(double rate)>& p99_at);

}  // namespace weir::load
