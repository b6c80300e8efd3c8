#pragma once

#include <vector>

#include "operators/kernels/row_kernel.hpp"

namespace weir {

// Linear filters. Each is ready once it has as many inputs as `b`, and warms up with 0.

/// b[0] * x[0] + b[1] * x[1] + ..., where x[0] is the newest.
Computed finite_response(Lowering& lowering, ValueId mask, ValueId x, const std::vector<double>& b);
/// The same, less a[0] * y[0] + a[1] * y[1] + ..., where y[0] is the previous output.
Computed infinite_response(Lowering& lowering, ValueId mask, ValueId x,
                           const std::vector<double>& b, const std::vector<double>& a);

}  // namespace weir
