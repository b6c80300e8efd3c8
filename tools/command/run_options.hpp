#pragma once

#include <optional>
#include <string>

#include "tools/command/options.hpp"
#include "tools/state/keep_options.hpp"

namespace weir::tools {

struct RunOptions {
  Workload workload;
  Execution execution;
  std::string output = "-";
  std::optional<Format> output_format;
  bool raw_text = false;
  std::optional<std::string> rejects;
  std::optional<std::string> pipe;
  KeepOptions keep;
};

}  // namespace weir::tools
