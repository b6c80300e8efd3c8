#pragma once

// Where a program meets its inputs.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/read/settle.hpp"
#include "weir/duration.hpp"
#include "weir/runtime.hpp"

namespace weir::io {

/// The rows for a program, and in what order they are to run.
struct InputOptions {
  std::vector<std::string> inputs;                          ///< Read in turn,
  std::vector<std::pair<std::size_t, std::string>> merged;  ///< or side by side, each for a port.
  ReadOptions read;
  /// By port, in place of those in `read`.
  std::map<std::size_t, std::string> time_columns;
  std::map<std::size_t, std::vector<std::string>> columns;

  Order order = Order::kPerKey;
  std::optional<Duration> lateness;
  std::optional<OnLate> late;
  bool sort = false;
  std::optional<PipeConfig> pipe;
  std::string time_zone;  ///< As it was given, if it was.

  /// A late row is skipped only if the user has asked for that, in one way or another.
  [[nodiscard]] OnLate on_late() const {
    const bool implied = lateness || order == Order::kStrict || read.keeps_rejects;
    return late.value_or(implied ? OnLate::kSkip : OnLate::kStop);
  }

  /// All of them, with "-" for standard input.
  [[nodiscard]] std::vector<std::string> paths() const;
};

[[nodiscard]] Consumer consumer_of(const Program& program, Order order);
/// The same, with the columns that only its pipe reads.
[[nodiscard]] Consumer consumer_of(const Program& program, const InputOptions& options);

/// In ticks.
[[nodiscard]] std::optional<Time> lateness_of(const InputOptions& options,
                                              std::chrono::nanoseconds tick);

/// Without workers.
[[nodiscard]] RuntimeOptions runtime_options(const InputOptions& input, const Schema& schema);

/// State of format 1 has copied columns as numbers. This makes text of those that no operator's
/// state holds, so that their cells keep their characters.
[[nodiscard]] Layout with_copies_as_text(Layout layout, const Program& program, Order order);

}  // namespace weir::io
