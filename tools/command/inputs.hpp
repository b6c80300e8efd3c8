#pragma once

// Opens a workload's inputs, and stacks the sources that put their rows in order.

#include "io/sorted.hpp"
#include "tools/command/options.hpp"
#include "tools/read/inputs.hpp"
#include "weir/program.hpp"

namespace weir::tools {

/// What a command asks of its inputs besides what the user has.
struct InputNeeds {
  bool is_paced = false;    ///< The times set the pace, so all rows must be in order.
  bool finds_late = false;  ///< Late rows are dealt with here, and not left to the program.
  bool parses_ahead = false;
  bool will_grow = false;  ///< A later run will go on where a merge ends.
  io::SortOptions sort{};
};

/// Waits for the first row. Without a program, rows have only their times or records.
[[nodiscard]] Inputs open_inputs(const Workload& workload, const Program* program,
                                 InputNeeds needs = {});

/// Why a run stops at a row that is so many ticks behind the highest time, and what to do.
[[nodiscard]] std::string explain_late(std::uint64_t behind, const Workload& workload,
                                       std::chrono::nanoseconds tick);

}  // namespace weir::tools
