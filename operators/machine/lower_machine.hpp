#pragma once

#include <cstddef>
#include <vector>

#include "operators/lowering/lowering.hpp"
#include "operators/machine/actor.hpp"

namespace weir {

/// Adds one of the graph's machines. `streams` has every earlier operator's outputs, and gets the
/// members'.
void lower_machine(Lowering& lowering, const Graph& graph, std::size_t machine, bool input_times,
                   std::vector<Streams>& streams);

/// Adds the current operator's actor as a machine of its own.
Streams lower_actor(Lowering& lowering, const OperatorFlow& flow, Inputs inputs);

/// Pairs the current operator's inputs through queues; the results are all in the same rows.
Streams lower_match(Lowering& lowering, const OperatorFlow& flow, Inputs inputs);

}  // namespace weir
