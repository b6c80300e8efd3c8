#pragma once

// `weir pipe` and its three subcommands.

#include <optional>
#include <span>
#include <string>

#include "io/read/options.hpp"
#include "tools/command/console.hpp"
#include "tools/command/limits.hpp"
#include "weir/pipe.hpp"
#include "weir/schema.hpp"

namespace weir::tools {

struct PipeArguments {
  std::string node;
  std::string messages = "-";
  std::string time_zone;  ///< Empty for the process's.
  io::ReadOptions read = reading_options();
  CommandLimits limits;

  // Only for `run`.
  std::optional<std::string> exec;
  std::optional<std::string> rejects;
  std::optional<std::string> metrics;
};

void run_pipe(const PipeArguments& arguments);

}  // namespace weir::tools
