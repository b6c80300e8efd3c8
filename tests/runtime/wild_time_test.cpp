// One wild time costs no other row, and expired keys do not count against the limit.

#include <doctest/doctest.h>

#include <algorithm>
#include <tuple>

#include "operators/stored/manifest.hpp"
#include "tests/runtime/drivers.hpp"

namespace weir::test {
namespace {

constexpr double kBroken = 99;
constexpr Time kWild = 1'000'000'000;

/// Puts `burst` rows of a key with a wrong clock before every 50th row, the first included.
Rows with_wild_rows(const Rows& rows, int burst) {
  Rows all;
  for (const Row& row : rows) {
    const int wild = row.time == 0 ? 1 : row.time % 50 == 0 ? burst : 0;
    all.insert(all.end(), wild, {kWild + row.time, kBroken, 1});
    all.push_back(row);
  }
  return all;
}

Rows of_broken_key(Rows rows, bool wanted) {
  std::erase_if(rows, [&](const Row& row) { return (row.key == kBroken) != wanted; });
  return rows;
}

TEST_CASE("wild times make no row late, expire no key, and are not lost") {
  const Rows rows = random_rows(400, 4);
  for (const int burst : {1, 5}) {
    CAPTURE(burst);
    const Rows all = with_wild_rows(rows, burst);
    for (const Outcome& outcome :
         {run_every_way(keyed_sum(), all, {.lateness = 5}), run_every_way(expiring_sum(100), all),
          run_every_way(expiring_sum(100), all, {.lateness = 5})}) {
      CHECK(difference(by_key(outcome.results), by_key(totals(all))) == "");
      CHECK(outcome.skipped.empty());
    }
  }
}

TEST_CASE("wild times close no other key's bar, nor give it their time at the end") {
  const Rows rows = random_rows(400, 4);
  for (const std::optional<Time> lateness : {std::optional<Time>(), {5}}) {
    const Rows expected = run_every_way(keyed_bars(30), rows, {.lateness = lateness}).results;
    const Rows results =
        run_every_way(keyed_bars(30), with_wild_rows(rows, 1), {.lateness = lateness}).results;
    CHECK(difference(of_broken_key(results, false), expected) == "");
    CHECK(expected.back().time == 420);
    CHECK(of_broken_key(results, true).size() == 8);
    CHECK(results.back() == Row{kWild + 380, kBroken, 1});
  }
}

TEST_CASE("the stored clock does not depend on the batches") {
  // Runs of one key of many lengths, some wild, and some rows out of order.
  Rows rows = random_rows(2000, 1);
  for (Row& row : rows) {
    row.key = static_cast<double>(row.time * row.time / 30'000 % 3);
    row.time += row.time % 333 < 2 ? kWild : row.time % 41 == 0 ? -7 : 0;
    if (row.time > kWild) row.key = kBroken;
  }
  const Table table(rows);
  const auto times_after = [&](std::size_t count, std::size_t batch) {
    Engine engine(keyed_bars(30), key_and_value());
    for (std::size_t at = 0; at < count; at += batch)
      engine.push(table.batch().slice(0, count).slice(at, batch));
    const std::string state = engine.collect();
    RecordReader in(state);
    const InputTimes times = Manifest::read(in).inlets.at(0).times;
    return std::tuple(times.last, times.highest, times.clock.now, times.clock.last_time,
                      times.clock.last_key, times.clock.run_rows, engine.counters().late);
  };
  for (std::size_t count = 120; count <= rows.size(); count += 120) {
    CAPTURE(count);
    CHECK(times_after(count, 40) == times_after(count, 1));
  }
}

TEST_CASE("a further row bears out a jump") {
  // Without a gap in its own times, key 0 expires only by the clock.
  const auto total_after = [](const Rows& jump) {
    Rows rows{{0, 0, 1}, {1, 1, 1}, {2, 0, 1}};
    rows.insert(rows.end(), jump.begin(), jump.end());
    rows.push_back({3, 0, 1});
    return run_every_way(expiring_sum(100), rows).results.back().value;
  };
  CHECK(total_after({{500, 1, 1}}) == 3);
  CHECK(total_after({{500, 1, 1}, {501, 2, 1}}) == 1);
  CHECK(total_after(Rows(16, {500, 1, 1})) == 3);
  CHECK(total_after(Rows(17, {500, 1, 1})) == 1);
}

TEST_CASE("a sparse stream moves the clock one row behind, and keeps its keys") {
  Engine engine(keyed_sum(), key_and_value(), {.lateness = 5});
  for (Time row = 0; row < 10; ++row) engine.push(1000 * row, 0, 1);
  CHECK(engine.counters().waiting == 2);

  const Rows rows{{0, 0, 1}, {100, 0, 1}, {110, 0, 1}, {169, 0, 1}, {230, 0, 1}};
  CHECK(run_every_way(expiring_sum(60), rows).results ==
        Rows{{0, 0, 1}, {100, 0, 1}, {110, 0, 2}, {169, 0, 3}, {230, 0, 1}});
}

/// A new key at each tick.
Rows passing_keys(std::size_t count) {
  Rows rows = random_rows(count, 1);
  for (Row& row : rows) row.key = static_cast<double>(1000 + row.time);
  return rows;
}

TEST_CASE("memory is reused after a wild time") {
  Engine engine(expiring_sum(10), key_and_value());
  engine.push(Table(with_wild_rows(passing_keys(20'000), 1)).batch());
  CHECK(engine.counters().keys < 1000);
}

TEST_CASE("expired keys do not count against the limit") {
  Rows rows = passing_keys(1000);
  for (Row& row : rows) row.time = 0;
  const Program program = expiring_sum(10, {.keys = 1000});

  Engine engine(program, key_and_value());
  engine.push(Table(rows).batch());
  engine.advance(11);
  CHECK(engine.push(11, 5, 1).size() == 1);

  Runtime runtime(program, key_and_value(), {.workers = 3}, [](const Results&) {});
  Inlet inlet = runtime.inlet();
  inlet.push(Table(rows).batch());
  inlet.advance(11);
  inlet.push(11, 5, 1);
  runtime.stop();
  CHECK(runtime.counters().results == 1001);
}

TEST_CASE("the limit on keys trips at one row, for any batches, workers and restores") {
  SUBCASE("keys that stay") {
    const Rows rows = passing_keys(900);
    CHECK(run_every_way(keyed_sum({.keys = 700}), rows) ==
          Outcome{totals(first(rows, 700)), {}, ErrorCode::kLimit, 700});
  }
  SUBCASE("keys that expire") {
    // 41 keys are live at each row, until a tick has two.
    Rows rows = passing_keys(400);
    CHECK(run_every_way(expiring_sum(40, {.keys = 41}), rows) == Outcome{totals(rows)});
    rows[333].time = 332;
    CHECK(run_every_way(expiring_sum(40, {.keys = 41}), rows) ==
          Outcome{totals(first(rows, 333)), {}, ErrorCode::kLimit, 333});
  }
  SUBCASE("keys within keys") {
    const Program nested =
        ProgramBuilder()
            .prototype("inner", value().then("sum", "CumulativeSum"))
            .prototype("outer", ProgramBuilder().add("by_value", "KeyedPipeline",
                                                     {{"key_index", 1}, {"prototype", "inner"}}))
            .add("in", "Input", {{"portTypes", {"vector_number"}}})
            .then("by_key", "KeyedPipeline", {{"key_index", 0}, {"prototype", "outer"}})
            .build({.keys = 601});
    CHECK(run_every_way(nested, passing_keys(500)).failed_row == 300);
  }
}

}  // namespace
}  // namespace weir::test
