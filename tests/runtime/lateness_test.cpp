// A lateness puts rows in order, and a late row is skipped or ends the run.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <future>
#include <random>
#include <utility>

#include "tests/runtime/drivers.hpp"
#include "tests/scratch.hpp"

namespace weir::test {
namespace {

using Numbers = std::vector<std::uint64_t>;

Rows by_time(Rows rows) {
  std::ranges::stable_sort(rows, {}, &Row::time);
  return rows;
}

/// Several rows have each time, and none is more than `jitter` behind an earlier one.
Rows jittered(std::size_t count, Time jitter, unsigned seed) {
  std::minstd_rand random(seed);
  Rows rows = random_rows(count, 9, seed);
  for (Row& row : rows) row.time = row.time / 3 + static_cast<Time>(random() % (jitter + 1));
  return rows;
}

Rows pushed(Engine& engine, const Rows& rows) {
  Rows results;
  append(results, engine.push(Table(rows).batch()));
  return results;
}

Rows finished(Engine& engine) {
  Rows results;
  append(results, engine.finish());
  return results;
}

TEST_CASE("disorder within the lateness gives the results of the sorted rows") {
  for (const Time jitter : {0, 1, 20, 500}) {
    CAPTURE(jitter);
    const Rows rows = jittered(900, jitter, static_cast<unsigned>(jitter) + 1);
    CHECK(run_every_way(keyed_sum(), rows, {.lateness = jitter}) == Outcome{totals(by_time(rows))});
  }
}

TEST_CASE("a row waits until the clock is the lateness past it, and no longer") {
  Engine engine(keyed_sum(), key_and_value(), {.lateness = 5});
  CHECK(pushed(engine, {{10, 0, 1}, {13, 0, 4}, {12, 0, 2}, {14, 0, 8}}).empty());
  CHECK(engine.counters().waiting == 4);
  CHECK(pushed(engine, {{15, 0, 16}}) == Rows{{10, 0, 1}});

  const Results& late = engine.push(9, 0, 100);
  REQUIRE(late.skipped().size() == 1);
  CHECK(late.skipped()[0].row == 5);
  CHECK(pushed(engine, {{10, 0, 32}}) == Rows{{10, 0, 33}});

  Rows advanced;
  append(advanced, engine.advance(13));
  CHECK(advanced == Rows{{12, 0, 35}, {13, 0, 39}});
  CHECK(finished(engine) == Rows{{14, 0, 47}, {15, 0, 63}});
  CHECK(engine.counters().waiting == 0);
  CHECK(balances(engine.counters()));
}

TEST_CASE("rows later than the lateness keep their own numbers") {
  Rows rows = jittered(700, 10, 3);
  Rows kept = rows;
  for (const std::ptrdiff_t late : {601, 600, 256, 255}) {
    rows[late].time = 0;
    kept.erase(kept.begin() + late);
  }
  CHECK(run_every_way(keyed_sum(), rows, {.lateness = 10}) ==
        Outcome{totals(by_time(kept)), {255, 256, 600, 601}});

  // Under the strict order, a repeated time shows only when its row's turn comes.
  const Rows repeats{{5, 0, 1}, {3, 1, 2}, {5, 1, 4}, {4, 0, 8}, {6, 0, 16}};
  CHECK(run_every_way(keyed_sum(), repeats, {.order = Order::kStrict, .lateness = 9}).skipped ==
        Numbers{2});
}

TEST_CASE("waiting rows of several ports run in time order, and a quote before a trade") {
  const Program join = ProgramBuilder()
                           .add("in", "Input", {{"portTypes", {"vector_number", "vector_number"}}})
                           .then("both", "Latest")
                           .connect("in", "both", "i2", "o2")
                           .build();
  Schema schema{number("price")};
  schema.ports.push_back({number("bid")});
  Engine engine(join, schema, {.lateness = 2});
  Rows results;
  const auto push = [&](std::uint32_t port, Time time, double value) {
    append(results, engine.push(Port{port}, time, std::array{Value(value)}));
  };
  push(1, 12, 3);
  push(0, 10, 100);
  push(0, 12, 101);
  push(1, 10, 2);  // Just in time, and for the trade that came before it.
  push(1, 13, 4);
  append(results, engine.finish());
  CHECK(results == Rows{{10, 100, 2}, {12, 101, 3}});
}

TEST_CASE("a program that keeps no state keeps the input's order, whatever the lateness") {
  const Program copy = Program::parse(Formulas{.select = {"key", "value"}}.json());
  const Rows rows{{20, 0, 1}, {21, 0, 2}, {22, 0, 3}, {1, 0, 4}};
  CHECK(run_every_way(copy, rows, {.lateness = 5, .on_late = OnLate::kStop}) == Outcome{rows});
}

TEST_CASE("under OnLate::kStop the first late row ends the run") {
  Rows rows = random_rows(900, 5);
  rows[610].time = rows[620].time = 0;
  const Outcome expected{totals(first(rows, 610)), {}, ErrorCode::kLate, 610};
  SUBCASE("late for its key") {
    CHECK(run_every_way(keyed_sum(), rows, {.on_late = OnLate::kStop}) == expected);
  }
  SUBCASE("late for a key that can expire") {
    CHECK(run_every_way(expiring_sum(1000), rows, {.on_late = OnLate::kStop}) == expected);
  }
  SUBCASE("late for its port") {
    CHECK(run_every_way(keyed_sum(), rows, {.order = Order::kStrict, .on_late = OnLate::kStop}) ==
          expected);
  }
  SUBCASE("later than the lateness, while earlier rows wait") {
    CHECK(run_every_way(keyed_sum(), rows, {.lateness = 400, .on_late = OnLate::kStop}) ==
          expected);
  }
}

TEST_CASE("an error names its row, also one that waited") {
  const Rows rows{{3, 2, 1}, {1, 0, 1}, {2, 1, 1}};
  Engine engine(keyed_sum({.keys = 2}), key_and_value(), {.lateness = 9});
  pushed(engine, rows);
  CHECK(is_error(error_of([&] { engine.finish(); }), ErrorCode::kLimit, "'keys'"));
  CHECK(engine.counters().failed_row == 0);

  for (const bool ordered : {true, false}) {
    Runtime runtime(keyed_sum({.keys = 2}), key_and_value(),
                    {.workers = 2, .ordered = ordered, .lateness = 9}, [](const Results&) {});
    runtime.inlet().push(Table({rows[1], rows[0], rows[2]}).batch());
    CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kLimit, "'keys'"));
    CHECK(runtime.counters().failed_row == 1);
    CHECK(balances(runtime.counters()));
  }
}

TEST_CASE("waiting rows are bounded, at the same row for any batches") {
  const Rows rows = jittered(900, 500, 5);
  const Outcome outcome =
      run_every_way(keyed_sum({.waiting_bytes = 20'000}), rows, {.lateness = 500});
  CHECK(outcome.error == ErrorCode::kLimit);
  const std::size_t taken = outcome.failed_row.value_or(0);
  CHECK(taken > 100);
  CHECK(outcome.results == totals(by_time(first(rows, taken))));
  CHECK_FALSE(
      run_every_way(keyed_sum({.waiting_bytes = 20'000}), jittered(900, 5, 5), {.lateness = 5})
          .error);
}

TEST_CASE("stop() runs the rows that wait, unless a catalog keeps them") {
  const Rows rows = jittered(3000, 2000, 7);
  const Rows expected = totals(by_time(rows));
  for (const std::size_t workers : {0, 2}) {
    for (const bool polls : {false, true}) {
      Collector collector;
      Runtime runtime(keyed_sum(), key_and_value(),
                      {.workers = workers, .lane_batches = 4, .lateness = 9000},
                      polls ? Sink() : collector.sink());
      runtime.inlet().push(Table(rows).batch());
      runtime.flush();
      CHECK(runtime.counters().waiting == rows.size());
      runtime.stop();
      Rows results = collector.rows();
      if (polls) drain(runtime, results);
      CHECK(difference(results, expected) == "");
    }
  }

  const Scratch scratch;
  Collector collector;
  const auto run = [&](std::size_t workers, const Rows& part, bool last) {
    Runtime runtime(
        keyed_sum(), key_and_value(),
        {.workers = workers, .lateness = 2000, .state = StateOptions{scratch.path("state")}},
        collector.sink());
    Inlet inlet = runtime.inlet();
    inlet.push(Table(part).batch());
    if (last) inlet.finish();
    runtime.stop();
    CHECK(balances(runtime.counters()));
    return runtime.counters().waiting;
  };
  CHECK(run(2, first(rows, 1000), false) > 0);
  CHECK(run(0, {}, false) > 0);
  CHECK(run(3, {rows.begin() + 1000, rows.end()}, true) == 0);
  CHECK(difference(collector.rows(), expected) == "");
}

TEST_CASE("waiting rows are restored under another lateness, or none") {
  const Rows rows{{10, 0, 1}, {13, 0, 4}, {12, 0, 2}};
  Engine before(keyed_sum(), key_and_value(), {.lateness = 5});
  pushed(before, rows);
  for (const std::optional<Time> lateness : {std::optional<Time>(), {0}, {100}}) {
    Engine engine(keyed_sum(), key_and_value(), {.lateness = lateness});
    engine.restore(before.collect());
    Rows results;
    append(results, engine.push(14, 0, 8));
    append(results, engine.finish());
    CHECK(results == Rows{{10, 0, 1}, {12, 0, 3}, {13, 0, 7}, {14, 0, 15}});
    CHECK(balances(engine.counters()));
  }
}

TEST_CASE("waiting rows keep their text and missing values, and must fit the program") {
  const Schema schema{text("id"), number("x"), text("note"), number("y")};
  const auto selecting = [&](const char* column) {
    return Engine(
        Program::parse(Formulas{.key = {"id"}, .select = {"n = count()", "x", column}}.json()),
        schema, {.lateness = 5});
  };
  Engine before = selecting("note");
  before.push(2, std::string("a key that is long"), std::nullopt, std::string("and a long note"),
              1);
  const std::string state = before.collect();

  Engine engine = selecting("note");
  engine.restore(state);
  const Results& results = engine.finish();
  REQUIRE(results.size() == 1);
  CHECK(results[0].text(0) == "a key that is long");
  CHECK_FALSE(results[0].has(2));
  CHECK(results[0].text(3) == "and a long note");

  Engine other = selecting("y");
  CHECK(is_error(error_of([&] { other.restore(state); }), ErrorCode::kChanged,
                 "without the column y"));
  CHECK(other.restore(state, OnChange::kStartAfresh).size() == 1);
  CHECK(other.finish().size() == 1);
}

TEST_CASE("waiting rows go with their key's group") {
  const Rows rows = jittered(300, 50, 9);
  Engine whole(keyed_sum(), key_and_value(), {.lateness = 50});
  Rows results = pushed(whole, rows);
  const std::vector<std::string> groups = whole.collect(
      3, [](std::span<const Value> key) { return static_cast<std::size_t>(key[0].number()) % 3; });
  for (const auto& share :
       std::vector<std::vector<std::string_view>>{{groups[2], groups[0]}, {groups[1]}}) {
    Engine part(keyed_sum(), key_and_value(), {.lateness = 50});
    part.restore(share);
    CHECK(part.counters().waiting > 0);
    append(results, part.finish());
  }
  CHECK(difference(by_key(results), by_key(totals(by_time(rows)))) == "");
}

TEST_CASE("open bars are counted, also after a restore") {
  const Scratch scratch;
  const auto run = [&](std::size_t workers, const Rows& rows, std::optional<Time> advance) {
    Runtime runtime(keyed_bars(10), key_and_value(),
                    {.workers = workers, .state = StateOptions{scratch.path("state")}},
                    [](const Results&) {});
    Inlet inlet = runtime.inlet();
    inlet.push(Table(rows).batch());
    if (advance) inlet.advance(*advance);
    CHECK(is_error(error_of([&] { return runtime.open_bars(); }), ErrorCode::kUsage, "stopped"));
    runtime.stop();
    return runtime.open_bars();
  };
  CHECK(run(3, {{1, 0, 1}, {2, 1, 1}, {3, 2, 1}, {11, 2, 1}}, {}) == 3);
  CHECK(run(0, {}, {}) == 3);
  CHECK(run(2, {}, 10) == 1);

  Engine engine(ProgramBuilder()
                    .add("in", "Input", {{"portTypes", {"number"}}})
                    .then("bars", "Bars", {{"interval", 10}})
                    .build(),
                {});
  engine.push(1, 5);
  CHECK(engine.open_bars() == 1);
  engine.finish();
  CHECK(engine.open_bars() == 0);
}

TEST_CASE("without workers, try_push does not wait for on_barrier") {
  for (const bool polls : {false, true}) {
    CAPTURE(polls);
    const Scratch scratch;
    std::promise<void> entered;
    std::promise<void> leave;
    StateOptions state{scratch.path("state")};
    state.on_barrier = [&, once = true](const Snapshot&) mutable {
      if (!std::exchange(once, false)) return;
      entered.set_value();
      leave.get_future().wait();
    };
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = 0, .state = state},
                    polls ? Sink() : Sink([](const Results&) {}));
    Inlet inlet = runtime.inlet();
    const std::jthread poller([&](const std::stop_token& stop) {
      for (; polls && !stop.stop_requested(); std::this_thread::yield())
        static_cast<void>(runtime.poll());
    });
    const auto try_row = [&] { return inlet.try_push(Table({{1, 0, 1}}).batch()); };

    // Were on_barrier called by these pushes, or awaited by them, they would never return.
    const std::shared_future<Snapshot> snapshot = runtime.snapshot();
    wait_for([&, inside = entered.get_future()] {
      try_row();
      return inside.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    const Offer refused = try_row();
    CHECK(refused.accepted == 0);
    CHECK_FALSE(refused.closed);
    leave.set_value();
    snapshot.get();
    CHECK(try_row().accepted == 1);
    CHECK(balances(runtime.counters()));
  }
}

}  // namespace
}  // namespace weir::test
