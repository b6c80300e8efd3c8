#include "tools/pipe/command.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "load/pipe/dry_run.hpp"
#include "tools/command/console.hpp"
#include "tools/command/metrics_file.hpp"
#include "tools/command/options.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"

namespace weir::tools {
namespace {

void dry_run(const PipeArguments& arguments, io::MessageReader::Times times,
             void (*step)(const load::DryRun&)) {
  const PipeConfig config = load_node(arguments.node, arguments.limits);
  drain_on_interrupt();
  io::FilesInUse files;
  files.add_input(arguments.messages, "the input");
  io::LineWriter output("-", files);
  io::MessageReader reader(arguments.messages, arguments.read, times);
  io::warn_of_absent_columns(config, reader.columns(), arguments.read.notes);
  step({config, arguments.time_zone, reader, output, arguments.read.notes, arguments.read.stop});
}

void explain_pipe(const PipeArguments& arguments) {
  dry_run(arguments, io::MessageReader::Times::kUsual, load::explain_messages);
}

void simulate_pipe(const PipeArguments& arguments) {
  dry_run(arguments, io::MessageReader::Times::kRequired, [](const load::DryRun& run) {
    load::simulate_messages(run,
                            [](const std::string& table) { std::fputs(table.c_str(), stderr); });
  });
}

PipeArguments& add_pipe_arguments(Command& command, void (*action)(const PipeArguments&)) {
  PipeArguments& arguments = command.runs(action);
  io::ReadOptions& read = arguments.read;
  command.text("NODE", "", "The configuration, as PipeNode JSON", arguments.node).required();
  command.text("MESSAGES", "", "JSON Lines or CSV; none, or -, is standard input",
               arguments.messages);
  command.option("--timezone", "ZONE",
                 "For ActiveTime (default: the process's) and dates that name none (default: UTC)",
                 [&](const std::string& name) {
                   read.zone = io::Zone(name);
                   arguments.time_zone = name;
                 });
  add_limits(command, arguments.limits);
  command.prepare([&] { read.line_bytes = arguments.limits.line_bytes; });
  return arguments;
}

void add_message_options(Command& command, io::ReadOptions& read) {
  command.section("Reading");
  command.text("--time", "COLUMN", "The time of a flat message, in milliseconds or as a date",
               read.time_column);
  add_syntax(command, read, PlainLines::kRead);
  command.prepare([&] {
    if (read.format == io::Format::kLines) read.depth = io::Depth::kRecords;
  });
  add_date_order(command, read);
}

}  // namespace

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
