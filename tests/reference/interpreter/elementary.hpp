#pragma once

// Random programs compare, round and key by these two, so their last bit must be the library's.
// The interpreter takes nothing else from it. tests/operators/numerics_test.cpp checks their
// values.

#include "operators/kernels/power.hpp"
#include "operators/kernels/vector_math.hpp"

namespace reference {

using weir::power;

inline double decimal_log(double x) { return weir::cell_function(weir::Math::kLog10)(x, 0, 0); }

}  // namespace reference
