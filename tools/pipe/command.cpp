#include "tools/pipe/command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/config/node.hpp"
#include "tools/command/metrics_file.hpp"
#include "tools/command/options.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/output_file.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

PipeArguments& add_pipe_arguments(Command& command, void (*action)(const PipeArguments&)) {
  PipeArguments& arguments = command.runs(action);
  ReadOptions& read = arguments.read;
  command.text("NODE", "", "The configuration, as PipeNode JSON", arguments.node).required();
  command.text("MESSAGES", "", "JSON Lines or CSV; none, or -, is standard input",
               arguments.messages);
  command.option("--timezone", "ZONE",
                 "For ActiveTime (default: the process's) and dates that name none (default: UTC)",
                 [&](const std::string& name) {
                   read.zone = Zone(name);
                   arguments.time_zone = name;
                 });
  add_limits(command, arguments.limits);
  command.prepare([&] { read.line_bytes = arguments.limits.line_bytes; });
  return arguments;
}

void add_message_options(Command& command, ReadOptions& read) {
  command.section("Reading");
  command.text("--time", "COLUMN", "The time of a flat message, in milliseconds or as a date",
               read.time_column);
  add_syntax(command, read, PlainLines::kRead);
  command.prepare([&] {
    if (read.format == Format::kLines) read.depth = Depth::kRecords;
  });
  add_date_order(command, read);
}

}  // namespace

PipeConfig load_node(const std::string& path, const Limits& limits) {
  try {
    PipeConfig config = PipeConfig::load(path, limits);
    for (const std::string& warning : config.warnings())
      tell(fmt::format("warning: {}: {}", path, warning));
    return config;
  } catch (const Error& error) {
    throw usage_failure(explain(error));
  }
}

void warn_of_absent_columns(const PipeConfig& config, std::span<const std::string> columns) {
  if (columns.empty()) return;
  for (const std::string& name : node_of(config)->properties_read()) {
    if (std::ranges::find(columns, name) != columns.end()) continue;
    tell("warning: the pipe's rules read " + shown(name) + ", which is not among the columns" +
         suggestion(name, columns));
  }
}

void warn_of_absent_columns(const PipeConfig& config, const Schema& schema) {
  std::vector<std::string> names;
  for (const std::vector<Column>& port : schema.ports) {
    for (const Column& column : port) names.push_back(column.name);
  }
  warn_of_absent_columns(config, names);
}

void add_pipe(Command& parent) {
  Command pipe = parent.subcommand(
      "pipe", "Control the flow of messages by priority, thresholds and rates",
      "  weir pipe run node.json jobs.csv --exec 'echo encode \"$WEIR_AssetID\"'");

  Command run = pipe.subcommand(
      "run", "Throttle messages to standard output, or run a command for each",
      "  weir pipe run node.json < jobs.csv\n"
      "  weir pipe run node.json jobs.csv --exec 'echo encode \"$WEIR_AssetID\"' --rejects "
      "left.csv\n"
      "  ls *.csv | weir pipe run node.json --input-format lines --exec 'wc -l \"$WEIR_body\"'");
  PipeArguments& running = add_pipe_arguments(run, run_pipe);
  run.text("--exec", "COMMAND", "Run by sh -c for each message; its exit is the feedback",
           running.exec);
  run.text("--rejects", "FILE", "Write failed and undispatched messages here, to be read again",
           running.rejects);
  add_metrics_option(run, running.metrics);
  run.note(
      "COMMAND gets the message as JSON on standard input, and each property in the variable\n"
      "WEIR_ plus its name. Ctrl-C waits only for messages in flight. SIGHUP reloads NODE.");
  add_message_options(run, running.read);

  Command explain = pipe.subcommand("explain", "Print each message's ruleset, key and threshold",
                                    "  weir pipe explain node.json jobs.csv --timezone UTC");
  add_message_options(explain, add_pipe_arguments(explain, explain_pipe).read);

  Command simulate =
      pipe.subcommand("simulate", "Show when each message would be dispatched, on a virtual clock",
                      "  weir pipe simulate node.json jobs.csv > dispatches.jsonl");
  simulate.note(
      "A message arrives at its time, and its feedback takes its service_ms (default: 0).");
  add_message_options(simulate, add_pipe_arguments(simulate, simulate_pipe).read);
}

}  // namespace weir::tools
