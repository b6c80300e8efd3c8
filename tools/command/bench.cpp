#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "io/read/open_inputs.hpp"
#include "io/text/names.hpp"
#include "load/bench/bench_runner.hpp"
#include "load/bench/rate_search.hpp"
#include "load/report/host.hpp"
#include "tools/command/console.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/reporting.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"

namespace weir::tools {
namespace {

using Counts = std::vector<std::uint64_t>;

struct BenchOptions {
  Workload workload;
  ReportOptions reporting;

  std::uint64_t keys = 1000;
  std::uint64_t rows = std::uint64_t{1} << 22;
  double zipf = 0;
  std::uint64_t seed = 1;

  Counts workers;
  Counts batches;
  bool sweep = false;
  std::uint64_t repeats = 5;
  bool throughput_only = false;
  std::optional<double> rate;
  Nanos duration = std::chrono::milliseconds(500);
  std::optional<Nanos> hold_p99;

  [[nodiscard]] bool generates() const {
    return workload.inputs.empty() && workload.merged.empty();
  }
};

load::HeldRows generated_rows(const BenchOptions& options, const Program& program) {
  const io::Consumer::InputPort port = io::consumer_of(program, options.workload.order).ports[0];
  const bool too_wide = options.workload.program && port.fewest_columns > 2;
  if (io::is_boolean(port.type) || too_wide) {
    throw io::usage_failure(
        "generated rows are [key, value], which this program cannot take; give it an INPUT");
  }
  Schema schema =
      io::is_vector(port.type) ? Schema{number("key"), number("value")} : Schema{number("value")};
  schema.tick = options.workload.read.tick;
  return {schema, load::SyntheticRows(options.keys, options.zipf, options.seed), options.rows,
          options.keys};
}

load::HeldRows rows_of(const Workload& workload, const Program& program, io::Ledger& ledger) {
  const io::Inputs inputs =
      io::open_inputs(workload, &program, {.finds_late = true, .parses_ahead = true});
  load::HeldRows held(inputs.layout.schema());
  ledger = io::Ledger(inputs.layout.ports, workload.read.notes);
  for (io::RowBlock block; inputs.rows->next(block, io::kForever) == io::Source::Status::kBlock;) {
    for (const io::Stretch& stretch : block.stretches) held.add(block, stretch);
    ledger.add(block);
  }
  held.seal();
  return held;
}

/// The measurements, in their order.
class Bench {
 public:
  Bench(const BenchOptions& options, const Program& program, load::HeldRows& rows)
      : options_(options),
        program_(program),
        rows_(rows),
        progress_(options.workers.size() * options.batches.size() * options.repeats + 2, false) {}

  load::Findings run() try {
    for (const std::uint64_t workers : options_.workers) {
      for (const std::uint64_t batch : options_.batches) time_passes(workers, batch);
    }
    if (findings_.sweep.size() == 1) findings_.sweep.clear();
    findings_.workers = fastest_.counters.workers;
    if (!options_.throughput_only) {
      measure_latency();
      step();
      runner_.reset();
      findings_.costs = load::measure_costs(program_, rows_, options_for(0));
    }
    if (options_.hold_p99) find_highest_rate();
    progress_.erase();
    return std::move(findings_);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kSchema || error.code() == ErrorCode::kUsage) throw;
    throw io::run_failure(io::explain(error));
  }

  [[nodiscard]] const load::BenchRunner::Pass& fastest_pass() const { return fastest_; }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    if (fastest_.counters.results == 0)
      all.emplace_back(
          "these rows gave no results, so they may not be the work that the program is for");
    if (cut_short_)
      all.emplace_back(
          "a run at a rate ended early, when its times could rise no further; give a coarser "
          "--time-unit");
    return all;
  }

 private:
  [[nodiscard]] RuntimeOptions options_for(std::uint64_t workers) const {
    RuntimeOptions options = io::runtime_options(options_.workload, rows_.schema());
    options.workers = workers;
    return options;
  }

  /// Warming may be slow, so one is used for as long as it can be.
  load::BenchRunner& runner(std::uint64_t workers, bool fresh = false) {
    if (!runner_ || runner_workers_ != workers || fresh)
      runner_.emplace(program_, rows_, options_for(workers));
    runner_workers_ = workers;
    return *runner_;
  }

  void step() { progress_.show(++steps_, rows_run_); }

  void time_passes(std::uint64_t workers, std::uint64_t batch) {
    load::Throughput passes{workers, batch};
    for (std::uint64_t i = 0; i < options_.repeats; ++i) {
      load::BenchRunner::Pass pass = runner(workers, rows_.exhausted()).pass(batch);
      passes.ns_per_row.push_back(pass.nanoseconds / static_cast<double>(rows_.size()));
      if (pass.nanoseconds < fastest_.nanoseconds) fastest_ = std::move(pass);
      rows_run_ += rows_.size();
      step();
    }
    std::ranges::sort(passes.ns_per_row);
    findings_.sweep.push_back(passes);
    findings_.throughput = *std::ranges::min_element(findings_.sweep, {}, &load::Throughput::best);
  }

  /// Times can rise only so far, so a run that reaches their end is made again from their start.
  load::Meter pace(double rate) {
    const load::Throughput& best = *findings_.throughput;
    load::Meter meter = runner(best.workers).pace(rate, options_.duration, best.batch);
    if (rows_.exhausted())
      meter = runner(best.workers, true).pace(rate, options_.duration, best.batch);
    cut_short_ |= rows_.exhausted();
    progress_.show(steps_, rows_run_ += meter.rows_sent());
    return meter;
  }

  void measure_latency() {
    constexpr double kUsualRate = 100'000;
    const load::Throughput& best = *findings_.throughput;
    const double rate = options_.rate.value_or(std::min(kUsualRate, best.rows_per_second() / 2));
    findings_.paced = pace(rate);
    findings_.sees_completion = true;
  }

  void find_highest_rate() {
    constexpr double kFewestRows = 100;  // That have a 99th percentile.
    const load::Throughput& best = *findings_.throughput;
    const auto p99_at = [&](double rate) { return Nanos(pace(rate).latency().quantile(0.99)); };
    findings_.search = load::search_rate(*options_.hold_p99,
                                         kFewestRows / load::Meter::seconds_of(options_.duration),
                                         best.rows_per_second(), p99_at);
  }

  const BenchOptions& options_;
  const Program& program_;
  load::HeldRows& rows_;
  std::optional<load::BenchRunner> runner_;
  std::uint64_t runner_workers_ = 0;
  load::Findings findings_;
  bool cut_short_ = false;
  load::BenchRunner::Pass fastest_{std::numeric_limits<double>::infinity()};
  Progress progress_;
  std::uint64_t steps_ = 0;
  std::uint64_t rows_run_ = 0;
};

load::JsonObject bench_settings(const BenchOptions& options) {
  load::JsonObject json;
  if (options.generates()) {
    json.count("generated_keys", options.keys).count("generated_rows", options.rows);
    json.number("zipf", options.zipf).count("seed", options.seed);
  }
  const auto add = [&](const char* name, const Counts& counts) {
    counts.size() == 1 ? json.count(name, counts[0]) : json.list(name, counts);
  };
  add("workers", options.workers);
  add("batch", options.batches);
  if (options.rate) json.number("rate", *options.rate);
  if (options.hold_p99) json.count("hold_p99_ns", options.hold_p99->count());
  if (options.rate || options.hold_p99) json.count("duration_ns", options.duration.count());
  return json;
}

std::string summary_of_rows(const Stats& stats) {
  std::string text =
      fmt::format("a pass      {} in, {} out, {} skipped\n", io::counted(stats.rows_in, "row"),
                  io::counted(stats.rows_out, "row"), io::counted(io::total(stats.skipped), "row"));
  if (stats.keys > 0) {
    text += fmt::format("state       {}, {:.0f} bytes a key\n", io::counted(stats.keys, "key"),
                        static_cast<double>(stats.state_bytes) / static_cast<double>(stats.keys));
  }
  return text;
}

void bench(const BenchOptions& options) {
  const Workload& workload = options.workload;
  const Program program = load_program(workload);
  io::FilesInUse files = files_read(workload);
  Stats stats{"bench", workload, bench_settings(options)};
  Reporter reporter(options.reporting, stats, files);

  io::Ledger ledger;
  load::HeldRows rows =
      options.generates() ? generated_rows(options, program) : rows_of(workload, program, ledger);
  ledger.report();
  if (rows.size() == 0) throw io::run_failure("the input has no rows to measure");

  Bench measurements(options, program, rows);
  const load::Findings findings = measurements.run();
  stats.take_counts(ledger, measurements.fastest_pass().counters);
  // Rows that the reader skipped took none of the time.
  stats.nanoseconds = findings.throughput->best() * static_cast<double>(stats.rows_in);
  if (!options.reporting.uses_standard_output()) print(summary_of_rows(stats) + findings.text());
  reporter.publish(stats, findings, &program, measurements.warnings());
  reporter.enforce();
}

void settle_bench(BenchOptions& options) {
  if (options.workers.empty()) {
    options.workers = {0};
    const std::uint64_t most =
        options.sweep ? std::min<std::uint64_t>(load::Host::current().cores, kMostWorkers) : 0;
    for (std::uint64_t count = 1; count <= most; count *= 2) options.workers.push_back(count);
  }
  if (options.batches.empty())
    options.batches = options.sweep ? Counts{1, 16, 256, 4096} : Counts{256};

  const ReportOptions& reporting = options.reporting;
  if (!options.hold_p99) reporting.rule_out({"max_rate"}, "needs --hold-p99");
  if (options.workers == Counts{0}) reporting.rule_out({"worker_skew"}, "needs --workers");
  if (!options.throughput_only) return;
  reporting.rule_out({"latency_ns", "send_lag_ns"}, "is not measured with --throughput-only");
  if (reporting.hgrm) throw io::usage_failure("--hgrm has nothing to write with --throughput-only");
}

void add_counts(Command& command, const std::string& name, const std::string& help, Counts& counts,
                std::int64_t least, std::int64_t most) {
  command.option(name, "N,...", help, [=, &counts](const std::string& list) {
    for (std::size_t begin = 0; begin <= list.size();) {
      const std::size_t end = std::min(list.find(',', begin), list.size());
      counts.push_back(Command::parse_count(name, list.substr(begin, end - begin), least, most));
      begin = end + 1;
    }
  });
}

void add_generated_rows(Command& command, BenchOptions& options, Option inputs, Option merged) {
  command.section("Generated rows");
  for (const Option option : {
           command.count("--keys", fmt::format("How many keys (default: {})", options.keys),
                         options.keys, 1, load::SyntheticRows::kMostKeys),
           command.count("--rows", fmt::format("Rows in a pass (default: {})", options.rows),
                         options.rows, 1, std::int64_t{1} << 32),
           command.number("--zipf", "S", "Key k comes in proportion to 1/(k+1)^S (default: 0)",
                          options.zipf, 0, 100),
           command.count("--seed", "The same seed gives the same rows (default: 1)", options.seed,
                         0),
       }) {
    option.excludes(inputs).excludes(merged);
  }
}

void add_measuring(Command& command, BenchOptions& options) {
  command.section("Measuring");
  add_counts(command, "--workers", "Threads that share the keys; each is tried (default: 0)",
             options.workers, 0, kMostWorkers);
  add_counts(command, "--batch", "Rows in one push; each is tried (default: 256)", options.batches,
             1, INT64_MAX);
  command.flag("--sweep", "Try a range of workers and batches, where none are given",
               options.sweep);
  command.count("--repeats", "Timed passes of each (default: 5)", options.repeats, 1, 1'000'000);
  const Option quick = command.flag("--throughput-only", "Leave out latency and operators' costs",
                                    options.throughput_only);
  command
      .number("--rate", "N", "Rows a second for latency (default: 100000, if within reach)",
              options.rate, load::kLeastRate, load::kMostRate)
      .excludes(quick);
  command.duration("--hold-p99", "Find the highest rate with this p99 latency", options.hold_p99)
      .excludes(quick);
  command.duration("--duration", "Of each run at a rate (default: 500ms)", options.duration)
      .excludes(quick);
}

}  // namespace

void add_bench(Command& parent) {
  Command command = parent.subcommand(
      "bench", "Measure a program on rows held in memory",
      "  weir bench bands.json --keys 10k --zipf 1.1 --report bands.html\n"
      "  weir bench bands.json trades.csv --columns id,price --workers 0,1,2\n"
      "  weir bench bands.json trades.csv --hold-p99 1ms --duration 100ms --require "
      "'max_rate>=2M'\n"
      "  weir bench bands.json trades.csv --throughput-only --stats old.json\n"
      "  weir bench bands.json trades.csv --throughput-only --compare old.json --tolerance 15");
  BenchOptions& options = command.runs(bench);
  const Option inputs =
      add_workload(command, options.workload, "Files of rows (default: generated [key, value])");
  add_generated_rows(command, options, inputs, add_merged_inputs(command, options.workload));
  add_measuring(command, options);
  add_reporting(command, options.reporting);
  command.prepare([&] { settle_bench(options); });
}

}  // namespace weir::tools
