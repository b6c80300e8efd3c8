#pragma once

// Follows the rows of each outside port through a graph, to learn in what order they must come.

#include "operators/program/graph.hpp"

namespace weir {

/// Fills in `ports`, `as_of` and each operator's `front`. The rest of the flow must be known.
void trace_ports(const Graph& graph, Flow& flow);

}  // namespace weir
