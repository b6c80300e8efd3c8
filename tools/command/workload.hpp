#pragma once

#include "io/files/output_file.hpp"
#include "tools/command/options.hpp"
#include "weir/program.hpp"

namespace weir::tools {

[[nodiscard]] Program load_program(const Workload& workload);

/// Loads a pipe's configuration, and tells of its warnings.
[[nodiscard]] PipeConfig load_node(const std::string& path, const Limits& limits);

/// The files that no output may replace.
[[nodiscard]] io::FilesInUse files_read(const Workload& workload);

}  // namespace weir::tools
