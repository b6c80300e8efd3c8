#pragma once

// Hashes of what feeds each operator, so that a snapshot can tell an edit before an operator from
// one after it. They are stored, and so must never change. Ids and the order of the JSON play no
// part.

#include <cstdint>
#include <string>

#include "operators/program/graph.hpp"

namespace weir {

/// Fills in each operator's `feed`, and the graph's `results`. The flow must be known.
void trace_lineage(Graph& graph);

/// Itself if it is short; otherwise its start, and a hash of the whole.
std::string abridged(std::string text);

/// Of an operator's type and parameters, and what feeds it.
std::uint64_t lineage_of(const Operator& op) noexcept;

}  // namespace weir
