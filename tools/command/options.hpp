#pragma once

// The options that several commands share.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/read/input_options.hpp"
#include "tools/command/command.hpp"
#include "tools/command/console.hpp"
#include "tools/command/limits.hpp"
#include "weir/duration.hpp"
#include "weir/engine.hpp"
#include "weir/formulas.hpp"
#include "weir/pipe.hpp"

namespace weir::tools {

inline constexpr std::int64_t kMostWorkers = 256;

/// A program and the rows for it.
struct Workload : io::InputOptions {
  Workload() {
    read = reading_options();
    read.awaits_values = true;
  }

  std::optional<std::string> program;  ///< Its path; or else there are formulas.
  Formulas formulas;

  CommandLimits limits;
};

struct Execution {
  /// None by default: parsing and formatting cost several times what most programs do, and they
  /// already use every core.
  std::size_t workers = 0;
  std::size_t batch = 1024;
  std::optional<std::string> stats;
  std::optional<std::string> metrics;
  bool metrics_keys = false;
};

/// Whether a command has a use for `--input-format lines`.
enum class PlainLines : std::uint8_t { kRefused, kRead };

/// PROGRAM or formulas, INPUT, --limit and the reading options. Returns INPUT.
Option add_workload(Command& command, Workload& workload, const std::string& input_help);
/// Parts of add_workload(), for a command whose positional arguments differ.
void add_limits(Command& command, CommandLimits& limits);
/// Returns --select.
Option add_formulas(Command& command, Formulas& formulas);
void add_reading(Command& command, Workload& workload, PlainLines lines = PlainLines::kRefused);
/// The part of add_reading() that says how a file is split into cells.
void add_syntax(Command& command, io::ReadOptions& read, PlainLines lines = PlainLines::kRefused);
void add_date_order(Command& command, io::ReadOptions& read);

Option add_merged_inputs(Command& command, Workload& workload);
void add_execution(Command& command, Execution& execution);

[[nodiscard]] Command::Choices<io::Format> format_choices();

/// The list is a row of CSV, so a name with a comma can be quoted.
[[nodiscard]] std::vector<std::string> parse_columns(const std::string& option,
                                                     const std::string& list);

}  // namespace weir::tools
