#include "io/read/open_inputs.hpp"
#include "tools/command/console.hpp"
#include "tools/command/options.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"
#include "weir/inspect.hpp"

namespace weir::tools {
namespace {

struct CheckOptions {
  Workload workload;
  bool dot = false;
};

Schema schema_for(const Workload& workload, const Program& program) {
  if (!workload.merged.empty() || !workload.inputs.empty()) {
    return io::open_inputs(workload, &program).layout.schema();
  }
  const io::ReadOptions& read = workload.read;
  if (!read.columns.empty() || !read.widths.empty()) {
    return io::settle(read, io::consumer_of(program, workload.order)).schema();
  }
  Schema schema = narrowest_schema(program);
  if (read.tick.count() != 0) schema.tick = read.tick;
  return schema;
}

void check(const CheckOptions& options) {
  const Workload& workload = options.workload;
  const Program program = load_program(workload);
  for (const std::string& warning : program.warnings()) tell("warning: " + warning);
  // The plan is compiled even if it is not shown: some faults show only then.
  const std::string plan = describe_plan(program, schema_for(workload, program), workload.order);
  if (options.dot) return print(to_dot(program));
  print(workload.program ? plan : workload.formulas.json());
}

}  // namespace

void add_check(Command& parent) {
  Command command = parent.subcommand(
      "check", "Validate a program, and show its plan and the bytes a key",
      "  weir check bands.json trades.csv --columns id,price\n"
      "  weir check --key id --select 'average = mean(price, 20)' > average.json\n"
      "  weir check bands.json --dot > bands.dot");
  CheckOptions& options = command.runs(check);
  command.flag("--dot", "Print the graph for Graphviz instead", options.dot);
  add_workload(command, options.workload, "Files whose columns to check it against");
  add_merged_inputs(command, options.workload);
}

}  // namespace weir::tools
