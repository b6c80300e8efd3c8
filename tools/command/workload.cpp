#include "tools/command/workload.hpp"

#include <fmt/core.h>

#include "io/failure.hpp"
#include "tools/command/console.hpp"
#include "weir/error.hpp"

namespace weir::tools {

Program load_program(const Workload& workload) {
  try {
    return workload.program ? Program::load(*workload.program, workload.limits)
                            : Program::parse(workload.formulas.json(), workload.limits);
  } catch (const Error& error) {
    // Whatever keeps a program from loading, nothing has run yet.
    throw io::usage_failure(io::explain(error));
  }
}

PipeConfig load_node(const std::string& path, const Limits& limits) {
  try {
    PipeConfig config = PipeConfig::load(path, limits);
    for (const std::string& warning : config.warnings())
      tell(fmt::format("warning: {}: {}", path, warning));
    return config;
  } catch (const Error& error) {
    throw io::usage_failure(io::explain(error));
  }
}

io::FilesInUse files_read(const Workload& workload) {
  io::FilesInUse files;
  if (workload.program) files.add_input(*workload.program, "the program");
  for (const std::string& path : workload.paths()) files.add_input(path, "an input");
  return files;
}

}  // namespace weir::tools
