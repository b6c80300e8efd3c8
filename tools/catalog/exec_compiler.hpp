#pragma once

// A compiler in any language: a shell command makes each output partition from the input and the
// feedback of the same name.

#include <cstddef>
#include <string>
#include <vector>

#include "weir/compiler.hpp"

namespace weir::tools {

struct ExecSettings {
  std::string command;
  std::vector<std::string> fingerprint_files;
  bool no_feedback = false;
  std::size_t partition_bytes = 0;  ///< The most that the command may print.
};

/// `input` has one layer, and the results go to the layer of that name in `output`.
JobResult compile_by_command(const JobInput& input, const Catalog& output,
                             const ExecSettings& settings, JobOptions options);

}  // namespace weir::tools
