#include "io/read/input_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/failure.hpp"
#include "weir/inspect.hpp"

namespace weir::io {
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

std::vector<std::string> InputOptions::paths() const {
  std::vector<std::string> all = inputs;
  for (const auto& [port, path] : merged) all.push_back(path);
  if (all.empty()) all.emplace_back("-");
  return all;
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
  consumer.why_time_is_needed = [program, narrowest, order] {
    return std::string(
        summarize(program, narrowest, order).uses_durations ? "the program has a duration" : "");
  };
  return consumer;
}

Consumer consumer_of(const Program& program, const InputOptions& options) {
  Consumer consumer = consumer_of(program, options.order);
  if (options.lateness || options.sort) {
    consumer.why_time_is_needed = [sorts = options.sort] {
      return std::string(sorts ? "--sort needs one" : "--lateness needs one");
    };
  }
  if (!options.pipe) return consumer;
  consumer.uses = [by_program = consumer.uses,
                   names = options.pipe->properties_read()](const Schema& schema) {
    std::vector<std::vector<Use>> uses = by_program(schema);
    for (std::size_t port = 0; port < std::min(uses.size(), schema.ports.size()); ++port) {
      for (std::size_t i = 0; i < schema.ports[port].size(); ++i) {
        Use& use = uses[port][i];
        use.is_property = names.contains(schema.ports[port][i].name);
        if (use.is_property && !use.key && !use.computed && !use.copied)
          use.copied = use.as_written = true;
      }
    }
    return uses;
  };
  return consumer;
}

std::optional<Time> lateness_of(const InputOptions& options, std::chrono::nanoseconds tick) {
  if (!options.lateness) return std::nullopt;
  return lateness_in_ticks(*options.lateness, tick);
}

RuntimeOptions runtime_options(const InputOptions& input, const Schema& schema) {
  RuntimeOptions options{.workers = 0,
                         .order = input.order,
                         .lateness = lateness_of(input, schema.tick),
                         .on_late = input.on_late()};
  if (input.pipe) options.pipe = PipeInFront{*input.pipe, {.time_zone = input.time_zone}};
  return options;
}

Layout with_copies_as_text(Layout layout, const Program& program, Order order) {
  for (PortLayout& port : layout.ports) {
    for (ColumnLayout& column : port.columns) {
      const Form form = column.form;
      if (column.use.key || column.use.computed || (form != Form::kNumber && form != Form::kInt64))
        continue;
      const Schema stored = layout.schema();
      column.form = Form::kMixed;
      if (!restores_all(program, stored, layout.schema(), order)) column.form = form;
    }
  }
  return layout;
}

}  // namespace weir::io
