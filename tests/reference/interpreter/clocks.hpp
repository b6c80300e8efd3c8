#pragma once

#include <span>

#include "tests/reference/interpreter/graph.hpp"

namespace reference {

/// Gives each port of the program, at every level, its clock or none.
///
/// Each outside port of the entry has its own; in a Pipeline they share one. A port with several
/// connections has their clock if they agree. Outputs of operators on a cycle have none. An
/// operator that changes time, or matches inputs on different clocks, starts a new one.
void assign_clocks(Graph& graph);

/// The one clock that all of these are, or none.
Clock common_clock(std::span<const Clock> clocks);

/// Whether it can emit at another time than its input's.
bool changes_time(const Node& node);

/// Whether the operator's results make sense only if time never goes backwards.
bool needs_order(const Node& node);

}  // namespace reference
