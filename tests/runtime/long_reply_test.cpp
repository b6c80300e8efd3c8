// Operators that make many rows of one.

#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>

#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

constexpr std::size_t kFewThousandRows = 5000;

ProgramBuilder resampled_per_key() {
  return keyed(value().then("grid", "ResamplerConstant", {{"interval", 1}}));
}

/// 300 rows of 5 keys, 100 ticks apart, but for one gap that is longer than any part.
Rows rows_far_apart() {
  Rows rows = random_rows(300, 5);
  for (Row& row : rows) row.time = 100 * row.time + (row.time < 150 ? 0 : 10'000);
  return rows;
}

Rows on_an_engine(const Program& program, const Rows& rows) {
  Engine engine(program, key_and_value());
  Rows results;
  append(results, engine.push(Table(rows).batch()));
  return results;
}

TEST_CASE("the many results of a batch reach the sink in short parts, and in order") {
  const Program program = resampled_per_key().build();
  const Rows rows = rows_far_apart();
  const Rows expected = on_an_engine(program, rows);
  REQUIRE(expected.size() > 150'000);

  for (const auto& [workers, ordered] :
       {std::pair<std::size_t, bool>{0, true}, {1, true}, {3, true}, {3, false}}) {
    CAPTURE(workers);
    Collector collector;
    const Sink keep = collector.sink();
    Runtime runtime(program, key_and_value(), {.workers = workers, .ordered = ordered},
                    [&](const Results& results) {
                      if (results.size() > kFewThousandRows) throw std::length_error("too many");
                      keep(results);
                    });
    runtime.inlet().push(Table(rows).batch());
    runtime.stop();
    CHECK((ordered ? difference(collector.rows(), expected)
                   : difference(by_key(collector.rows()), by_key(expected))) == "");
    CHECK(runtime.counters().processed == rows.size());
    CHECK(runtime.counters().results == expected.size());
  }
}

TEST_CASE("a worker hands over results before it has run the whole batch") {
  std::vector<std::uint64_t> rows_run;  // At each call of the sink.
  Runtime runtime(resampled_per_key().build(), key_and_value(), {.workers = 1},
                  [&](const Results&) { rows_run.push_back(runtime.counters().workers[0].rows); });
  runtime.inlet().push(Table({{0, 0, 1}, {100'000, 0, 2}}).batch());
  runtime.stop();
  CHECK(std::ranges::count(rows_run, 0U) >= 20);
}

TEST_CASE("a sink that throws amid a batch's results is not called again") {
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    int calls = 0;
    Runtime runtime(resampled_per_key().build(), key_and_value(), {.workers = workers},
                    [&](const Results&) {
                      if (++calls == 2) throw Error(ErrorCode::kSystem, "the disk is full");
                    });
    const auto push_and_stop = [&] {
      runtime.inlet().push(Table(rows_far_apart()).batch());
      runtime.stop();
    };
    CHECK(is_error(error_of(push_and_stop), ErrorCode::kSystem, "the disk is full"));
    CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kSystem, "the disk is full"));
    CHECK(calls == 2);
    CHECK(balances(runtime.counters()));
  }
}

TEST_CASE("an error amid a batch's many results keeps those of the rows before it") {
  const Program program = resampled_per_key().build({.messages_per_row = 9000});
  const Rows rows = rows_far_apart();
  const Rows expected = on_an_engine(program, first(rows, 150));
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    Collector collector;
    Runtime runtime(program, key_and_value(), {.workers = workers}, collector.sink());
    const auto push_and_stop = [&] {
      runtime.inlet().push(Table(rows).batch());
      runtime.stop();
    };
    CHECK(is_error(error_of(push_and_stop), ErrorCode::kLimit, "messages_per_row"));
    CHECK(difference(collector.rows(), expected) == "");
  }
}

}  // namespace
}  // namespace weir::test
