#pragma once

#include <span>

#include "operators/plan/lowering.hpp"

namespace weir {

/// Adds a graph's operators to the plan, in the current context, and returns its outputs.
/// `key_order` is by outside port, for the KeyedPipelines that Flow::keyed_order names.
Streams lower_graph(Lowering& lowering, const Graph& graph, Inputs inputs,
                    std::span<const KeyOrder> key_order = {});

/// The same for the current operator's own graph, whose state goes in `scope`.
Streams lower_inner_graph(Lowering& lowering, Inputs inputs, ScopeId scope, ValueId slots,
                          const Stream& advance = {});

/// The current operator's kernels, for inputs that are in the same rows.
Streams lower_operator(Lowering& lowering, Streams inputs);

/// Makes `op` the current operator. `input_times` is that of its graph as a whole.
void enter_operator(Lowering& lowering, const Graph& graph, std::size_t op, bool input_times);

}  // namespace weir
