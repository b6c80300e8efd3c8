#include "io/run/run.hpp"

#include <fmt/core.h>

#include <chrono>
#include <exception>
#include <optional>

#include "io/failure.hpp"
#include "io/write/choose_formatter.hpp"
#include "tools/command/metrics_file.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/stats.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"

namespace weir::tools {
namespace {

struct RunArguments {
  Workload workload;
  Execution execution;
  io::OutputOptions output;
  io::CheckpointOptions state;
  std::optional<std::string> pipe;
};

io::RunOptions options_of(const RunArguments& arguments) {
  const Execution& execution = arguments.execution;
  io::RunOptions options{arguments.workload, arguments.output, arguments.state,
                         execution.workers,  execution.batch,  execution.metrics_keys};
  // With nothing to reopen or save, a terminal that hangs up ends the run as usual.
  if (options.state.catalog || options.output.path != "-" || options.output.rejects) {
    options.output.reopen = &note_hangups();
  }
  return options;
}

Stats stats_of(const RunArguments& arguments, io::Run& run) {
  const Counters counters = run.runtime().counters();
  return {.command = "run",
          .workload = arguments.workload,
          .settings = settings_of(arguments.execution),
          .rows_in = run.ledger().rows(),
          .rows_out = run.rows_out(),
          .skipped = run.ledger().skipped(),
          .missing_cells = run.ledger().missing_cells(),
          .keys = counters.keys,
          .state_bytes = counters.state_bytes};
}

void run_program(const RunArguments& arguments) {
  drain_on_interrupt();
  const Execution& execution = arguments.execution;
  const Program program = load_program(arguments.workload);
  io::FilesInUse files = files_read(arguments.workload);
  if (arguments.pipe) files.add_input(*arguments.pipe, "the pipe's configuration");
  io::Run run(program, options_of(arguments), files);
  // A run that is refused must leave the file alone, and one that waits for a row must have it.
  std::optional<MetricsFile> metrics;
  if (execution.metrics) metrics.emplace(*execution.metrics, files);
  run.open(files);

  std::optional<io::OutputFile> stats_file;
  if (execution.stats) stats_file.emplace(*execution.stats, files);
  const MetricsFile::Watch watch =
      metrics ? metrics->watch(run.runtime(), execution.metrics_keys) : nullptr;

  Progress progress(run.inputs().total_bytes, run.output().is_terminal());
  std::exception_ptr error;
  bool quiet = false;
  try {
    run.to_end([&, bytes = std::uint64_t{0}](const io::RowBlock& block) mutable {
      if (metrics) metrics->set_skipped(run.ledger());
      progress.show(bytes += block.stored_bytes, run.ledger().rows());
    });
  } catch (const io::OutputClosed&) {
    quiet = true;
  } catch (...) {
    error = std::current_exception();
  }
  progress.erase();
  if (!quiet) run.report(error != nullptr);
  if (stats_file) {
    Stats stats = stats_of(arguments, run);
    stats.complete = !error && !quiet && !interrupted();
    stats.nanoseconds =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - run.started())
            .count();
    stats_file->write(stats.json());
    stats_file->finish();
  }
  if (metrics) metrics->finish();
  if (error) std::rethrow_exception(error);
}

void add_keeping(Command& command, io::CheckpointOptions& options, io::ReadOptions& read) {
  command.section("Keeping state");
  const Option state = command.text(
      "--state", "CATALOG", "Go on from its last snapshot, and add this run's", options.catalog);
  command
      .duration("--snapshot-every", "By the wall clock, besides one at the end (default: 5s)",
                options.every)
      .needs(state);
  command
      .count("--keep-snapshots", fmt::format("Besides each run's last (default: {})", options.keep),
             options.keep, 1)
      .needs(state);
  command
      .count("--keep-runs", "Keep the last versions of only so many runs (default: all)",
             options.keep_runs, 1)
      .needs(state);
  command.version("--from-version", "Go on from this version, not the last", options.from_version)
      .needs(state);
  command
      .choice<io::OnOverlap>("--overlap",
                             "For a new input's rows that the state covers (default: stop)",
                             {{"stop", io::OnOverlap::kStop},
                              {"skip", io::OnOverlap::kSkip},
                              {"allow", io::OnOverlap::kAllow}},
                             options.overlap)
      .needs(state);
  command
      .flag("--allow-changes", "Let operators that have changed start afresh",
            options.allow_changes)
      .needs(state);
  command.flag("--overwrite", "Replace outputs that the state cannot go on with", options.overwrite)
      .needs(state);
  command.flag("--final", "No input will follow this: close all bars", options.is_final)
      .needs(state);
  command.flag("--growing", "The files are still being written, and a later run will go on",
               read.growing);
}

}  // namespace

void add_run(Command& parent) {
  Command command = parent.subcommand(
      "run", "Run a program on CSV or JSON Lines",
      "  weir run --key id --select 'average = mean(price, 20)' trades.csv\n"
      "  weir run bands.json trades.csv --columns id,price\n"
      "  weir run join.json --input i1=trades.csv --input i2=quotes.csv --time i2=quoted_at\n"
      "  weir run bands.json trades.csv --state bands.weir --output bands.csv\n"
      "  weir replay trades.csv --speed 1k --header | weir run bands.json --output-format jsonl");
  RunArguments& options = command.runs(run_program);
  add_workload(command, options.workload, "Files, read in turn; none, or -, is standard input");
  const Option merged = add_merged_inputs(command, options.workload);
  command.note(describe_limits());
  command.section("Writing");
  command.text("--output", "FILE", "Where results go (default: standard output)",
               options.output.path);
  command.choice("--output-format", "(default: as --output ends, or else csv)", format_choices(),
                 options.output.format);
  command.flag("--raw-text", "Put no ' before text that looks like a formula",
               options.output.raw_text);
  command.text("--rejects", "FILE", "Keep skipped rows, as they were written",
               options.output.rejects);
  add_keeping(command, options.state, options.workload.read);
  add_execution(command, options.execution);
  command
      .text("--pipe", "NODE", "Let a PipeNode configuration decide which row runs next",
            options.pipe)
      .excludes(merged);
  command.prepare([&] {
    io::check_output_name("--output", options.output.path);
    if (options.output.rejects) io::check_output_name("--rejects", *options.output.rejects);
    options.workload.read.keeps_rejects = options.output.rejects.has_value();
    if (options.pipe) options.workload.pipe = load_node(*options.pipe, options.workload.limits);
  });
}

}  // namespace weir::tools
