#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/run/ledger.hpp"
#include "load/report/json_object.hpp"
#include "tools/command/options.hpp"
#include "weir/engine.hpp"

namespace weir::tools {

/// What --stats reports.
struct Stats {
  std::string_view command;
  const Workload& workload;
  load::JsonObject settings;  ///< The command's own part of the workload.

  bool complete = true;  ///< False after Ctrl-C, an error or a closed output.
  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  io::SkipCounts skipped{};
  std::uint64_t missing_cells = 0;
  std::uint64_t keys = 0;
  std::uint64_t state_bytes = 0;
  double nanoseconds = 0;  ///< Zero if a schedule set the pace, and not the work.
  load::JsonObject more;   ///< The command's own figures.

  /// Sets the figures that a program's counters give. `read` saw the rows on their way to it.
  void take_counts(const io::Ledger& read, const Counters& program);

  /// One object, on one line.
  [[nodiscard]] std::string json() const;
};

[[nodiscard]] load::JsonObject settings_of(const Execution& execution);

}  // namespace weir::tools
