#pragma once

// The options that several commands share.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "operators/program/duration.hpp"
#include "tools/command/command.hpp"
#include "tools/command/limits.hpp"
#include "tools/read/options.hpp"
#include "weir/engine.hpp"
#include "weir/formulas.hpp"
#include "weir/pipe.hpp"

namespace weir::tools {

inline constexpr std::int64_t kMostWorkers = 256;

/// A program and the rows for it.
struct Workload {
  std::optional<std::string> program;  ///< Its path; or else there are formulas.
  Formulas formulas;

  std::vector<std::string> inputs;                          ///< Read in turn,
  std::vector<std::pair<std::size_t, std::string>> merged;  ///< or side by side, each for a port.
  ReadOptions read{.awaits_values = true};
  /// By port, in place of those in `read`.
  std::map<std::size_t, std::string> time_columns;
  std::map<std::size_t, std::vector<std::string>> columns;

  Order order = Order::kPerKey;
  std::optional<Duration> lateness;
  std::optional<OnLate> late;
  bool sort = false;
  std::optional<PipeConfig> pipe;
  std::string time_zone;  ///< As it was given, if it was.
  CommandLimits limits;

  /// A late row is skipped only if the user has asked for that, in one way or another.
  [[nodiscard]] OnLate on_late() const {
    const bool implied = lateness || order == Order::kStrict || read.keeps_rejects;
    return late.value_or(implied ? OnLate::kSkip : OnLate::kStop);
  }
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
void add_syntax(Command& command, ReadOptions& read, PlainLines lines = PlainLines::kRefused);
void add_date_order(Command& command, ReadOptions& read);

Option add_merged_inputs(Command& command, Workload& workload);
void add_execution(Command& command, Execution& execution);

[[nodiscard]] Command::Choices<Format> format_choices();

/// The list is a row of CSV, so a name with a comma can be quoted.
[[nodiscard]] std::vector<std::string> parse_columns(const std::string& option,
                                                     const std::string& list);

}  // namespace weir::tools
