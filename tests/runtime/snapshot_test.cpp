// Barriers: where they fall, and that they complete.

#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <thread>

#include "tests/runtime/streams.hpp"
#include "tests/scratch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

Rows rows_from(const Rows& rows, std::size_t start) {
  return {rows.begin() + static_cast<std::ptrdiff_t>(start), rows.end()};
}

/// Pushes the rows from the inlet's position on, each push marked with the count so far.
void push_rest(Inlet& inlet, const Rows& rows, std::size_t at_once) {
  const Table table(rows);
  for (std::size_t done = inlet.position().mark; done < rows.size();) {
    const Batch batch = table.batch().slice(done, at_once);
    done += batch.size();
    inlet.push(batch, done);
  }
}

/// What a run that starts from `version` makes of the rest of each inlet's rows.
Rows resumed(const std::string& catalog, std::uint64_t version, std::size_t workers,
             const std::vector<std::pair<std::string, Rows>>& feeds) {
  Collector collector;
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.workers = workers, .state = StateOptions{catalog, version}}, collector.sink());
  for (const auto& [name, rows] : feeds) {
    Inlet inlet = runtime.inlet(name);
    push_rest(inlet, rows, 1000);
  }
  runtime.flush();
  return collector.rows();
}

TEST_CASE("every snapshot of a busy stream is the state at the barrier in its output") {
  const std::vector<std::pair<std::string, Rows>> feeds{{"a", random_rows(12'000, 3000)},
                                                        {"b", random_rows(12'000, 3000, 3000)}};
  Rows expected = totals(feeds[0].second);
  for (const Row& row : totals(feeds[1].second)) expected.push_back(row);
  expected = by_key(expected);

  for (const bool ordered : {true, false}) {
    const Scratch scratch;
    Rows output;
    std::size_t at_barrier = 0;
    std::vector<Snapshot> snapshots;
    const StateOptions state{
        .catalog = scratch.path("state"),
        .keep = 0,
        .on_barrier = [&](const Snapshot&) { at_barrier = output.size(); },
        .on_prepare = [&](const Snapshot&) { return std::to_string(at_barrier); },
        .on_commit = [&](const Snapshot& done) { snapshots.push_back(done); }};
    {
      Runtime runtime(keyed_sum(), key_and_value(),
                      {.workers = 3, .ordered = ordered, .lane_batches = 4, .state = state},
                      [&](const Results& results) { append(output, results); });
      const auto produce = [&](std::size_t feed) {
        Inlet inlet = runtime.inlet(feeds[feed].first);
        for (std::size_t part = 1; part <= 4; ++part) {
          const auto snapshot = runtime.snapshot();
          push_rest(inlet, first(feeds[feed].second, part * 3000), 37);
          snapshot.wait();
        }
      };
      std::thread other(produce, 1);
      produce(0);
      other.join();
      runtime.stop();
    }
    REQUIRE(snapshots.size() > 4);
    for (const Snapshot& snapshot : snapshots) {
      CAPTURE(snapshot.version);
      Rows whole = first(output, std::stoul(snapshot.attachment));
      for (const Row& row :
           resumed(state.catalog, snapshot.version, 1 + snapshot.version % 4, feeds)) {
        whole.push_back(row);
      }
      CHECK(difference(by_key(whole), expected) == "");
    }
  }
}

TEST_CASE("a key that changes while it waits to be copied is stored as it was at the barrier") {
  const Rows rows = random_rows(60'000, 20'000);
  for (const std::size_t workers : {0, 1}) {
    const Scratch scratch;
    std::atomic<bool> passed = false;
    const StateOptions state{.catalog = scratch.path("state"),
                             .on_barrier = [&](const Snapshot&) { passed = true; }};
    Snapshot snapshot;
    {
      Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers, .state = state},
                      [](const Results&) {});
      Inlet inlet = runtime.inlet();
      push_rest(inlet, first(rows, 40'000), 1000);
      const auto pending = runtime.snapshot();
      wait_for([&] { return passed.load(); });
      push_rest(inlet, rows, 1000);
      snapshot = pending.get();
    }
    REQUIRE(snapshot.inlets.at(0).position == Position{40'000, 0});
    CHECK(difference(resumed(state.catalog, snapshot.version, 2, {{"main", rows}}),
                     rows_from(totals(rows), 40'000)) == "");
  }
}

TEST_CASE("the keys of a KeyedPipeline after the merge are copied while rows go on") {
  ProgramBuilder series = keyed(value().then("sum", "CumulativeSum"));
  series.prototype("counted", value().then("count", "CountNumber"));
  const Program program =
      series.then("per_total", "KeyedPipeline", {{"key_index", 1}, {"prototype", "counted"}})
          .build();
  const Rows rows = random_rows(30'000, 10);
  Engine engine(program, key_and_value());
  Rows expected;
  append(expected, engine.push(Table(rows).batch()));

  for (const bool polled : {false, true}) {
    const Scratch scratch;
    const RuntimeOptions options{.workers = 2, .state = StateOptions{scratch.path("state")}};
    {
      Runtime runtime(program, key_and_value(), options, polled ? Sink() : [](const Results&) {});
      Inlet inlet = runtime.inlet();
      push_rest(inlet, first(rows, 20'000), 500);
      const auto snapshot = runtime.snapshot();
      push_rest(inlet, rows, 500);
      REQUIRE(snapshot.get().keys > 1000);
    }
    Runtime runtime(program, key_and_value(), options);
    Inlet inlet = runtime.inlet();
    const std::size_t start = inlet.position().mark;
    push_rest(inlet, rows, 500);
    runtime.stop();
    Rows seen;
    drain(runtime, seen);
    CHECK(difference(seen, rows_from(expected, start)) == "");
  }
}

TEST_CASE("a snapshot completes with one producer busy, one silent and one closed") {
  const Scratch scratch;
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.workers = 2, .lane_batches = 4, .state = StateOptions{scratch.path("state")}},
                  [](const Results&) { std::this_thread::sleep_for(50us); });
  Inlet silent = runtime.inlet("silent");
  silent.push(Table(random_rows(5, 1, 10)).batch(), 55);
  runtime.inlet("closed").push(Table(random_rows(7, 1, 20)).batch());
  std::atomic<bool> enough = false;
  std::thread busy([&] {
    Inlet inlet = runtime.inlet("busy");
    for (Time time = 0; !enough; ++time) inlet.push(time, 1.0, 1.0);
  });
  wait_for([&] { return times_full(runtime) > 0; });
  const Snapshot snapshot = runtime.snapshot().get();
  enough = true;
  busy.join();

  REQUIRE(snapshot.inlets.size() == 3);
  CHECK(snapshot.inlets[0].position.rows_since > 0);
  CHECK(snapshot.inlets[1].position == Position{0, 7});
  CHECK(snapshot.inlets[2].position == Position{55, 0});
  CHECK(snapshot.keys == 3);
}

TEST_CASE("a snapshot completes while the lanes are full and nobody polls") {
  const Scratch scratch;
  const Rows rows = random_rows(20'000, 100);
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.workers = 2, .lane_batches = 4, .state = StateOptions{scratch.path("state")}});
  Inlet inlet = runtime.inlet();
  const std::size_t accepted = inlet.try_push(Table(rows).batch(), 99).accepted;
  REQUIRE(accepted < rows.size());
  CHECK(runtime.snapshot().get().inlets.at(0).position == Position{0, accepted});
  Rows seen;
  drain(runtime, seen);
  CHECK(difference(seen, totals(first(rows, accepted))) == "");
}

TEST_CASE("poll() tells of the barrier between the results before it and those after") {
  const Rows rows = random_rows(9000, 100);
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    const Scratch scratch;
    Rows seen;
    std::vector<std::pair<std::size_t, std::size_t>> barriers;
    const auto note = [&](const Snapshot& cut) {
      barriers.emplace_back(seen.size(), cut.inlets.at(0).position.mark);
    };
    Runtime runtime(keyed_sum(), key_and_value(),
                    {.workers = workers,
                     .lane_batches = 4,
                     .state = StateOptions{.catalog = scratch.path("state"), .on_barrier = note}});
    Inlet inlet = runtime.inlet();
    push_rest(inlet, first(rows, 3000), 100);
    const auto middle = runtime.snapshot();
    push_rest(inlet, rows, 100);
    runtime.stop();
    CHECK(middle.wait_for(0s) == std::future_status::timeout);
    const auto last = runtime.snapshot();
    drain(runtime, seen);

    REQUIRE(last.wait_for(0s) == std::future_status::ready);
    CHECK(last.get().is_final);
    CHECK(difference(seen, totals(rows)) == "");
    CHECK(barriers.back().first == rows.size());
    for (const auto& [results, position] : barriers) CHECK(results == position);
  }
}

TEST_CASE("a final snapshot that fails after stop() has returned is thrown by poll()") {
  const Scratch scratch;
  const StateOptions state{.catalog = scratch.path("state"),
                           .on_barrier = [](const Snapshot&) {},
                           .on_prepare = [](const Snapshot&) -> std::string {
                             throw Error(ErrorCode::kSystem, "the disk is full");
                           }};
  Runtime runtime(keyed_sum(), key_and_value(), {.state = state});
  runtime.inlet().push(1, 2.0, 3.0);
  runtime.stop();
  Rows seen;
  CHECK(is_error(error_of([&] { drain(runtime, seen); }), ErrorCode::kSystem, "the disk is full"));
  CHECK(seen == Rows{{1, 2, 3}});
}

TEST_CASE("requests that outrun the disk share one snapshot") {
  const Scratch scratch;
  std::promise<void> disk;
  std::atomic<int> prepared = 0;
  const auto slow = [&, ready = disk.get_future().share()](const Snapshot&) {
    ++prepared;
    ready.wait();
    return "";
  };
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.state = StateOptions{.catalog = scratch.path("state"), .on_prepare = slow}},
                  [](const Results&) {});
  Inlet inlet = runtime.inlet();
  runtime.snapshot();
  wait_for([&] { return prepared == 1; });
  std::vector<std::shared_future<Snapshot>> requests;
  for (Time time = 0; time < 100; ++time) {
    inlet.push(time, 1.0, 1.0);
    requests.push_back(runtime.snapshot());
  }
  runtime.flush();  // The stream does not wait for the disk.
  disk.set_value();
  for (const auto& request : requests) CHECK(request.get().inlets.at(0).position.rows_since == 100);
  CHECK(prepared == 2);
}

TEST_CASE("periodic snapshots come by themselves, and add no version while nothing changes") {
  const Scratch scratch;
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.state = StateOptions{.catalog = scratch.path("state"), .every = 1ms}},
                  [](const Results&) {});
  runtime.inlet().push(1, 1.0, 1.0);
  const std::uint64_t version = runtime.snapshot().get().version;
  const std::uint64_t before = runtime.counters().snapshots.committed;
  wait_for([&] { return runtime.counters().snapshots.committed > before + 3; });
  CHECK(find_snapshot(scratch.path("state"))->version == version);
}

TEST_CASE("after an error no snapshot is taken") {
  const auto refuse = [](const NewKey& key) {
    if (key.columns[0].number() == 2) throw Error(ErrorCode::kData, "unknown customer");
  };
  for (const std::size_t workers : {0, 2}) {
    for (const bool ordered : {true, false}) {
      const Scratch scratch;
      Runtime runtime(keyed_sum(), key_and_value(),
                      {.workers = workers,
                       .ordered = ordered,
                       .on_new_key = refuse,
                       .state = StateOptions{scratch.path("state")}},
                      [](const Results&) {});
      Inlet inlet = runtime.inlet();
      inlet.push(1, 1.0, 1.0);
      runtime.snapshot().get();
      error_of([&] { inlet.push(2, 2.0, 1.0); });
      CHECK(is_error(error_of([&] { runtime.snapshot().get(); }), ErrorCode::kData, "customer"));
      CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kData, "customer"));
      CHECK(find_snapshot(scratch.path("state"))->inlets.at(0).position.rows_since == 1);
    }
  }
}

TEST_CASE("a Runtime may be destroyed at any point of a snapshot") {
  const Scratch scratch;
  const Rows rows = random_rows(3000, 1000);
  for (std::size_t round = 0; round < 30; ++round) {
    std::shared_future<Snapshot> pending;
    {
      const StateOptions state{.catalog = scratch.path("state"),
                               .on_barrier = [](const Snapshot&) {}};
      Runtime runtime(
          keyed_sum(), key_and_value(), {.workers = round % 3, .state = state},
          round % 2 == 0 ? Sink() : [](const Results&) {});
      Inlet inlet = runtime.inlet();
      push_rest(inlet, first(rows, 100 * round), 10);
      pending = runtime.snapshot();
      std::this_thread::sleep_for(round * 30us);
    }
    CHECK(pending.wait_for(0s) == std::future_status::ready);
  }
}

}  // namespace
}  // namespace weir::test
