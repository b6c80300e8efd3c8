#pragma once

// Decides, from the graph alone, how each operator must be run.
//
// Streams whose messages come from the same rows, at those rows' times, share a clock. An operator
// whose inputs are known to be in the same rows of a frame is plain kernels; other joins pair their
// inputs through queues first.
//
// The specification fixes the order of events within a step, but only fan-in, cycles and a few
// operators can observe it. An operator is "punctual" if it fires at most once a step, at a point
// of that order that is known in advance. An observer and those of its ancestors that are not
// punctual form a machine, which runs message by message; the punctual ones stay kernels, and the
// machine replays their events in the known order.

#include "operators/program/graph.hpp"

namespace weir {

/// `inputs_arrive_together` if every step has a message on all outside ports, rather than on one.
Flow analyse_flow(const Graph& graph, bool inputs_arrive_together);

/// Its last step: follows the rows of each outside port, to learn in what order they must come, and
/// fills in `ports`, `as_of` and each operator's `front`.
void trace_ports(const Graph& graph, Flow& flow);

}  // namespace weir
