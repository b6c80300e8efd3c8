#include <chrono>
#include <exception>
#include <optional>

#include "tools/command/metrics_file.hpp"
#include "tools/command/options.hpp"
#include "tools/command/stats.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/pipe/command.hpp"
#include "tools/pipe/piped_pump.hpp"
#include "tools/state/keeper.hpp"
#include "tools/stream/ledger.hpp"
#include "tools/stream/progress.hpp"
#include "tools/stream/pump.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

struct RunOptions {
  Workload workload;
  Execution execution;
  std::string output = "-";
  std::optional<Format> output_format;
  bool raw_text = false;
  std::optional<std::string> rejects;
  std::optional<std::string> pipe;
  KeepOptions keep;
};

/// One run, from its open files to its report. `Inputs` is Reader or Merger, and `Mover` is Pump or
/// PipedPump.
template <class Inputs, class Mover = Pump>
class Run {
 public:
  Run(const RunOptions& options, Inputs (*open)(const Workload&, const Program&))
      : options_(options),
        program_(load_program(options.workload)),
        keeper_(options.keep.catalog
                    ? std::make_unique<Keeper>(options.keep, options.workload, program_)
                    : nullptr),
        inputs_(open(with_history(), program_)),
        files_(files_in_use()),
        output_(options.output, files_),
        formatter_(
            choose_formatter(options.output, options.output_format, options.raw_text,
                             shape_of_results(program_, inputs_.layout(), options.workload.order))),
        progress_(inputs_.total_bytes(), output_.is_terminal()),
        pump_(start_pump()) {
    if (options.rejects) rejects_.emplace(*options.rejects, files_, kept_outputs());
    if (options.execution.stats) stats_.emplace(*options.execution.stats, files_);
    if (options.execution.metrics)
      metrics_.emplace(*options.execution.metrics, files_, pump_.runtime());
  }

  void to_end() {
    std::exception_ptr error;
    bool quiet = false;
    try {
      kept_outputs().begin(output_, formatter_->header());
      if (rejects_) rejects_->begin(inputs_.binding());
      for (const std::string& change : pump_.runtime().started_afresh()) tell(change);
      pump_.run(inputs_);
      // After Ctrl-C, or where another run will go on, the open bars are incomplete.
      const bool ended = !interrupted();
      if (ended && (!keeper_ || options_.keep.is_final)) pump_.finish();
      if (keeper_) keeper_->finish(pump_.runtime(), ended);
      if (rejects_) rejects_->finish();
    } catch (const OutputClosed&) {
      quiet = true;
    } catch (...) {
      error = std::current_exception();
    }
    progress_.erase();
    if (!quiet) report(error != nullptr);
    if (stats_) write_stats(!error && !quiet && !interrupted());
    if (metrics_) metrics_->finish();
    if (error) std::rethrow_exception(error);
    output_.finish();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Workload with_history() const {
    Workload workload = options_.workload;
    workload.read.history = keeper_.get();
    return workload;
  }

  FilesInUse files_in_use() const {
    FilesInUse files = files_read(options_.workload);
    if (options_.pipe) files.add_input(*options_.pipe, "the pipe's configuration");
    if (keeper_) files.add_input(*options_.keep.catalog, "the catalog");
    return files;
  }

  KeptOutputs& kept_outputs() { return keeper_ ? keeper_->outputs() : new_outputs_; }

  Mover start_pump() {
    const Schema schema = inputs_.layout().schema();
    RuntimeOptions runtime = runtime_options(options_.workload, options_.execution, schema);
    Pump::Ends ends{*formatter_, output_,
                    [this](const Block& block, std::size_t rows) { observe(block, rows); }};
    ends.skipped_later = [this](const Block& block) {
      ledger_.add_rejected(block);
      if (rejects_) rejects_->add(block);
    };
    if (runtime.pipe) warn_of_absent_columns(runtime.pipe->config, schema);
    if (keeper_) {
      runtime.state = keeper_->state_options();
      ends.pause = [this] { return keeper_->snapshot(pump_.runtime()); };
      ends.pause_every = options_.keep.every;
    }
    return {std::move(ends), program_, schema, runtime, options_.execution.batch};
  }

  void observe(const Block& block, std::size_t rows) {
    ledger_.add(block, rows);
    if (keeper_) keeper_->observe(block);
    if (rejects_) rejects_->add(block);
    bytes_done_ += block.stored_bytes;
    progress_.show(bytes_done_, ledger_.rows());
  }

  void report(bool failed) const {
    ledger_.report();
    if (interrupted()) {
      tell("interrupted after " + counted(ledger_.rows(), "row"));
    } else if (ledger_.rows() == 0 && !failed && !(keeper_ && keeper_->has_entered())) {
      tell("the input has no rows");
    }
  }

  void write_stats(bool complete) {
    const Counters counters = pump_.runtime().counters();
    const Stats stats{
        .command = "run",
        .workload = options_.workload,
        .settings = settings_of(options_.execution),
        .complete = complete,
        .rows_in = ledger_.rows(),
        .rows_out = pump_.rows_out(),
        .skipped = ledger_.skipped(),
        .missing_cells = ledger_.missing_cells(),
        .keys = counters.keys,
        .state_bytes = counters.state_bytes,
        .nanoseconds = std::chrono::duration<double, std::nano>(Clock::now() - start_).count()};
    stats_->write(stats.json());
    stats_->finish();
  }

  const RunOptions& options_;
  Program program_;
  std::unique_ptr<Keeper> keeper_;  // Null without --state.
  Inputs inputs_;
  Clock::time_point start_ = Clock::now();

  FilesInUse files_;
  KeptOutputs new_outputs_;
  OutputFile output_;
  std::optional<RejectsFile> rejects_;
  std::optional<OutputFile> stats_;

  std::unique_ptr<Formatter> formatter_;
  Ledger ledger_;
  std::uint64_t bytes_done_ = 0;
  Progress progress_;
  Mover pump_;
  std::optional<MetricsFile> metrics_;
};

void run(const RunOptions& options) {
  drain_on_interrupt();
  if (options.pipe) {
    Run<Reader, PipedPump>(options, open_inputs).to_end();
  } else if (options.workload.merged.empty()) {
    Run(options, open_inputs).to_end();
  } else {
    Run(options, open_merged).to_end();
  }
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
  RunOptions& options = command.runs(run);
  add_workload(command, options.workload, "Files, read in turn; none, or -, is standard input");
  const Option merged = add_merged_inputs(command, options.workload);
  command.note(describe_limits());
  command.section("Writing");
  command.text("--output", "FILE", "Where results go (default: standard output)", options.output);
  command.choice("--output-format", "(default: as --output ends, or else csv)", format_choices(),
                 options.output_format);
  command.flag("--raw-text", "Put no ' before text that looks like a formula", options.raw_text);
  command.text("--rejects", "FILE", "Keep skipped rows, as they were written", options.rejects);
  add_keeping(command, options.keep, options.workload.read);
  add_execution(command, options.execution);
  command
      .text("--pipe", "NODE", "Let a PipeNode configuration decide which row runs next",
            options.pipe)
      .excludes(merged);
  command.prepare([&] {
    if (options.pipe) options.workload.pipe = load_node(*options.pipe, options.workload.limits);
  });
}

}  // namespace weir::tools
