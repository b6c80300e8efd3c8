// The pipe in front of a Runtime.

#include <doctest/doctest.h>

#include <atomic>
#include <string>

#include "tests/runtime/streams.hpp"
#include "tests/scratch.hpp"

namespace weir::test {
namespace {

constexpr const char* kAlwaysPaused =
    R"("ActiveTime": [{"TimeWindow": [{"Interval": "0-86400", "Threshold": 0}]}])";

/// The ruleset "some" takes the rows whose `column` matches `pattern`.
PipeInFront pipe_for(const std::string& column, const std::string& pattern,
                     const std::string& members, int capacity = 200) {
  return {PipeConfig::parse(
      R"({"Name": "front", "OutLink": [{"Name": "workers", "Capacity": 4}], "Capacity": )" +
      std::to_string(capacity) + R"(, "Ruleset": [{"Name": "some", "JMSPropertyGroup": [{")" +
      column + R"(": ")" + pattern + R"("}], )" + members + "}]}")};
}

TEST_CASE("behind a pipe keys interleave, and each has the results that it would have without") {
  const Rows rows = random_rows(5000, 50);
  for (const std::size_t workers : {0, 1, 3}) {
    for (const bool ordered : {true, false}) {
      CAPTURE(workers);
      Collector collector;
      PipeInFront pipe =
          pipe_for("value", "[13579]$", R"("Threshold": 2, "KeyTemplate": "##key##")");
      std::uint64_t sum_of_numbers = 0;
      pipe.on_done = [&](std::uint64_t row) { sum_of_numbers += row; };
      Runtime runtime(keyed_sum(), key_and_value(),
                      {.workers = workers, .ordered = ordered, .pipe = pipe}, collector.sink());
      CHECK(runtime.inlet().push(Table(rows).batch()).accepted == rows.size());
      runtime.flush();
      CHECK(difference(by_key(collector.rows()), by_key(totals(rows))) == "");
      CHECK(collector.rows() != totals(rows));
      CHECK(sum_of_numbers == 4999 * 5000 / 2);
      const RuntimeCounters counters = runtime.counters();
      CHECK(balances(counters));
      CHECK(counters.rulesets[0].completed > 0);
      CHECK(counters.rulesets[0].completed + counters.rulesets[1].completed == rows.size());
    }
  }
}

TEST_CASE("a thread may push through a pipe and poll") {
  const Rows rows = random_rows(2000, 10);
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.workers = 2, .pipe = pipe_for("key", "1", R"("Priority": 1)", 8)});
  runtime.inlet().push(Table(rows).batch());
  runtime.flush();
  Rows results;
  drain(runtime, results);
  CHECK(difference(by_key(results), by_key(totals(rows))) == "");
}

TEST_CASE("a held row holds its key's later rows, nohit too, until stop() runs them") {
  Rows results;
  std::vector<std::uint64_t> skipped;
  std::atomic<int> done = 0;
  PipeInFront pipe = pipe_for("value", "^9$", kAlwaysPaused, 3);
  pipe.on_done = [&](std::uint64_t) { ++done; };
  Runtime runtime(keyed_sum(), key_and_value(), {.pipe = pipe}, [&](const Results& some) {
    append(results, some);
    for (const Skip& skip : some.skipped()) skipped.push_back(skip.row);
  });
  Inlet inlet = runtime.inlet();
  inlet.push(Table({{1, 7, 9}, {2, 7, 1}, {3, 8, 1}, {0, 8, 1}, {4, 7, 2}}).batch());
  wait_for([&] { return done == 2; });
  CHECK(results == Rows{{3, 8, 1}});
  CHECK(skipped == std::vector<std::uint64_t>{3});
  CHECK(inlet.try_push(Table({{5, 8, 1}}).batch()).accepted == 0);
  CHECK(is_error(error_of([&] { (void)runtime.inlet("second"); }), ErrorCode::kUsage, "only one"));
  runtime.stop();
  CHECK(results == Rows{{3, 8, 1}, {1, 7, 9}, {2, 7, 10}, {4, 7, 12}});
  CHECK(inlet.push(6, 8.0, 1.0).closed);
  CHECK(balances(runtime.counters()));
}

TEST_CASE("every snapshot stores the rows that are in the pipe, and a restore runs them") {
  const Rows rows = random_rows(3000, 40);
  const Table table(rows);
  for (const std::size_t workers : {0, 2}) {
    const Scratch scratch;
    StateOptions state{.catalog = scratch.path("state.db"), .keep = 0};
    Rows results;
    std::size_t at_barrier = 0;
    std::vector<std::pair<std::uint64_t, std::size_t>> versions;
    state.on_barrier = [&](const Snapshot&) { at_barrier = results.size(); };
    state.on_commit = [&](const Snapshot& snapshot) {
      versions.emplace_back(snapshot.version, at_barrier);
    };
    {
      Runtime runtime(
          keyed_sum(), key_and_value(),
          {.workers = workers, .state = state, .pipe = pipe_for("key", "^7$", kAlwaysPaused)},
          [&](const Results& some) { append(results, some); });
      Inlet inlet = runtime.inlet();
      for (std::size_t first = 0; first < rows.size(); first += 1000) {
        inlet.push(table.batch().slice(first, 500));
        const auto taken = runtime.snapshot();
        inlet.push(table.batch().slice(first + 500, 500));
        taken.wait();
      }
      runtime.stop();
    }
    CHECK(results.size() < rows.size());
    REQUIRE(versions.size() == 4);
    for (const auto& [version, delivered] : versions) {
      Rows resumed = first(results, delivered);
      Runtime runtime(keyed_sum(), key_and_value(),
                      {.state = StateOptions{state.catalog, version},
                       .pipe = pipe_for("key", "", R"("Threshold": 9)", 5)},
                      [&](const Results& some) { append(resumed, some); });
      Inlet inlet = runtime.inlet();
      inlet.push(table.batch().slice(inlet.position().rows_since));
      runtime.flush();
      CHECK(difference(by_key(resumed), by_key(totals(rows))) == "");
    }
    const auto without_pipe = [&] {
      Runtime(keyed_sum(), key_and_value(), {.state = StateOptions{state.catalog}});
    };
    CHECK(is_error(error_of(without_pipe), ErrorCode::kUsage, "waiting in a pipe"));
  }
}

TEST_CASE("an error behind a pipe reaches a push that waits") {
  for (const std::size_t workers : {0, 2}) {
    Runtime runtime(keyed_sum(), key_and_value(),
                    {.workers = workers, .pipe = pipe_for("key", "", R"("Threshold": 2)", 4)},
                    [](const Results&) { throw Error(ErrorCode::kData, "the sink is full"); });
    const auto push = [&] { runtime.inlet().push(Table(random_rows(100, 5)).batch()); };
    CHECK(is_error(error_of(push), ErrorCode::kData, "the sink is full"));
    CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kData, "the sink is full"));
    CHECK(balances(runtime.counters()));
  }
}

TEST_CASE("a pipe is refused where it would change results") {
  const auto refused = [](const Program& program, RuntimeOptions options, const char* cause) {
    if (!options.pipe) options.pipe = pipe_for("key", "", R"("Priority": 1)");
    return is_error(error_of([&] { Runtime(program, key_and_value(), options); }),
                    ErrorCode::kUsage, cause);
  };
  CHECK(refused(keyed_sum(), {.order = Order::kStrict}, "order is checked per key"));
  CHECK(refused(keyed_sum(), {.lateness = 5}, "lateness"));
  CHECK(refused(keyed_sum(), {.pipe = pipe_for("key", "", R"("Duplicates": "drop")")},
                "ruleset 'some': Duplicates"));
  const Program expiring =
      ProgramBuilder()
          .prototype("each", value())
          .add("in", "Input", {{"portTypes", {"vector_number"}}})
          .then("per_key", "KeyedPipeline", {{"key", "key"}, {"prototype", "each"}, {"ttl", 9}})
          .build();
  CHECK(refused(expiring, {}, "ttl"));
}

}  // namespace
}  // namespace weir::test
