#pragma once

#include "operators/plan/lowering.hpp"

namespace weir {

class KeyOrderPlanner;

/// Adds a graph's operators to the plan, in the current context, and returns its outputs.
/// Only the outermost graph has a `key_order`.
Streams lower_graph(Lowering& lowering, const Graph& graph, Inputs inputs,
                    KeyOrderPlanner* key_order = nullptr);

/// The same for the current operator's own graph, whose state goes in `scope`.
Streams lower_inner_graph(Lowering& lowering, Inputs inputs, ScopeId scope, ValueId slots,
                          const Stream& advance = {});

/// The current operator's kernels, for inputs that are in the same rows.
Streams lower_operator(Lowering& lowering, Streams inputs);

/// For streams whose messages may be from other rows than the one in hand.
void forget_routes(Streams& streams);
/// The same for an operator's inputs, if they are merged, or wait for each other across clocks.
void forget_mixed_routes(const Operator& op, const OperatorFlow& flow, Streams& inputs);

/// Makes `op` the current operator. `input_times` is that of its graph as a whole.
void enter_operator(Lowering& lowering, const Graph& graph, std::size_t op, bool input_times);

}  // namespace weir
