#pragma once

#include "operators/lowering/lowering.hpp"

namespace weir {

class KeyOrderPlanner;

/// Adds a graph's operators to the plan, in the current context, and returns its outputs.
/// Only the outermost graph has a `key_order`.
Streams lower_graph(Lowering& lowering, const Graph& graph, Inputs inputs,
                    KeyOrderPlanner* key_order = nullptr);

/// The same for the current operator's own graph, whose state goes in `scope`.
Streams lower_inner_graph(Lowering& lowering, Inputs inputs, ScopeId scope, ValueId slots,
                          const Stream& advance = {});

}  // namespace weir
