#pragma once

// What an input's first rows show of how its dates are written. It is learnt for each input by
// itself, so files that were saved in different ways can be read in one run.

#include "io/read/block.hpp"
#include "io/read/input.hpp"

namespace weir::io {

/// Sets the order of day and month in the binding's layout, reading on until a
/// date shows it. Throws if none does.
void settle_dates(Input& input, Binding& binding);

}  // namespace weir::io
