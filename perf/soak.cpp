// Runs everything at once for a long time: three producers offer batches to a pipe, and two
// consumers push them into a Runtime whose keys expire and whose snapshots are committed
// throughout. It fails unless the accounts balance, and memory and the catalog stay flat.
//
//   weir-soak CATALOG [SECONDS]        a new file; 600 by default

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <any>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "perf/measure.hpp"
#include "weir/formulas.hpp"
#include "weir/runtime.hpp"

namespace weir::perf {
namespace {

using namespace std::chrono_literals;

constexpr int kProducers = 3;
constexpr int kConsumers = 2;
constexpr std::int64_t kRowsAMessage = 200;
constexpr int kPeriods = 10;

// Rate is what paces the run. A feed is its messages' key, so each feed's batches keep their order.
constexpr const char* kNode = R"({
  "Name": "soak", "Capacity": 64, "OutLink": [{"Name": "runtime", "Capacity": 4}],
  "Ruleset": [
    {"Name": "urgent", "JMSPropertyGroup": [{"feed": "^0$"}], "Priority": 1, "Threshold": 2,
     "KeyTemplate": "##feed##", "Rate": 400, "Burst": 8},
    {"Name": "bulk", "Threshold": 2, "KeyTemplate": "##feed##", "Rate": 600, "Burst": 8}]})";

struct Trades {
  std::vector<Time> times;
  std::vector<std::string> symbols;
  std::vector<double> prices;
};

/// A feed's symbols come and go: about 5,000 are in use at a time. One row in 200 has none.
Trades make_trades(int feed, std::int64_t number, Time now) {
  Trades trades;
  for (std::int64_t row = 0; row < kRowsAMessage; ++row) {
    const std::int64_t symbol = 10 * number + (row * 7919 + number) % 5000;
    trades.times.push_back(now);
    trades.symbols.push_back(row == 0 ? "" : fmt::format("feed {} symbol {}", feed, symbol));
    trades.prices.push_back(100 + static_cast<double>(row % 10));
  }
  return trades;
}

void consume(Pipe& pipe, Inlet inlet) {
  while (auto ticket = pipe.wait()) {
    const auto& trades = std::any_cast<const Trades&>(ticket->payload());
    const std::vector<std::string_view> symbols(trades.symbols.begin(), trades.symbols.end());
    std::vector<std::uint8_t> present(symbols.size());
    std::ranges::transform(symbols, present.begin(), [](auto text) { return !text.empty(); });
    const ColumnView columns[] = {{symbols, present}, trades.prices};
    inlet.push(Batch(trades.times, columns));
    ticket->done();
  }
}

struct Footprint {
  double resident_mb = 0;
  double catalog_mb = 0;

  void raise_to(const Footprint& other) {
    resident_mb = std::max(resident_mb, other.resident_mb);
    catalog_mb = std::max(catalog_mb, other.catalog_mb);
  }
};

Footprint footprint(const std::string& catalog) {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {pages * getpagesize() / 1e6,
          static_cast<double>(std::filesystem::file_size(catalog)) / 1e6};
}

/// Returns the peaks of the two halves of the run.
std::array<Footprint, 2> watch(const Runtime& runtime, const std::string& catalog,
                               std::chrono::milliseconds length) {
  fmt::print("{:>8}{:>14}{:>10}{:>11}{:>13}{:>12}\n", "seconds", "rows", "keys", "snapshots",
             "resident MB", "catalog MB");
  std::array<Footprint, 2> halves;
  const auto start = std::chrono::steady_clock::now();
  for (int period = 1; period <= kPeriods; ++period) {
    Footprint peak;
    while (std::chrono::steady_clock::now() < start + length * period / kPeriods) {
      std::this_thread::sleep_for(100ms);
      peak.raise_to(footprint(catalog));
    }
    halves[period > kPeriods / 2 ? 1 : 0].raise_to(peak);
    const RuntimeCounters counters = runtime.counters();
    fmt::print("{:8}{:14}{:10}{:11}{:13.1f}{:12.1f}\n", length * period / kPeriods / 1s,
               counters.offered, counters.keys, counters.snapshots.committed, peak.resident_mb,
               peak.catalog_mb);
    std::fflush(stdout);
  }
  return halves;
}

void soak(const std::string& catalog, std::chrono::seconds length) {
  require(!std::filesystem::exists(catalog), "the catalog must be a new file");
  const Formulas formulas{{"symbol"}, {"count()", "mean(price, 8)", "max(price, 1s)"}, {}, "2s"};
  Schema schema{text("symbol"), number("price")};
  schema.tick = 1ms;
  // Relaxed: they are read once every thread has been joined.
  std::atomic<std::uint64_t> messages = 0;
  std::uint64_t results = 0;
  std::uint64_t skips = 0;
  Runtime runtime(Program::parse(formulas.json()), schema,
                  {.workers = 2, .state = StateOptions{.catalog = catalog, .every = 500ms}},
                  [&](const Results& rows) {
                    results += rows.size();
                    skips += rows.skipped().size();
                  });
  Pipe pipe(PipeConfig::parse(kNode));

  std::vector<std::jthread> threads;
  threads.reserve(kProducers + kConsumers);
  for (int feed = 0; feed < kProducers; ++feed) {
    threads.emplace_back([&, feed] {
      for (std::int64_t number = 0;; ++number) {
        const Time now = std::chrono::steady_clock::now().time_since_epoch() / 1ms;
        if (!pipe.offer({.properties = {{"feed", std::to_string(feed)}},
                         .payload = make_trades(feed, number, now)}))
          return;
        messages.fetch_add(1, std::memory_order_relaxed);
      }
    });
  }
  for (int i = 0; i < kConsumers; ++i)
    threads.emplace_back(consume, std::ref(pipe), runtime.inlet(std::to_string(i)));
  const auto [early, late] = watch(runtime, catalog, length);
  pipe.close();
  threads.clear();
  runtime.stop();

  const RuntimeCounters counters = runtime.counters();
  std::uint64_t completed = 0;
  for (const RulesetCounters& ruleset : pipe.counters())
    completed += ruleset.completed - ruleset.failed;
  std::uint64_t stored = 0;
  const Snapshot last = find_snapshot(catalog).value_or(Snapshot{});
  for (const InletPosition& inlet : last.inlets) stored += inlet.position.rows_since;
  fmt::print("{} rows: {} processed, {} without a key, {} late\n", counters.offered,
             counters.processed, counters.missing_key, counters.late);
  require(completed == messages, "the pipe lost messages");
  require(counters.offered == messages * kRowsAMessage, "rows were lost before the Runtime");
  require(counters.processed == results && counters.offered == results + skips,
          "the sink did not hear of every row");
  require(counters.missing_key == messages && skips == counters.missing_key + counters.late,
          "the skipped rows do not add up");
  require(
      stored == counters.offered && last.keys == counters.keys && counters.snapshots.failed == 0,
      "the last snapshot is not of the whole run");
  require(late.resident_mb <= 1.1 * early.resident_mb, "memory keeps growing");
  require(late.catalog_mb <= 1.1 * early.catalog_mb, "the catalog keeps growing");
}

}  // namespace
}  // namespace weir::perf

int main(int argc, char** argv) try {
  weir::perf::require(argc == 2 || argc == 3, "usage: weir-soak CATALOG [SECONDS]");
  weir::perf::soak(argv[1], std::chrono::seconds(argc == 3 ? std::stoi(argv[2]) : 600));
} catch (const std::exception& error) {
  fmt::print(stderr, "weir-soak: {}\n", error.what());
  return 1;
}
