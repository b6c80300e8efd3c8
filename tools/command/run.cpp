#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <filesystem>
#include <optional>

#include "tools/command/inputs.hpp"
#include "tools/command/metrics_file.hpp"
#include "tools/command/run_options.hpp"
#include "tools/command/stats.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/pipe/command.hpp"
#include "tools/pipe/piped_pump.hpp"
#include "tools/state/catalog_lock.hpp"
#include "tools/state/keeper.hpp"
#include "tools/stream/ledger.hpp"
#include "tools/stream/progress.hpp"
#include "tools/stream/pump.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// The rows that a run which was cut short has left in its log.
struct Recovery {
  io::StoredRowLog log;
  LogPreface preface;
};

/// With nothing to reopen or save, a terminal that hangs up ends the run as usual.
bool watches_hangups(const RunOptions& options) {
  return options.keep.catalog || options.output != "-" || options.rejects;
}

/// One run, from its open files to its report.
class Run final : PumpHost {
 public:
  /// `printed` is the header that standard output has had, and is kept up to date.
  Run(const RunOptions& options, const Program& program, const Recovery* recovery,
      std::string& printed)
      : options_(options),
        program_(program),
        is_recovery_(recovery != nullptr),
        printed_(printed),
        files_(files_in_use()) {
    if (options.execution.metrics) metrics_.emplace(*options.execution.metrics, files_);
    if (options.keep.catalog) keeper_.emplace(options.keep, options.workload, program);
    inputs_ = is_recovery_ ? keeper_->recover(recovery->log, recovery->preface) : open();
    start_ = Clock::now();
    ledger_ = Ledger(inputs_.layout.ports);
    formatter_ =
        choose_formatter(options.output, options.output_format, options.raw_text,
                         shape_of_results(program_, inputs_.layout, options.workload.order));
    output_.emplace(options.output, files_);
    progress_.emplace(inputs_.total_bytes, output_->is_terminal());
    start_pump();
    if (options.rejects) rejects_.emplace(*options.rejects, files_, outputs());
    if (options.execution.stats) stats_.emplace(*options.execution.stats, files_);
    if (metrics_) watch_ = metrics_->watch(runtime(), options.execution.metrics_keys);
  }

  void to_end() {
    std::exception_ptr error;
    bool quiet = false;
    try {
      begin_outputs();
      for (const std::string& change : runtime().started_afresh()) tell(change);
      piped_ ? pump_all(*piped_) : pump_all(*pump_);
      if (rejects_) rejects_->finish();
    } catch (const OutputClosed&) {
      quiet = true;
      if (is_recovery_) throw;
    } catch (...) {
      error = std::current_exception();
    }
    progress_->erase();
    if (!quiet) report(error != nullptr);
    if (stats_) write_stats(!error && !quiet && !interrupted());
    if (metrics_) metrics_->finish();
    if (error) std::rethrow_exception(error);
    output_->finish();
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// How soon SIGHUP is noticed while the input is silent.
  static constexpr io::Patience kHangupPatience{200};

  [[nodiscard]] FilesInUse files_in_use() const {
    FilesInUse files = files_read(options_.workload);
    if (options_.pipe) files.add_input(*options_.pipe, "the pipe's configuration");
    if (options_.keep.catalog) files.add_input(*options_.keep.catalog, "the catalog");
    return files;
  }

  [[nodiscard]] Inputs open() {
    Workload workload = options_.workload;
    InputNeeds needs{.parses_ahead = true, .sort = {.keeps_text = options_.rejects.has_value()}};
    if (!keeper_) return open_inputs(workload, &program_, needs);
    workload.read.history = &keeper_->history();
    needs.will_grow = workload.read.growing && !options_.keep.is_final;
    needs.sort.resume = keeper_->diary().sorted;
    Inputs inputs = open_inputs(workload, &program_, needs);
    keeper_->follow(inputs);
    return inputs;
  }

  void start_pump() {
    const Schema schema = inputs_.layout.schema();
    RuntimeOptions options = runtime_options(options_.workload, options_.execution, schema);
    if (keeper_) options.state = keeper_->state_options();
    if (const KeyAliases* const aliases = keeper_ ? keeper_->aliases() : nullptr) {
      respell_ = std::bind_front(&KeyAliases::written, aliases);
    }
    RowBlame blame(
        [this](std::uint64_t behind) {
          std::string cause = explain_late(behind, options_.workload, inputs_.layout.time.tick);
          if (!keeper_) return cause;
          return cause + ". Rows that the state has saved stay run; --from-version goes back";
        },
        keeper_ ? keeper_->diary().highest() : INT64_MIN);
    PumpHost& host = *this;
    if (!options.pipe) {
      pump_.emplace(host, program_, schema, options, options_.execution.batch, std::move(blame));
      return;
    }
    warn_of_absent_columns(options.pipe->config, schema);
    const auto on_skip = [this](const RowBlock& block, Rejected row) {
      ledger_.add_skipped(block, row);
      if (rejects_) rejects_->add(block, {&row, 1});
    };
    piped_.emplace(host, program_, schema, options, std::move(blame), on_skip,
                   keeper_ ? keeper_->diary().piped_rows : "");
  }

  void begin_outputs() {
    const std::string header = formatter_->header();
    if (output_->is_regular() || std::exchange(printed_, header) != header) {
      outputs().begin(*output_, header);
    }
    if (rejects_ && inputs_.first != nullptr) rejects_->begin(*inputs_.first);
  }

  void pump_all(auto& pump) {
    try {
      pump.run(*inputs_.rows);
    } catch (const Failure&) {
      if (!keeper_) run_waiting_rows(pump);
      throw;
    }
    // After Ctrl-C, or where another run will go on, the open bars are incomplete.
    const bool ended = !interrupted() && !is_recovery_;
    if (ended && (!keeper_ || options_.keep.is_final)) pump.finish();
    if (!keeper_) return pump.stop();
    if (ended) {
      for (OutputFile* const file : outputs().files()) file->set_aside_rest();
    }
    if (keeper_->finish(runtime(), piped_rows(), ended) && !is_recovery_) report_unfinished();
  }

  /// The rows before a fault in the input have their results, though they waited for --lateness.
  void run_waiting_rows(auto& pump) {
    try {
      if (!program_failed_) pump.stop();
    } catch (const Error& error) {
      tell(explain(error));
    }
  }

  void record(const Results& results, Tape& tape) override {
    tape.append(results, runtime().outputs(), respell_);
    rows_out_ += results.size();
  }
  void format(const Tape& tape, Buffer& text) const override { formatter_->append(tape, text); }
  void write(std::string_view text) override { output_->write(text); }

  void account(const RowBlock& block, const SkipCounts& by_program) override {
    ledger_.add(block, by_program);
    if (rejects_) rejects_->add(block, block.rejected);
    for (OutputFile* const file : outputs().files()) {
      // What it held before is kept until there are rows, in case reading fails.
      if (block.size() > 0 && file->position() == 0) file->write({});
      if (file->take_emptied()) was_emptied_.store(true, std::memory_order_relaxed);
    }
    for (std::size_t i = 0; metrics_ && i < kRejectKinds; ++i) {
      metrics_->set_skipped(kRejectNames[i], ledger_.withheld()[i]);
    }
    bytes_done_ += block.stored_bytes;
    progress_->show(bytes_done_, ledger_.rows());
  }

  void failed_at(std::uint64_t block, std::size_t rows) override {
    program_failed_ = true;
    if (keeper_) keeper_->failed_at(block, rows);
  }

  [[nodiscard]] io::Patience until_pause() const override {
    if (!watches_hangups(options_)) return io::kForever;
    if (has_hangup()) return io::kNoWait;
    if (was_emptied_.load(std::memory_order_relaxed)) return io::kNoWait;
    if (!keeper_ || !keeper_->due()) return kHangupPatience;
    return std::clamp(std::chrono::ceil<io::Patience>(*keeper_->due() - Clock::now()), io::kNoWait,
                      kHangupPatience);
  }

  void pause() override {
    if (was_emptied_.exchange(false, std::memory_order_relaxed) && keeper_)
      keeper_->wait_for_snapshot();
    if (take_hangup()) {
      // The first snapshot covers what the old files hold, and the second knows the new ones.
      if (keeper_) keeper_->wait_for_snapshot();
      if (keeper_) keeper_->snapshot(runtime(), piped_rows());
      if (keeper_) keeper_->wait_for_snapshot();
      FilesInUse files = files_in_use();
      for (OutputFile* const file : outputs().files()) file->reopen(files);
    }
    if (keeper_) keeper_->snapshot(runtime(), piped_rows());
  }

  [[nodiscard]] Runtime& runtime() { return piped_ ? piped_->runtime() : pump_->runtime(); }
  [[nodiscard]] KeptOutputs& outputs() { return keeper_ ? keeper_->outputs() : new_outputs_; }
  [[nodiscard]] std::string piped_rows() const { return piped_ ? piped_->waiting_records() : ""; }

  void report_unfinished() {
    if (const std::uint64_t rows = runtime().counters().waiting; rows > 0) {
      tell(fmt::format("the state holds {} back for --lateness; --final runs all that wait",
                       counted(rows, "row")));
    }
    if (const std::uint64_t bars = runtime().open_bars(); bars > 0) {
      tell(fmt::format("the state keeps {} for the next run; --final closes all bars",
                       counted(bars, "open bar")));
    }
  }

  void report(bool failed) {
    ledger_.report();
    if (is_recovery_) {
      if (ledger_.rows() == 0) return;
      tell(fmt::format("took up {} that the last run had read but not saved",
                       counted(ledger_.rows(), "row")));
    } else if (interrupted()) {
      tell("interrupted after " + counted(ledger_.rows(), "row"));
    } else if (ledger_.rows() == 0 && !failed && !(keeper_ && keeper_->history().has_entered())) {
      tell("the input has no rows");
    }
  }

  void write_stats(bool complete) {
    const Counters counters = runtime().counters();
    const Stats stats{
        .command = "run",
        .workload = options_.workload,
        .settings = settings_of(options_.execution),
        .complete = complete,
        .rows_in = ledger_.rows(),
        .rows_out = rows_out_,
        .skipped = ledger_.skipped(),
        .missing_cells = ledger_.missing_cells(),
        .keys = counters.keys,
        .state_bytes = counters.state_bytes,
        .nanoseconds = std::chrono::duration<double, std::nano>(Clock::now() - start_).count()};
    stats_->write(stats.json());
    stats_->finish();
  }

  const RunOptions& options_;
  const Program& program_;
  bool is_recovery_;
  std::string& printed_;
  FilesInUse files_;
  std::optional<MetricsFile> metrics_;
  std::optional<Keeper> keeper_;  // Only with --state.
  Inputs inputs_;
  Clock::time_point start_;

  KeptOutputs new_outputs_;
  std::optional<OutputFile> output_;
  std::optional<RejectsFile> rejects_;
  std::optional<OutputFile> stats_;

  std::unique_ptr<Formatter> formatter_;
  Tape::Respell respell_;
  Ledger ledger_;
  std::uint64_t rows_out_ = 0;
  std::uint64_t bytes_done_ = 0;
  bool program_failed_ = false;
  // The last snapshot has lengths that no longer hold. Relaxed: it publishes nothing but itself.
  std::atomic<bool> was_emptied_{false};
  std::optional<Progress> progress_;

  std::optional<Pump> pump_;  // One of these two.
  std::optional<PipedPump> piped_;
  MetricsFile::Watch watch_;
};

/// A --state that does not exist yet may be a mistyped one, whose outputs hold its history.
void check_new_state(const RunOptions& options) {
  std::error_code ignored;
  // A run that fails at once leaves an empty file.
  if (std::filesystem::exists(*options.keep.catalog, ignored) &&
      !std::filesystem::is_empty(*options.keep.catalog, ignored)) {
    return;
  }
  for (const std::string& path : {options.output, options.rejects.value_or("-")}) {
    if (options.keep.overwrite || path == "-" || !std::filesystem::is_regular_file(path) ||
        std::filesystem::is_empty(path)) {
      continue;
    }
    throw usage_failure(
        fmt::format("there is no state {0} yet, but {1} already holds results; check the name of "
                    "--state, or give --overwrite to replace {1}",
                    *options.keep.catalog, path));
  }
  const std::filesystem::path folder = std::filesystem::path(*options.keep.catalog).parent_path();
  if (std::filesystem::exists(folder / ".")) io::remove_row_log(options.keep.log_prefix());
}

/// Runs the rows that the last run had shown but not saved, as a run of their own.
void recover(RunOptions options, const Program& program, std::string& printed) {
  std::optional<io::StoredRowLog> log = io::StoredRowLog::find(options.keep.log_prefix());
  if (!log) return io::remove_row_log(options.keep.log_prefix());
  const Recovery recovery{*log, LogPreface::decode(log->preface())};
  options.keep.from_version = version_before_log(options.keep, recovery.preface);
  options.workload.late = recovery.preface.on_late;
  options.execution.stats = options.execution.metrics = std::nullopt;
  Run(options, program, &recovery, printed).to_end();
}

void run(const RunOptions& options) {
  drain_on_interrupt();
  if (watches_hangups(options)) note_hangups();
  const Program program = load_program(options.workload);
  std::optional<CatalogLock> lock;
  std::string printed;
  if (options.keep.catalog) {
    check_new_state(options);
    lock.emplace(*options.keep.catalog);
    recover(options, program, printed);
  }
  Run(options, program, nullptr, printed).to_end();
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
    check_output_name("--output", options.output);
    if (options.rejects) check_output_name("--rejects", *options.rejects);
    options.workload.read.keeps_rejects = options.rejects.has_value();
    if (options.pipe) options.workload.pipe = load_node(*options.pipe, options.workload.limits);
  });
}

}  // namespace weir::tools
