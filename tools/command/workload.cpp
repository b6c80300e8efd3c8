#include "tools/command/workload.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "operators/inspect.hpp"
#include "scheduler/config/node.hpp"
#include "tools/io/failure.hpp"
#include "tools/text/names.hpp"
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

Time lateness_in_ticks(const Duration& lateness, std::chrono::nanoseconds tick) {
  if (!lateness.in_nanoseconds || lateness.count == 0) return lateness.count;
  if (tick.count() == 0) {
    throw usage_failure(fmt::format("--lateness {} needs the length of a tick; give --time-unit",
                                    lateness.spelling));
  }
  if (lateness.count % tick.count() != 0) {
    throw usage_failure(
        fmt::format("--lateness {} is not a whole number of ticks", lateness.spelling));
  }
  return lateness.count / tick.count();
}

}  // namespace

Program load_program(const Workload& workload) {
  try {
    return workload.program ? Program::load(*workload.program, workload.limits)
                            : Program::parse(workload.formulas.json(), workload.limits);
  } catch (const Error& error) {
    // Whatever keeps a program from loading, nothing has run yet.
    throw usage_failure(explain(error));
  }
}

FilesInUse files_read(const Workload& workload) {
  FilesInUse files;
  if (workload.program) files.add_input(*workload.program, "the program");
  for (const std::string& path : workload.inputs) files.add_input(path, "an input");
  for (const auto& [port, path] : workload.merged) files.add_input(path, "an input");
  if (workload.inputs.empty() && workload.merged.empty()) files.add_input("-", "an input");
  return files;
}

Consumer consumer_of(const Program& program, Order order) {
  Consumer consumer;
  const Schema narrowest = narrowest_schema(program);
  for (const PortType type : program.inputs()) {
    const std::size_t port = consumer.ports.size();
    Consumer::InputPort& input = consumer.ports.emplace_back(Consumer::InputPort{type});
    if (port >= narrowest.ports.size()) continue;
    input.fewest_columns = narrowest.ports[port].size();
    for (const Column& column : narrowest.ports[port]) input.names.push_back(column.name);
  }
  if (consumer.ports.empty()) throw usage_failure("the program's entry operator has no data input");
  consumer.uses = [program, order](const Schema& schema) {
    return uses_in(summarize(program, schema, order));
  };
  return consumer;
}

Consumer consumer_of(const Program& program, const Workload& workload) {
  Consumer consumer = consumer_of(program, workload.order);
  if (!workload.pipe) return consumer;
  consumer.uses = [by_program = consumer.uses,
                   names = node_of(*workload.pipe)->properties_read()](const Schema& schema) {
    std::vector<std::vector<Use>> uses = by_program(schema);
    for (std::size_t port = 0; port < std::min(uses.size(), schema.ports.size()); ++port) {
      for (std::size_t i = 0; i < schema.ports[port].size(); ++i) {
        Use& use = uses[port][i];
        if (use.key || use.computed || use.copied || !names.contains(schema.ports[port][i].name))
          continue;
        use.copied = use.as_written = true;
      }
    }
    return uses;
  };
  return consumer;
}

std::optional<Time> lateness_of(const Workload& workload, std::chrono::nanoseconds tick) {
  if (!workload.lateness) return std::nullopt;
  return lateness_in_ticks(*workload.lateness, tick);
}

RuntimeOptions runtime_options(const Workload& workload, const Execution& execution,
                               const Schema& schema) {
  RuntimeOptions options{
      .workers = execution.workers, .order = workload.order, .sample_keys = execution.metrics_keys};
  options.lateness = lateness_of(workload, schema.tick);
  options.on_late = workload.on_late();
  if (workload.pipe) options.pipe = PipeInFront{*workload.pipe, {.time_zone = workload.time_zone}};
  return options;
}

ResultShape shape_of_results(const Program& program, const Layout& layout, Order order) {
  const PlanSummary plan = summarize(program, layout.schema(), order);
  ResultShape shape{layout.time_name, layout.time, plan.outputs, {}};
  for (const auto& output : plan.copies) {
    std::vector<bool>& mixed = shape.mixed.emplace_back();
    for (const std::optional<InputColumn>& source : output) {
      mixed.push_back(source &&
                      layout.ports[source->port].columns[source->column].form == Form::kMixed);
    }
  }
  return shape;
}

std::unique_ptr<Formatter> choose_formatter(const std::string& output, std::optional<Format> format,
                                            bool raw_text, const ResultShape& shape) {
  const std::string path = folded(output);
  if (path.ends_with(".gz")) {
    throw usage_failure("--output is never compressed; leave it out, and pipe the results to gzip");
  }
  const bool named_json =
      path.ends_with(".jsonl") || path.ends_with(".ndjson") || path.ends_with(".json");
  if (format ? format == Format::kJsonLines : named_json) {
    return json_lines_formatter(shape);
  }
  return csv_formatter(shape, {path.ends_with(".tsv") ? '\t' : ',', raw_text});
}

}  // namespace weir::tools
