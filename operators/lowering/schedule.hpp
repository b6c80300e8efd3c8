#pragma once

#include "operators/lowering/lowering.hpp"

namespace weir {

/// Makes a lowered plan ready to run: removes the nodes that no output needs, lays out the slots,
/// splits the nodes into those before, in and after the shards (unless `inner`), and gives each
/// value a register.
Plan schedule(Lowering&& lowering, bool inner);

}  // namespace weir
