#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/command/options.hpp"
#include "tools/stream/ledger.hpp"
#include "weir/engine.hpp"

namespace weir::tools {

/// What --stats reports.
struct Stats {
  std::string_view command;
  const Workload& workload;
  const Execution& execution;
  std::optional<std::uint64_t> generated_keys;

  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  SkipCounts skipped{};
  std::uint64_t missing_cells = 0;
  std::uint64_t keys = 0;
  std::uint64_t state_bytes = 0;
  double nanoseconds = 0;

  /// One object, on one line.
  [[nodiscard]] std::string json() const;
};

}  // namespace weir::tools
