#pragma once

// `weir pipe` and its three subcommands.

#include <optional>
#include <span>
#include <string>

#include "tools/command/limits.hpp"
#include "tools/read/options.hpp"
#include "weir/pipe.hpp"
#include "weir/schema.hpp"

namespace weir::tools {

struct PipeArguments {
  std::string node;
  std::string messages = "-";
  std::string time_zone;  ///< Empty for the process's.
  ReadOptions read;
  CommandLimits limits;

  // Only for `run`.
  std::optional<std::string> exec;
  std::optional<std::string> rejects;
  std::optional<std::string> metrics;
};

/// Loads a configuration, and tells of its warnings.
[[nodiscard]] PipeConfig load_node(const std::string& path, const Limits& limits);

/// Tells of each property that the rules read and no column holds. Names must match exactly.
void warn_of_absent_columns(const PipeConfig& config, std::span<const std::string> columns);
void warn_of_absent_columns(const PipeConfig& config, const Schema& schema);

void run_pipe(const PipeArguments& arguments);
void explain_pipe(const PipeArguments& arguments);
void simulate_pipe(const PipeArguments& arguments);

}  // namespace weir::tools
