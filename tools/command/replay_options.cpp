#include "tools/command/replay_options.hpp"

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "load/replay/driver.hpp"
#include "tools/command/metrics_file.hpp"

namespace weir::tools {
namespace {

void check_replay(const ReplayOptions& options) {
  const auto refuse_if = [](bool wrong, const char* message) {
    if (wrong) throw io::usage_failure(message);
  };
  const Workload& workload = options.workload;
  refuse_if(workload.program && !workload.formulas.select.empty(), "--program excludes --select");
  refuse_if(!workload.columns.empty() || !workload.time_columns.empty(),
            "--time and --columns take no port here");
  refuse_if(options.replies && !options.address,
            "--reply needs --to tcp://..., udp://... or unix://...");
  refuse_if(!options.has_program() &&
                (options.output || options.execution.workers > 0 || options.execution.metrics),
            "--output, --workers and --metrics are for a --program");
  refuse_if(!options.has_program() && !workload.read.columns.empty(),
            "--columns is for a --program; lines go out as they were recorded");
  refuse_if(!options.has_program() && (workload.lateness || workload.late),
            "--lateness and --late are for a --program; --sort puts a pipe's lines in order");
  refuse_if(options.has_program() && (options.header || options.retime),
            "--header and --retime are for lines, which a program is not sent");
  refuse_if((options.to_standard_output() || options.output == "-") &&
                options.reporting.uses_standard_output(),
            "standard output has the rows; give the report a file of its own");

  const ReportOptions& reporting = options.reporting;
  reporting.rule_out({"ns_per_row", "passes", "rows_per_second", "max_rate"},
                     "is a figure of `weir bench`; a replay has `rate`");
  if (options.has_program() || options.replies) return;
  reporting.rule_out({"latency_ns", "rows_answered", "rows_unanswered"},
                     "is seen only with --program or --reply line; send_lag_ns always is");
}

void add_pace(Command& command, ReplayOptions& options) {
  command.section("Pace");
  const Option rate = command.number("--rate", "N", "Rows a second, whatever their times",
                                     options.rate, load::kLeastRate, load::kMostRate);
  command.number("--speed", "X", "Times the recorded pace (default: 1)", options.speed, 1e-6, 1e12)
      .excludes(rate);
  command.duration("--max-gap", "The longest wait between rows, after --speed", options.max_gap)
      .excludes(rate);
  const Option duration = command.duration("--duration", "Send no row due later", options.duration);
  command
      .number("--ramp-to", "N", "Change the rate evenly to this, over the duration",
              options.ramp_to, load::kLeastRate, load::kMostRate)
      .needs(rate)
      .needs(duration);
  const Option poisson =
      command.flag("--poisson", "Random gaps, at the same mean rate", options.poisson).needs(rate);
  command.count("--seed", "The same seed gives the same gaps (default: 1)", options.seed, 0)
      .needs(poisson);
  const Option loop =
      command.flag("--loop", "Repeat the input until the duration or Ctrl-C", options.loop);
  command.count("--laps", "Send the input so many times (default: 1)", options.laps, 1)
      .excludes(loop);
}

void add_target(Command& command, ReplayOptions& options, Option select) {
  command.section("Target");
  const Option program =
      command.text("--program", "PROGRAM", "Run it in this process", options.workload.program);
  command
      .option("--to", "URL", "tcp://H:P, udp://H:P or unix://PATH (default: -, standard output)",
              [&](const std::string& url) {
                options.address = load::Address::parse(url);
                if (options.address || url == "-") return;
                throw io::usage_failure(
                    "--to takes -, tcp://HOST:PORT, udp://HOST:PORT or unix://PATH, not " +
                    io::shown(url));
              })
      .excludes(program)
      .excludes(select);
  command.flag("--header", "Send the header first", options.header);
  command.flag("--retime", "In later laps, rewrite each line's time to keep rising",
               options.retime);
  command.choice<bool>("--reply", "One line comes back for each: measure latency", {{"line", true}},
                       options.replies);
  command.duration("--timeout", "How long a receiver may be silent (default: 10s)",
                   options.timeout);
  command.count("--batch", "The most rows that go at once when due (default: 1024)",
                options.execution.batch, 1);
  command.count("--workers", "Threads that share the program's keys (default: 0)",
                options.execution.workers, 0, kMostWorkers);
  const Option output =
      command.text("--output", "FILE", "Keep the program's results; - prints them", options.output);
  command
      .choice("--output-format", "(default: as --output ends, or else csv)", format_choices(),
              options.output_format)
      .needs(output);
}

}  // namespace

void add_replay_options(Command& command, ReplayOptions& options) {
  command.rest("INPUT", "Files, sent in turn; - is standard input", options.workload.inputs)
      .required();
  add_limits(command, options.workload.limits);
  add_pace(command, options);
  add_target(command, options, add_formulas(command, options.workload.formulas));
  add_reading(command, options.workload, PlainLines::kRead);
  add_reporting(command, options.reporting);
  add_metrics_options(command, options.execution.metrics, options.execution.metrics_keys);
  command.prepare([&] { check_replay(options); });
}

load::JsonObject replay_settings(const ReplayOptions& options) {
  load::JsonObject json;
  options.rate ? json.number("rate", *options.rate) : json.number("speed", options.speed);
  if (options.workload.read.format == io::Format::kLines) json.text("input_format", "lines");
  if (options.ramp_to) json.number("ramp_to", *options.ramp_to);
  if (options.poisson) json.count("poisson_seed", options.seed);
  if (options.max_gap) json.count("max_gap_ns", options.max_gap->count());
  if (options.duration) json.count("duration_ns", options.duration->count());
  options.loop ? json.boolean("loop", true) : json.count("laps", options.laps);
  if (options.has_program()) {
    return json.text("to", "program")
        .boolean("output", options.output.has_value())
        .merge(settings_of(options.execution));
  }
  json.text("to", !options.address
                      ? "-"
                      : options.address->url.substr(0, options.address->url.find(':')));
  if (options.address) json.text("address", options.address->url);
  return json.boolean("reply", options.replies).count("batch", options.execution.batch);
}

}  // namespace weir::tools
