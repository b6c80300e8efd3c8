#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <limits>
#include <optional>

#include "io/read/open_inputs.hpp"
#include "io/text/names.hpp"
#include "io/write/choose_formatter.hpp"
#include "load/bench/bench_runner.hpp"
#include "load/replay/program_target.hpp"
#include "load/replay/recording.hpp"
#include "load/replay/socket_target.hpp"
#include "tools/command/console.hpp"
#include "tools/command/metrics_file.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/replay_options.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"

namespace weir::tools {
namespace {

constexpr std::uint64_t kEndless = std::numeric_limits<std::uint64_t>::max();

/// It may outlive the command, on the Recording's thread, so it copies what it needs.
load::Recording::Open opener(const ReplayOptions& options, const std::optional<Program>& program) {
  Workload copy = options.workload;
  if (!program) {
    copy.read.depth =
        options.rate && !options.retime && !copy.sort ? io::Depth::kRecords : io::Depth::kTimes;
    copy.read.header_remark = !options.header;
  }
  const io::InputNeeds needs{.is_paced = !options.rate, .finds_late = true};
  return [workload = std::move(copy), program, needs](bool first_lap) mutable {
    if (!first_lap) workload.read.notes = {};
    return io::open_inputs(workload, program ? &*program : nullptr, needs);
  };
}

load::Schedule schedule_for(const ReplayOptions& options, const io::Binding& input) {
  if (!input.layout.has_time() && (!options.rate || options.retime)) {
    throw io::usage_failure(
        input.name +
        " has no time; name its column with --time, or replay it at a --rate without --retime");
  }
  const Nanos duration = options.duration.value_or(kLastDue);
  if (options.rate) {
    std::optional<RatePacer::Ramp> ramp;
    std::optional<PoissonGaps> gaps;
    if (options.ramp_to) ramp = {*options.ramp_to, duration};
    if (options.poisson) gaps.emplace(options.seed);
    return {RatePacer(*options.rate, ramp, gaps), duration, options.execution.batch};
  }
  const Nanos tick = input.layout.time.tick;
  if (tick == Nanos(0)) {
    throw io::usage_failure(
        fmt::format("the times of {} are integers of no known unit; give --time-unit, or a --rate",
                    input.name));
  }
  return {RecordedPacer(tick, options.speed, options.max_gap.value_or(kLastDue)), duration,
          options.execution.batch};
}

RuntimeOptions with_execution(RuntimeOptions options, const Execution& execution) {
  options.workers = execution.workers;
  options.sample_keys = execution.metrics_keys;
  return options;
}

/// The program of a replay, and where its results go.
class ProgramRun {
 public:
  ProgramRun(const ReplayOptions& options, const Program& program, const io::Layout& layout,
             io::FilesInUse& files)
      : options_(with_execution(io::runtime_options(options.workload, layout.schema()),
                                options.execution)),
        runtime_(program, layout.schema(), options_, [this](const Results& some) { write(some); }),
        inlet_(runtime_.inlet()) {
    if (!options.output) return;
    formatter_ =
        io::choose_formatter(*options.output, options.output_format, false,
                             io::shape_of_results(program, layout, options.workload.order));
    output_.emplace(*options.output, files).write(formatter_->header());
  }

  [[nodiscard]] std::unique_ptr<load::Target> target(load::Meter& meter) {
    return std::make_unique<load::ProgramTarget>(runtime_, inlet_, meter);
  }
  void finish() {
    runtime_.stop();
    if (output_) output_->finish();
  }

  [[nodiscard]] const RuntimeOptions& options() const { return options_; }
  [[nodiscard]] const Runtime& runtime() const { return runtime_; }

 private:
  void write(const Results& results) {
    if (!output_ || results.empty()) return;
    buffer_.clear();
    text_.clear();
    buffer_.append(results, runtime_.outputs());
    formatter_->append(buffer_, text_);
    output_->write(text_.view());
  }

  std::unique_ptr<io::Formatter> formatter_;
  std::optional<io::OutputFile> output_;
  io::ResultBuffer buffer_;
  io::Buffer text_;
  RuntimeOptions options_;
  Runtime runtime_;
  Inlet inlet_;
};

/// One replay, from its open files to its report.
class Replay {
 public:
  explicit Replay(const ReplayOptions& options)
      : options_(options),
        program_(options.has_program() ? std::optional(load_program(options.workload))
                                       : std::nullopt),
        files_(files_read(options.workload)),
        metrics_(options.execution.metrics
                     ? std::make_unique<MetricsFile>(*options.execution.metrics, files_)
                     : nullptr),
        recording_(opener(options, program_), options.loop ? kEndless : options.laps),
        schedule_(schedule_for(options, recording_.binding())),
        stats_{"replay", options.workload, replay_settings(options)},
        reporter_(options.reporting, stats_, files_),
        sample_(recording_.layout().schema()),
        meter_(findings_.paced.emplace(system_clock())) {
    schedule_.stop = stop_token();
    findings_.sees_completion = program_ || options.replies;
    if (program_) run_.emplace(options, *program_, recording_.layout(), files_);
    if (metrics_) watch_ = metrics_->watch(run_->runtime(), options.execution.metrics_keys);
    look_ahead();
  }

  void to_end() {
    const std::unique_ptr<load::Target> target = open_target();
    std::exception_ptr error;
    try {
      send_all(*target);
    } catch (const io::OutputClosed&) {
      quiet_ = true;
    } catch (const Error& failure) {
      const std::string place = "after " + io::counted(meter_.rows_done(), "row") + ": ";
      error = std::make_exception_ptr(io::run_failure(place + io::explain(failure)));
    } catch (const io::Failure&) {
      error = std::current_exception();
    }
    if (run_ && options_.reporting.report && !error) add_costs();
    report(error != nullptr);
    if (metrics_) metrics_->set_skipped(recording_.ledger());
    if (metrics_) metrics_->finish();
    if (error) std::rethrow_exception(error);
    reporter_.enforce();
  }

 private:
  /// From the first rows: how many there may be in all, and some to find the operators' costs with.
  void look_ahead() {
    constexpr std::uint64_t kSampleRows = 100'000;
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    recording_.get_ready([&](const io::RowBlock& block) {
      bytes += block.stored_bytes;
      for (const io::Stretch& stretch : block.stretches) {
        if (run_ && options_.reporting.report && rows < kSampleRows) sample_.add(block, stretch);
        rows += stretch.count;
      }
    });
    sample_.seal();
    if (!recording_.lap_bytes() || options_.loop || bytes == 0) return;
    expected_rows_ = static_cast<double>(rows) / static_cast<double>(bytes) *
                     static_cast<double>(*recording_.lap_bytes()) *
                     static_cast<double>(options_.laps);
  }

  std::unique_ptr<load::Target> open_target() {
    if (run_) return run_->target(meter_);
    const std::string header = options_.header ? recording_.binding().syntax.header : "";
    if (!options_.address) {
      return std::make_unique<load::OutputTarget>(files_, header, options_.retime, meter_);
    }
    return std::make_unique<load::SocketTarget>(
        load::SocketTarget::Options{*options_.address, options_.replies, options_.timeout,
                                    options_.retime, options_.workload.read.notes, stop_token()},
        header, meter_);
  }

  void send_all(load::Target& target) {
    constexpr double kSteps = 1000;
    const bool has_end = expected_rows_ > 0 || options_.duration;
    const bool prints = options_.to_standard_output() || options_.output == "-";
    Progress progress(has_end ? std::optional<std::uint64_t>(kSteps) : std::nullopt,
                      prints && isatty(STDOUT_FILENO) == 1);
    load::drive(recording_, schedule_, target, meter_, [&] {
      const double of_time =
          load::Meter::seconds_of(meter_.now()) / load::Meter::seconds_of(schedule_.duration);
      const double of_rows =
          expected_rows_ > 0 ? static_cast<double>(meter_.rows_sent()) / expected_rows_ : 0;
      progress.show(static_cast<std::uint64_t>(kSteps * std::max(of_time, of_rows)),
                    meter_.rows_sent());
      if (metrics_) metrics_->set_skipped(recording_.ledger());
    });
    if (run_) run_->finish();
    recording_.throw_fault();
  }

  void add_costs() try {
    if (sample_.size() > 0)
      findings_.costs = load::measure_costs(*program_, sample_, run_->options());
  } catch (const Error& error) {
    // Repeating the first rows may pass a limit that the replay did not.
    tell("the operators' costs could not be measured: " + io::explain(error));
  }

  void report(bool failed) {
    const std::uint64_t sent = meter_.rows_sent();
    RuntimeCounters counters{{.offered = sent, .results = sent}};
    if (run_) counters = run_->runtime().counters();
    stats_.take_counts(recording_.ledger(), counters);
    stats_.complete = !failed && !quiet_ && !interrupted();
    findings_.workers = counters.workers;

    std::vector<std::string> warnings;
    const auto warn = [&](std::uint64_t count, const char* noun, const char* what) {
      if (count > 0) warnings.push_back(io::counted(count, noun) + ' ' + what);
    };
    if (const auto* recorded = std::get_if<RecordedPacer>(&schedule_.pacer)) {
      warn(recorded->out_of_order(), "row",
           "had an earlier time than one before, and went at once");
    }
    warn(counters.late, "late row", "skipped by the program (see --order)");
    warn(counters.missing_key, "row", "without a key skipped by the program");
    warn(meter_.surplus_answers(), "line", "came back unasked for, so latency may be too low");
    if (interrupted()) warnings.push_back("interrupted after " + io::counted(sent, "row"));
    if (failed) warnings.emplace_back("the replay ended early, in an error");
    if (sent == 0 && !failed && !interrupted() && !quiet_)
      warnings.emplace_back("no rows were sent");

    if (!quiet_) {
      std::fputs(findings_.text().c_str(), stderr);
      recording_.ledger().report();
    }
    reporter_.publish(stats_, findings_, program_ ? &*program_ : nullptr, warnings);
  }

  const ReplayOptions& options_;
  std::optional<Program> program_;
  io::FilesInUse files_;
  std::unique_ptr<MetricsFile> metrics_;
  load::Recording recording_;
  load::Schedule schedule_;
  Stats stats_;
  Reporter reporter_;
  load::HeldRows sample_;
  load::Findings findings_;
  load::Meter& meter_;
  std::optional<ProgramRun> run_;
  MetricsFile::Watch watch_;
  double expected_rows_ = 0;  // Zero if there is no telling.
  bool quiet_ = false;
};

void replay(const ReplayOptions& options) {
  drain_on_interrupt();
  Replay(options).to_end();
}

}  // namespace

void add_replay(Command& parent) {
  Command command = parent.subcommand(
      "replay", "Send recorded rows at their own pace or another, and measure the delays",
      "  weir replay trades.csv --speed 1k --max-gap 1s --header | weir run bands.json\n"
      "  weir replay trades.csv --program bands.json --rate 1M --loop --duration 500ms\n"
      "  weir replay trades.csv --to tcp://localhost:9000 --reply line --rate 10k \\\n"
      "      --report load.html --require 'latency_ns.p99<=5ms'");
  add_replay_options(command, command.runs(replay));
}

}  // namespace weir::tools
