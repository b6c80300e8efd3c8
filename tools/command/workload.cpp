#include "tools/command/workload.hpp"

#include <algorithm>

#include "operators/inspect.hpp"
#include "tools/io/failure.hpp"
#include "weir/error.hpp"

namespace weir::tools {
namespace {

std::vector<std::vector<Use>> uses_in(const PlanSummary& plan) {
  std::vector<std::vector<Use>> uses;
  for (const std::vector<ColumnUse>& port : plan.inputs) {
    uses.emplace_back();
    // A column that is read for no other reason is carried along, so it must stay as it came.
    for (const ColumnUse use : port) {
      uses.back().push_back({use.key, use.computed, use.read && !use.key && !use.computed});
    }
  }
  for (const auto& output : plan.copies) {
    for (const std::optional<InputColumn>& source : output) {
      if (source) uses[source->port][source->column].copied = true;
    }
  }
  return uses;
}

}  // namespace

Program load_program(const Workload& workload) {
  try {
    return Program::load(workload.program, workload.limits);
  } catch (const Error& error) {
    // Whatever keeps a program from loading, nothing has run yet.
    throw usage_failure(explain(error));
  }
}

FilesInUse files_read(const Workload& workload) {
  FilesInUse files;
  files.add_input(workload.program, "the program");
  for (const std::string& path : workload.inputs) files.add_input(path, "an input");
  if (workload.inputs.empty()) files.add_input("-", "an input");
  return files;
}

Consumer consumer_of(const Program& program, Order order) {
  Consumer consumer;
  const Schema narrowest = narrowest_schema(program);
  for (const PortType type : program.inputs()) {
    const std::size_t port = consumer.ports.size();
    consumer.ports.push_back(
        {type, port < narrowest.ports.size() ? narrowest.ports[port].size() : 1});
  }
  if (consumer.ports.empty()) throw usage_failure("the program's entry operator has no data input");
  consumer.uses = [program, order](const Schema& schema) {
    return uses_in(summarize(program, schema, order));
  };
  return consumer;
}

Reader open_inputs(const Workload& workload, const Program& program) {
  ReadOptions options = workload.read;
  options.line_bytes = workload.limits.line_bytes;
  return {workload.inputs, std::move(options), consumer_of(program, workload.order)};
}

ResultShape shape_of_results(const Program& program, const Layout& layout, Order order) {
  const PlanSummary plan = summarize(program, layout.schema(), order);
  ResultShape shape{layout.time_name, layout.time, plan.outputs};
  for (const auto& output : plan.copies) {
    std::vector<bool>& mixed = shape.mixed.emplace_back();
    for (const std::optional<InputColumn>& source : output) {
      mixed.push_back(source &&
                      layout.ports[source->port].columns[source->column].form == Form::kMixed);
    }
  }
  return shape;
}

}  // namespace weir::tools
