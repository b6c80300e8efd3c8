#pragma once

// Runs the library through its public API, and records what it does as a Trace.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tests/reference/trace.hpp"
#include "weir/program.hpp"
#include "weir/schema.hpp"

namespace reference {

/// How rows are given to the library.
struct Driver {
  std::optional<std::size_t> workers;  ///< Of a Runtime; with none, an Engine.
  std::size_t batch = 0;               ///< The most rows in a Batch; with 0, a push for each row.

  /// If not 0, the run ends after so many calls, and another goes on from its state: for a Runtime,
  /// through a catalog and on another number of workers.
  std::size_t calls_per_restore = 0;

  std::string name() const;
};

/// Engine::rank() of each port.
std::vector<std::size_t> ranks_of(const weir::Program& program, const weir::Schema& schema);

/// The columns of each port for which Engine::is_key() holds.
std::vector<std::vector<std::size_t>> keys_of(const weir::Program& program,
                                              const weir::Schema& schema);

/// Rows that still wait for the lateness at the end are not run.
/// Throws what the library throws, and if its counters do not account for every row.
Trace run_library(const weir::Program& program, const weir::Schema& schema, Order order,
                  std::span<const InputRow> rows, const Driver& driver,
                  std::optional<Time> lateness = {});

}  // namespace reference
