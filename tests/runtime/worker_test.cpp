// Threads, inlets and their counters.

#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

void ignore(const Results& /*results*/) {}

std::vector<std::uint64_t> parks(const Runtime& runtime) {
  std::vector<std::uint64_t> counts;
  for (const WorkerCounters& worker : runtime.counters().workers) counts.push_back(worker.parks);
  return counts;
}

TEST_CASE("keys 0, 128, 256, ... spread evenly") {
  Rows rows = random_rows(8000, 1);
  for (Row& row : rows) row.key = static_cast<double>(128 * row.time);
  for (const std::size_t workers : {2, 3, 8}) {
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers}, ignore);
    runtime.inlet().push(Table(rows).batch());
    runtime.stop();
    const RuntimeCounters counters = runtime.counters();
    REQUIRE(counters.workers.size() == workers);
    for (const WorkerCounters& worker : counters.workers) {
      CHECK(worker.keys * workers > rows.size() * 85 / 100);
      CHECK(worker.keys * workers < rows.size() * 115 / 100);
    }
  }
}

TEST_CASE("idle workers park and stay parked") {
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 4}, ignore);
  wait_for([&] { return std::ranges::min(parks(runtime)) != 0; });
  const std::vector<std::uint64_t> asleep = parks(runtime);
  // A worker that woke on a timer would be counted again, however long this takes.
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  CHECK(parks(runtime) == asleep);

  // One row wakes one worker, which then parks again.
  runtime.inlet().push(1, 1.0, 1.0);
  runtime.flush();
  wait_for([&] { return parks(runtime) != asleep; });
  const RuntimeCounters counters = runtime.counters();
  for (std::size_t i = 0; i < asleep.size(); ++i) {
    if (counters.workers[i].rows == 0) CHECK(counters.workers[i].parks == asleep[i]);
  }
  CHECK(counters.processed == 1);
}

TEST_CASE("spinning workers never park") {
  const Rows rows = random_rows(2000, 10);
  Collector collector;
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 1, .idle = Idle::kSpin},
                  collector.sink());
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  runtime.inlet().push(Table(rows).batch());
  runtime.stop();
  CHECK(parks(runtime) == std::vector<std::uint64_t>{0});
  CHECK(difference(collector.rows(), totals(rows)) == "");
}

TEST_CASE("workers are pinned to the given CPUs in turn") {
  const std::vector<int> cpus{allowed_cpus().back(), allowed_cpus().front()};
  std::mutex mutex;
  std::map<std::thread::id, std::vector<int>> allowed;
  const auto note = [&](const NewKey&) {
    const std::scoped_lock lock(mutex);
    allowed[std::this_thread::get_id()] = allowed_cpus();
  };
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 3, .cpus = cpus, .on_new_key = note},
                  ignore);
  runtime.inlet().push(Table(random_rows(1000, 100)).batch());
  runtime.stop();

  std::multiset<std::vector<int>> pins;
  for (const auto& [thread, its_cpus] : allowed) pins.insert(its_cpus);
  CHECK(pins == std::multiset<std::vector<int>>{{cpus[0]}, {cpus[1]}, {cpus[0]}});
}

TEST_CASE("options that cannot be met are refused") {
  const auto error_with = [](const RuntimeOptions& options) {
    return error_of([&] { const Runtime runtime(keyed_sum(), key_and_value(), options); });
  };
  CHECK(is_error(error_with({.workers = 257}), ErrorCode::kUsage, "256"));
  CHECK(is_error(error_with({.workers = 3, .cpus = {allowed_cpus()[0], 100'000}}),
                 ErrorCode::kSystem, "CPU 100000"));
}

TEST_CASE("the new-key callback runs once for each key, on the worker that owns it") {
  constexpr std::size_t kKeys = 200;
  std::mutex mutex;
  std::multimap<double, std::thread::id> announced;
  std::size_t strays = 0;
  const auto announce = [&](const NewKey& key) {
    const std::scoped_lock lock(mutex);
    announced.emplace(key.columns[0].number(), std::this_thread::get_id());
    strays += key.operator_id != "per_key";
  };
  // Unordered, the sink is on the key's worker too.
  const auto sink = [&](const Results& results) {
    const std::scoped_lock lock(mutex);
    for (const double key : results.numbers(0)) {
      strays +=
          announced.count(key) != 1 || announced.find(key)->second != std::this_thread::get_id();
    }
  };
  for (const std::size_t workers : {0, 3}) {
    announced.clear();
    Runtime runtime(keyed_sum(), key_and_value(),
                    {.workers = workers, .ordered = false, .on_new_key = announce}, sink);
    runtime.inlet().push(Table(random_rows(10'000, kKeys)).batch());
    runtime.stop();

    std::set<std::thread::id> threads;
    for (const auto& [key, thread] : announced) threads.insert(thread);
    CHECK(announced.size() == kKeys);
    CHECK(strays == 0);
    CHECK(threads.size() == std::max<std::size_t>(workers, 1));
    CHECK(threads.contains(std::this_thread::get_id()) == (workers == 0));
  }
}

TEST_CASE("with no workers, the results are out when the push returns") {
  Rows seen;
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 0},
                  [&](const Results& results) { append(seen, results); });
  Inlet inlet = runtime.inlet();
  inlet.push(1, 7.0, 2.0);
  inlet.push(2, 7.0, 3.0);
  CHECK(difference(seen, {{1, 7, 2}, {2, 7, 5}}) == "");
  CHECK(runtime.counters().workers.empty());
  CHECK(runtime.counters().lanes.empty());
  CHECK(is_error(error_of([&] { (void)runtime.inlet("second"); }), ErrorCode::kUsage, "second"));
}

TEST_CASE("the counters of workers and lanes add up") {
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 3}, ignore);
  runtime.inlet("north").push(Table(random_rows(5000, 100, 0)).batch());
  runtime.inlet("south").push(Table(random_rows(3000, 50, 100)).batch());
  runtime.flush();

  const RuntimeCounters counters = runtime.counters();
  CHECK(counters.offered == 8000);
  CHECK(counters.processed == 8000);
  CHECK(counters.results == 8000);
  CHECK(counters.keys == 150);
  CHECK(counters.state_bytes >= 150 * sizeof(double));
  REQUIRE(counters.workers.size() == 3);
  REQUIRE(counters.lanes.size() == 6);

  std::map<std::string, std::uint64_t> rows_by_inlet;
  std::vector<WorkerCounters> sent(3);
  for (const LaneCounters& lane : counters.lanes) {
    rows_by_inlet[lane.inlet] += lane.rows;
    sent.at(lane.worker).rows += lane.rows;
    sent.at(lane.worker).batches += lane.batches;
    CHECK(lane.depth == 0);
    CHECK(lane.full == 0);
  }
  CHECK(rows_by_inlet == decltype(rows_by_inlet){{"north", 5000}, {"south", 3000}});
  std::uint64_t keys = 0;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    CHECK(counters.workers[i].rows == sent[i].rows);
    CHECK(counters.workers[i].batches == sent[i].batches);
    CHECK(counters.workers[i].batches > 0);
    keys += counters.workers[i].keys;
  }
  CHECK(keys == 150);
}

TEST_CASE("an inlet's name is taken while it lives, and keeps its index") {
  Runtime runtime(keyed_sum(), key_and_value(), {}, ignore);
  const Inlet north = runtime.inlet("north");
  CHECK(is_error(error_of([&] { (void)runtime.inlet("north"); }), ErrorCode::kUsage, "north"));
  CHECK(north.index() == 0);
  CHECK(runtime.inlet("south").index() == 1);
  CHECK(runtime.inlet("east").index() == 2);
  CHECK(runtime.inlet("south").index() == 1);
}

TEST_CASE("a second inlet is refused if state precedes the shards") {
  const auto second_inlet_after = [](const FieldValue& bytecode) {
    const Program program =
        ProgramBuilder()
            .prototype("body", value().then("sum", "CumulativeSum"))
            .add("in", "Input", {{"portTypes", {"vector_number"}}})
            .then("before", "FusedExpressionVector", {{"numOutputs", 2}, {"bytecode", bytecode}})
            .then("per_key", "KeyedPipeline", {{"key_index", 0}, {"prototype", "body"}})
            .build();
    Runtime runtime(program, key_and_value(), {.workers = 2});
    const Inlet first = runtime.inlet("first");
    return error_of([&] { (void)runtime.inlet("second"); });
  };
  const FieldValue key_and_size{0, 0, 20, 0, 1, 7, 20};
  const FieldValue key_and_total{0, 0, 20, 0, 1, 21, 0, 20};
  CHECK_FALSE(second_inlet_after(key_and_size));
  CHECK(is_error(second_inlet_after(key_and_total), ErrorCode::kUsage, "'before'"));
}

TEST_CASE("a stopped Runtime accepts nothing") {
  for (const std::size_t workers : {0, 2}) {
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers}, ignore);
    runtime.stop();
    const Offer offer = runtime.inlet().push(1, 1.0, 1.0);
    CHECK(offer.closed);
    CHECK(offer.accepted == 0);
    runtime.flush();
    runtime.stop();
    CHECK(runtime.counters().refused == 1);
  }
}

}  // namespace
}  // namespace weir::test
