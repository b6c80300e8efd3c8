#include "tools/command/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "operators/compile/compile.hpp"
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

bool are_all_restored(const Parts& parts) {
  return std::ranges::all_of(parts, [](const std::shared_ptr<Part>& part) {
    return part->source != nullptr && are_all_restored(part->inner);
  });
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
  consumer.why_time_is_needed = [program, narrowest, order] {
    return std::string(
        summarize(program, narrowest, order).uses_durations ? "the program has a duration" : "");
  };
  return consumer;
}

Consumer consumer_of(const Program& program, const Workload& workload) {
  Consumer consumer = consumer_of(program, workload.order);
  if (workload.lateness || workload.sort) {
    consumer.why_time_is_needed = [sorts = workload.sort] {
      return std::string(sorts ? "--sort needs one" : "--lateness needs one");
    };
  }
  if (!workload.pipe) return consumer;
  consumer.uses = [by_program = consumer.uses,
                   names = node_of(*workload.pipe)->properties_read()](const Schema& schema) {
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
  ResultShape shape{layout, plan.outputs, {}};
  for (const auto& output : plan.copies) {
    std::vector<Form>& forms = shape.sources.emplace_back();
    for (const std::optional<InputColumn>& source : output) {
      forms.push_back(source ? layout.ports[source->port].columns[source->column].form
                             : Form::kUnread);
    }
  }
  return shape;
}

Layout with_copies_as_text(Layout layout, const Program& program, Order order) {
  for (PortLayout& port : layout.ports) {
    for (ColumnLayout& column : port.columns) {
      const Form form = column.form;
      if (column.use.key || column.use.computed || (form != Form::kNumber && form != Form::kInt64))
        continue;
      const auto stored = compile(program, layout.schema(), {order})->layout();
      column.form = Form::kMixed;
      const auto as_text = compile(program, layout.schema(), {.order = order, .stored = &stored});
      if (!are_all_restored(as_text->plan.parts)) column.form = form;
    }
  }
  return layout;
}

void check_output_name(std::string_view option, const std::string& path) {
  constexpr std::array kPacked{"gz", "bz2", "xz", "zst", "lz4", "br", "zip", "7z", "tar", "tgz"};
  constexpr std::array kForeign{
      "xlsx",     "xlsm",    "xlsb", "xls",    "ods",     "numbers", "parquet", "pq",   "arrow",
      "arrows",   "feather", "ipc",  "orc",    "avro",    "h5",      "hdf",     "hdf5", "nc",
      "npy",      "npz",     "pkl",  "pickle", "mat",     "rds",     "rdata",   "dta",  "sav",
      "sas7bdat", "dbf",     "db",   "sqlite", "sqlite3", "duckdb",  "sql",     "xml",  "html",
      "htm",      "md",      "yaml", "yml",    "toml",    "geojson", "msgpack", "psv",  "pdf",
      "doc",      "docx",    "png",  "svg"};
  const std::size_t point = path.rfind('.');
  const std::string ending = point == std::string::npos ? "" : folded(path.substr(point + 1));
  if (std::ranges::count(kPacked, ending) > 0) {
    throw usage_failure(
        fmt::format("{} is never compressed, so its name cannot end in .{}; leave it out, and pipe "
                    "the results to gzip or the like",
                    option, ending));
  }
  if (std::ranges::count(kForeign, ending) > 0) {
    throw usage_failure(
        fmt::format("{} {}: weir does not write .{} files; end the name in .csv, .tsv or .jsonl",
                    option, shown(path), ending));
  }
}

std::unique_ptr<Formatter> choose_formatter(const std::string& output, std::optional<Format> format,
                                            bool raw_text, const ResultShape& shape) {
  check_output_name("--output", output);
  const std::string path = folded(output);
  const bool named_json =
      path.ends_with(".jsonl") || path.ends_with(".ndjson") || path.ends_with(".json");
  if (format ? format == Format::kJsonLines : named_json) {
    return json_lines_formatter(shape);
  }
  return csv_formatter(shape,
                       {path.ends_with(".tsv") || path.ends_with(".tab") ? '\t' : ',', raw_text});
}

}  // namespace weir::tools
