#pragma once

// State by groups of keys, for a host that moves them between Engines.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "operators/compile/compile.hpp"
#include "operators/keyed/stage_state.hpp"
#include "weir/engine.hpp"

namespace weir {

/// Throws an Error (kSchema) with the reason, unless Engines that each see some keys give the
/// results of one that sees all.
void require_split_by_key(const CompiledProgram& program);

/// Each holds the state without keys, and one group's keys.
std::vector<Capture> split_by_group(const Capture& all, const Parts& parts, std::size_t groups,
                                    const Engine::GroupOf& group_of);

/// InputTimes::waiting for each group.
std::vector<std::string> split_waiting_rows(const CompiledProgram& program, std::string_view all,
                                            std::size_t groups, const Engine::GroupOf& group_of);

/// Times by which no row is late that was in time for the Engine that had its key.
InputTimes joined(InputTimes times, const InputTimes& other);

}  // namespace weir
