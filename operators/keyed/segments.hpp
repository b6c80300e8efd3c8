#pragma once

// A segment is a run of rows with one key. Each gets a fresh slot, so the operators inside need no
// reset, and stay batched across the boundaries.

#include <vector>

#include "operators/lowering/lowering.hpp"

namespace weir {

struct Segments {
  ScopeId scope;
  ValueId slots;
  ValueId boundaries;  ///< The rows that end one segment by starting the next.
};

/// `inputs` are all that the operators inside may read.
Segments find_segments(Lowering& lowering, ValueId mask, ValueId key, Inputs inputs);

struct HeldPort {
  /// Of those that emit in one step, the last in this list wins.
  Streams sources;
  bool is_vector = false;
};

/// Holds each port's last message, and emits it at the next boundary, with the time of `rows`.
Streams hold_until_boundary(Lowering& lowering, const Stream& rows, const Segments& segments,
                            const std::vector<HeldPort>& ports);

}  // namespace weir
