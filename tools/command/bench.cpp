#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <limits>
#include <numeric>

#include "tools/command/options.hpp"
#include "tools/command/stats.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/workload.hpp"
#include "tools/io/failure.hpp"
#include "tools/stream/progress.hpp"
#include "tools/stream/synthetic.hpp"
#include "tools/text/names.hpp"
#include "weir/runtime.hpp"

namespace weir::tools {
namespace {

struct BenchOptions {
  Workload workload;
  Execution execution{.batch = 256};
  std::uint64_t keys = 1000;
  std::uint64_t rows = std::uint64_t{1} << 22;
};

constexpr int kPasses = 5;
constexpr std::size_t kWarmRowsPerKey = 128;

/// Rows in memory, to be pushed again and again.
class HeldRows {
 public:
  virtual ~HeldRows() = default;

  [[nodiscard]] virtual Schema schema() const = 0;
  /// Gives every key its state, so that no pass pays for that.
  virtual void warm_up(Inlet& inlet) = 0;
  /// All the rows, with times after any that went before.
  [[nodiscard]] virtual std::vector<Batch> next_pass() = 0;
  /// What was skipped or missing on the way from a file.
  [[nodiscard]] virtual Ledger ledger() const { return {}; }
};

/// `[key, value]` with uniform keys, or the value alone for a program that takes a number.
class GeneratedRows final : public HeldRows {
 public:
  GeneratedRows(const BenchOptions& options, const Program& program)
      : key_count_(options.keys), times_(options.rows) {
    const Consumer::InputPort port = consumer_of(program, options.workload.order).ports[0];
    const bool too_wide = options.workload.program && port.fewest_columns > 2;
    if (is_boolean(port.type) || too_wide) {
      throw usage_failure(
          "generated rows are [key, value], which this program cannot take; give it an INPUT");
    }
    keyed_ = is_vector(port.type);
    schema_ = keyed_ ? Schema{number("key"), number("value")} : Schema{number("value")};
    schema_.tick = options.workload.read.tick;

    SyntheticRows rows(options.keys, 0, 1);
    keys_.reserve(options.rows);
    values_.reserve(options.rows);
    for (std::uint64_t i = 0; i < options.rows; ++i) {
      const SyntheticRows::Row row = rows.next();
      keys_.push_back(static_cast<double>(row.key));
      values_.push_back(row.value);
    }
  }

  [[nodiscard]] Schema schema() const override { return schema_; }

  void warm_up(Inlet& inlet) override {
    std::vector<double> keys(values_.size());
    const std::uint64_t total = key_count_ * kWarmRowsPerKey;
    for (std::uint64_t done = 0; done < total; done += keys.size()) {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        const std::uint64_t key = (done + i) / kWarmRowsPerKey;
        keys[i] = static_cast<double>(key);
      }
      inlet.push(with_keys(keys).slice(0, total - done));
    }
  }

  std::vector<Batch> next_pass() override { return {with_keys(keys_)}; }

 private:
  Batch with_keys(const std::vector<double>& keys) {
    std::iota(times_.begin(), times_.end(), times_.back() + 1);
    columns_ = {keys, values_};
    return {times_, std::span(columns_).subspan(keyed_ ? 0 : 1)};
  }

  std::uint64_t key_count_;
  bool keyed_ = true;
  Schema schema_;
  std::vector<Time> times_;
  std::vector<double> keys_;
  std::vector<double> values_;
  std::array<ColumnView, 2> columns_;
};

/// The rows of files. Each pass shifts them by their span, so the same ones are late each time.
class FileRows final : public HeldRows {
 public:
  FileRows(const Workload& workload, const Program& program) {
    Reader reader = open_inputs(workload, program);
    schema_ = reader.layout().schema();
    while (reader.wait()) {
      Block& block = blocks_.emplace_back();
      if (!reader.take(block)) continue;
      parse(block);
      if (!block.fault.empty()) throw run_failure(block.fault);
      std::size_t rows = 0;
      for (const Stretch& stretch : block.stretches) rows += stretch.count;
      ledger_.add(block, rows);
    }
    measure_span();
  }

  [[nodiscard]] Schema schema() const override { return schema_; }
  [[nodiscard]] Ledger ledger() const override { return ledger_; }

  void warm_up(Inlet& inlet) override {
    for (const Batch& rows : batches()) inlet.push(rows);
  }

  std::vector<Batch> next_pass() override {
    for_each_time([this](Time& time) { time += span_; });
    return batches();
  }

 private:
  template <class Visit>
  void for_each_time(const Visit& visit) {
    for (Block& block : blocks_) {
      for (PortRows& port : block.ports) std::ranges::for_each(port.times, visit);
    }
  }

  void measure_span() {
    constexpr Time kLatest = std::numeric_limits<Time>::max();
    Time first = kLatest;
    Time last = std::numeric_limits<Time>::min();
    for_each_time([&](Time time) {
      first = std::min(first, time);
      last = std::max(last, time);
    });
    if (first > last) throw run_failure("the input has no rows to measure");
    const __int128 span = __int128{last} - first + 1;
    if (span > kLatest || last + kPasses * span > kLatest) {
      throw run_failure(
          "the input spans too many ticks to be repeated; give a coarser --time-unit");
    }
    span_ = static_cast<Time>(span);
  }

  [[nodiscard]] std::vector<Batch> batches() const {
    std::vector<Batch> all;
    for (const Block& block : blocks_) {
      for (const Stretch& stretch : block.stretches) all.push_back(block.batch(stretch));
    }
    return all;
  }

  Schema schema_;
  std::deque<Block> blocks_;
  Ledger ledger_;
  Time span_ = 0;
};

/// In nanoseconds, until the last result has reached the sink.
double time_pass(const std::vector<Batch>& batches, std::size_t batch, Inlet& inlet,
                 Runtime& runtime) {
  const auto start = std::chrono::steady_clock::now();
  for (const Batch& rows : batches) {
    for (std::size_t first = 0; first < rows.size(); first += batch)
      inlet.push(rows.slice(first, batch));
  }
  runtime.flush();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

/// The figures of the best pass.
Stats measure(const BenchOptions& options, const Program& program, HeldRows& rows) try {
  const Execution& execution = options.execution;
  std::uint64_t results = 0;
  Runtime runtime(program, rows.schema(),
                  runtime_options(options.workload, execution.workers, rows.schema()),
                  [&](const Results& some) { results += some.size(); });
  Inlet inlet = runtime.inlet();
  Progress progress(kPasses + 1, false);
  rows.warm_up(inlet);
  runtime.flush();

  const Ledger read = rows.ledger();
  Stats stats{.command = "bench",
              .workload = options.workload,
              .execution = execution,
              .skipped = read.skipped(),
              .missing_cells = read.missing_cells(),
              .nanoseconds = std::numeric_limits<double>::infinity()};
  const auto skipped = [&](Reject reason) -> std::uint64_t& {
    return stats.skipped[static_cast<std::size_t>(reason)];
  };
  for (int pass = 1; pass <= kPasses; ++pass) {
    const Counters before = runtime.counters();
    progress.show(pass, before.offered);
    results = 0;
    const double nanoseconds = time_pass(rows.next_pass(), execution.batch, inlet, runtime);
    if (nanoseconds >= stats.nanoseconds) continue;

    const Counters after = runtime.counters();
    stats.nanoseconds = nanoseconds;
    stats.rows_in = after.offered - before.offered + skipped(Reject::kMissingTime) +
                    skipped(Reject::kMalformed);
    stats.rows_out = results;
    skipped(Reject::kLate) = after.late - before.late;
    skipped(Reject::kMissingKey) = after.missing_key - before.missing_key;
    stats.keys = after.keys;
    stats.state_bytes = after.state_bytes;
  }
  runtime.stop();
  return stats;
} catch (const Error& error) {
  if (error.code() == ErrorCode::kSchema || error.code() == ErrorCode::kUsage) throw;
  throw run_failure(explain(error));
}

std::string summary(const Stats& stats) {
  const double ns_per_row = stats.nanoseconds / static_cast<double>(stats.rows_in);
  std::string text = fmt::format(
      "{:.2f} ns a row, {:.1f} million rows a second (the best of {} passes)\n"
      "{} in, {} out, {} skipped; {}, batches of {}\n",
      ns_per_row, 1000 / ns_per_row, kPasses, counted(stats.rows_in, "row"),
      counted(stats.rows_out, "row"), counted(total(stats.skipped), "row"),
      counted(stats.execution.workers, "worker"), stats.execution.batch);
  if (stats.keys > 0) {
    text += fmt::format("{}, {:.0f} bytes a key\n", counted(stats.keys, "key"),
                        static_cast<double>(stats.state_bytes) / static_cast<double>(stats.keys));
  }
  return text;
}

void bench(const BenchOptions& options) {
  const Workload& workload = options.workload;
  const Program program = load_program(workload);
  FilesInUse files = files_read(workload);
  std::optional<OutputFile> stats_file;
  if (options.execution.stats) stats_file.emplace(*options.execution.stats, files);

  std::unique_ptr<HeldRows> rows;
  if (workload.inputs.empty()) {
    rows = std::make_unique<GeneratedRows>(options, program);
  } else {
    rows = std::make_unique<FileRows>(workload, program);
  }
  rows->ledger().report();
  Stats stats = measure(options, program, *rows);
  if (workload.inputs.empty()) stats.generated_keys = options.keys;

  if (stats_file) {
    stats_file->write(stats.json());
    stats_file->finish();
  }
  const bool stats_on_output =
      options.execution.stats == "-" || options.execution.stats == "/dev/stdout";
  if (!stats_on_output) print(summary(stats));
}

}  // namespace

void add_bench(Command& parent) {
  Command command =
      parent.subcommand("bench", "Measure a program on rows held in memory",
                        "  weir bench bands.json --keys 100000 --stats bands-stats.json\n"
                        "  weir bench bands.json trades.csv --columns symbol,price --workers 2");
  BenchOptions& options = command.runs(bench);
  const Option inputs =
      add_workload(command, options.workload, "Files of rows (default: generated [key, value])");
  add_execution(command, options.execution);
  command
      .count("--keys", fmt::format("Keys of the generated rows (default: {})", options.keys),
             options.keys, 1, SyntheticRows::kMostKeys)
      .excludes(inputs);
  command
      .count("--rows", fmt::format("Generated rows in a pass (default: {})", options.rows),
             options.rows, 1, std::int64_t{1} << 32)
      .excludes(inputs);
}

}  // namespace weir::tools
