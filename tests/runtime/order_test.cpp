// What comes out, and in which order.

#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <string>

#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

TEST_CASE("ordered results are the same for any number of workers and size of batch") {
  const Rows rows = random_rows(3000, 50);
  const Table table(rows);
  for (const std::size_t workers : {0, 1, 2, 3, 8}) {
    for (const std::size_t batch : {1, 7, 1024}) {
      CAPTURE(workers);
      CAPTURE(batch);
      Rows seen;  // No lock: the sink is called on one thread at a time.
      Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers},
                      [&](const Results& results) { append(seen, results); });
      Inlet inlet = runtime.inlet();
      for (std::size_t row = 0; row < rows.size(); row += batch) {
        inlet.push(table.batch().slice(row, batch));
      }
      runtime.stop();
      CHECK(difference(seen, totals(rows)) == "");
    }
  }
}

TEST_CASE("one key with nine rows in ten") {
  Rows rows = random_rows(50'000, 1000);
  for (Row& row : rows) {
    if (row.time % 10 != 0) row.key = 7;
  }
  Rows seen;
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 4, .lane_batches = 4},
                  [&](const Results& results) { append(seen, results); });
  runtime.inlet().push(Table(rows).batch());
  runtime.stop();
  CHECK(difference(seen, totals(rows)) == "");
}

TEST_CASE("unordered results keep each key's order") {
  const Rows rows = random_rows(20'000, 100);
  const RuntimeOptions options{.workers = 3, .ordered = false, .lane_batches = 4};
  Rows seen;
  SUBCASE("to a sink") {
    Collector collector;
    Runtime runtime(keyed_sum(), key_and_value(), options, collector.sink());
    runtime.inlet().push(Table(rows).batch());
    runtime.flush();
    seen = collector.rows();
    CHECK(runtime.counters().processed == rows.size());
  }
  SUBCASE("by poll") {
    Runtime runtime(keyed_sum(), key_and_value(), options);
    runtime.inlet().push(Table(rows).batch());
    runtime.flush();
    drain(runtime, seen);
    CHECK(runtime.counters().processed == rows.size());
  }
  CHECK(difference(by_key(seen), by_key(totals(rows))) == "");
}

TEST_CASE("an unordered sink runs on all workers at once") {
  std::atomic<int> arrived = 0;
  const auto meet = [&](const Results&) {
    ++arrived;
    wait_for([&] { return arrived == 3; });
  };
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 3, .ordered = false}, meet);
  runtime.inlet().push(Table(random_rows(200, 200)).batch());
  runtime.stop();
  CHECK(arrived == 3);
}

TEST_CASE("state after the shards keeps the order even if none was asked for") {
  const Program program = keyed(value())
                              .then("all", "FusedExpressionVector",
                                    {{"numOutputs", 2}, {"bytecode", {0, 0, 20, 0, 1, 21, 0, 20}}})
                              .build();
  const Rows rows = random_rows(5000, 100);
  Rows expected = rows;
  for (double total = 0; Row & row : expected) row.value = total += row.value;

  Collector collector;
  Runtime runtime(program, key_and_value(), {.workers = 3, .ordered = false}, collector.sink());
  runtime.inlet().push(Table(rows).batch());
  runtime.stop();
  CHECK(difference(collector.rows(), expected) == "");
}

constexpr std::size_t kProducers = 3;

void push_together(Runtime& runtime, const std::array<Rows, kProducers>& rows) {
  std::array<std::jthread, kProducers> threads;
  for (std::size_t i = 0; i < kProducers; ++i) {
    threads[i] =
        std::jthread([inlet = runtime.inlet(std::to_string(i)), table = Table(rows[i])]() mutable {
          for (Batch rest = table.batch(); rest.size() != 0; rest = rest.slice(37)) {
            inlet.push(rest.slice(0, 37));
          }
        });
  }
}

TEST_CASE("several producers each get their results in their own order") {
  const std::array rows{random_rows(10'000, 40, 0), random_rows(10'000, 40, 100),
                        random_rows(10'000, 40, 200)};
  std::array<Rows, kProducers> seen;
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 2, .lane_batches = 4},
                  [&](const Results& results) { append(seen.at(results.inlet()), results); });
  push_together(runtime, rows);
  runtime.stop();
  for (std::size_t i = 0; i < kProducers; ++i) CHECK(difference(seen[i], totals(rows[i])) == "");
}

TEST_CASE("producers that share keys share their state, and each keeps its order") {
  constexpr std::size_t kKeys = 5;
  const Rows each = random_rows(10'000, kKeys);
  const Program count = keyed(value().then("count", "CountNumber")).build();
  std::array<Rows, kProducers> seen;
  Runtime runtime(count, key_and_value(), {.workers = 2, .order = Order::kArrival},
                  [&](const Results& results) { append(seen.at(results.inlet()), results); });
  push_together(runtime, {each, each, each});
  runtime.stop();

  // Every count of a key is given out once, and each producer's counts rise.
  std::array<std::vector<int>, kKeys> given;
  for (const Row& row : each) {
    std::vector<int>& counts = given[static_cast<std::size_t>(row.key)];
    counts.resize(counts.size() + kProducers);
  }
  for (const Rows& results : seen) {
    REQUIRE(results.size() == each.size());
    std::array<double, kKeys> last{};
    for (const Row& row : results) {
      const auto key = static_cast<std::size_t>(row.key);
      REQUIRE(row.value > last[key]);
      REQUIRE(++given[key].at(static_cast<std::size_t>(row.value) - 1) == 1);
      last[key] = row.value;
    }
  }
}

TEST_CASE("skipped rows are reported by number and change nothing") {
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    Rows seen;
    std::vector<std::pair<std::uint64_t, SkipReason>> skips;
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers},
                    [&](const Results& results) {
                      append(seen, results);
                      for (const Skip& skip : results.skipped())
                        skips.emplace_back(skip.row, skip.reason);
                    });
    Inlet inlet = runtime.inlet();
    inlet.push(5, 1.0, 10.0);
    inlet.push(4, 1.0, 20.0);
    inlet.push(4, 2.0, 30.0);
    inlet.push(6, std::nullopt, 40.0);
    inlet.push(6, 1.0);
    inlet.push(6, 1.0, "text");
    inlet.push(6, 1.0, 1.0);
    runtime.stop();

    CHECK(difference(seen, {{5, 1, 10}, {4, 2, 30}, {6, 1, 11}}) == "");
    CHECK(skips == decltype(skips){{1, SkipReason::kLate},
                                   {3, SkipReason::kMissingKey},
                                   {4, SkipReason::kWrongWidth},
                                   {5, SkipReason::kWrongKind}});
    const Counters counters = runtime.counters();
    CHECK(counters.processed == 3);
    CHECK(counters.late == 1);
    CHECK(counters.missing_key == 1);
    CHECK(counters.malformed == 2);
    CHECK(balances(counters));
  }
}

TEST_CASE("text keys are copied, so the caller's memory is free once the push returns") {
  const Rows rows = random_rows(3000, 30);
  const auto name = [](double key) { return std::string(static_cast<std::size_t>(key) * 3, 'k'); };
  Runtime runtime(keyed_sum(), {text("key"), number("value")}, {.workers = 3});
  Inlet inlet = runtime.inlet();
  for (const Row& row : rows) inlet.push(row.time, name(row.key), row.value);
  runtime.stop();

  const Rows expected = totals(rows);
  std::size_t count = 0;
  while (const Results* results = runtime.poll()) {
    for (const Results::Row row : *results) {
      REQUIRE(row.text(0) == name(expected.at(count).key));
      REQUIRE(row.number(1) == expected.at(count++).value);
    }
  }
  CHECK(count == rows.size());
}

}  // namespace
}  // namespace weir::test
