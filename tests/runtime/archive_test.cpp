// What snapshots leave in a catalog.

#include <doctest/doctest.h>

#include <filesystem>
#include <random>

#include "runtime/snapshot/stored_snapshot.hpp"
#include "tests/runtime/streams.hpp"
#include "tests/scratch.hpp"
#include "weir/stored_state.hpp"

namespace weir::test {
namespace {

/// One run, to its final snapshot.
Rows run_with_state(const Program& program, const StateOptions& state, const Rows& rows,
                    std::size_t workers = 2) {
  Collector collector;
  Runtime runtime(program, key_and_value(), {.workers = workers, .state = state}, collector.sink());
  runtime.inlet().push(Table(rows).batch());
  runtime.stop();
  return collector.rows();
}

Rows one_for_each_key(std::size_t keys, Time time) {
  Rows rows;
  for (std::size_t key = 0; key < keys; ++key) rows.push_back({time, static_cast<double>(key), 1});
  return rows;
}

Program expiring_sum(Time ttl) {
  ProgramBuilder program;
  program.prototype("each", value().then("sum", "CumulativeSum"));
  program.add("in", "Input", {{"portTypes", std::vector<std::string>{"vector_number"}}});
  return program
      .then("per_key", "KeyedPipeline", {{"key_index", 0}, {"prototype", "each"}, {"ttl", ttl}})
      .build();
}

TEST_CASE("a snapshot holds only the keys that changed, from one run to the next too") {
  const Scratch scratch;
  const StateOptions state{scratch.path("state")};
  run_with_state(keyed_sum(), state, one_for_each_key(10'000, 1));
  const Snapshot whole = *find_snapshot(state.catalog);
  run_with_state(keyed_sum(), state, one_for_each_key(100, 2), 3);
  const Snapshot changes = *find_snapshot(state.catalog);
  CHECK(changes.keys == 10'000);
  CHECK(changes.added_bytes * 50 < whole.added_bytes);

  const Rows next = run_with_state(keyed_sum(), state, {{3, 99, 1}, {3, 100, 1}}, 0);
  CHECK(difference(next, {{3, 99, 3}, {3, 100, 2}}) == "");
}

TEST_CASE("many snapshots of keys that change and expire stay small, and restore exactly") {
  const Scratch scratch;
  const Program program = expiring_sum(1500);
  const StateOptions state{.catalog = scratch.path("state"), .keep = 2};
  // Each key is busy for a while, and then seldom comes.
  Rows rows = random_rows(9000, 1);
  std::mt19937 random(7);
  for (Row& row : rows)
    row.key = static_cast<double>(random() % 8 == 0 ? random() % 9000 : row.time + random() % 4);

  Rows seen;
  const Table table(rows);
  for (std::size_t done = 0; done < rows.size();) {
    Runtime runtime(program, key_and_value(), {.workers = done / 7 % 4, .state = state},
                    [&](const Results& results) { append(seen, results); });
    Inlet inlet = runtime.inlet();
    for (int snapshots = 0; snapshots < 25; ++snapshots) {
      done +=
          inlet.push(table.batch().slice(done, snapshots == 0 ? 1500 : 1 + random() % 40)).accepted;
      const Snapshot snapshot = runtime.snapshot().get();
      CHECK(snapshot.bytes < 2000 + std::max<std::size_t>(snapshot.keys, 2000) * 2 * 80);
    }
    CHECK(StoredSnapshot::find(state.catalog, {})->manifest.chunks.size() <= 16 * 6);
    CHECK(Catalog(state.catalog).versions().size() == 2);
  }
  Engine engine(program, key_and_value());
  Rows expected;
  append(expected, engine.push(table.batch()));
  CHECK(difference(seen, expected) == "");
}

TEST_CASE("a key that has expired leaves the snapshot") {
  const Scratch scratch;
  const StateOptions state{scratch.path("state")};
  run_with_state(expiring_sum(10), state, one_for_each_key(1000, 1), 1);
  CHECK(StoredState::find(Catalog(state.catalog))->describe(std::vector<std::string>{"5"}) ==
        Containing{"value: 1\n"});
  Rows later;
  for (Time time = 100; time < 20'000; ++time)
    later.push_back({time, static_cast<double>(time + 1000), 1});
  run_with_state(expiring_sum(10), state, later, 1);
  CHECK(StoredState::find(Catalog(state.catalog))->describe(std::vector<std::string>{"5"}) == "");
}

TEST_CASE("a failed commit is reported, and the next is whole") {
  const Scratch scratch;
  int reports = 0;
  // A commit fails once another writer has taken away the keys that it builds on.
  std::string chunk;
  std::optional<std::string> records;
  const auto set_keys_aside = [&](bool aside) {
    Catalog catalog(scratch.path("state"));
    if (aside) chunk = catalog.latest().partitions(kKeysLayer).at(0).name;
    if (aside) records = catalog.latest().get(kKeysLayer, chunk);
    Commit commit = catalog.begin(catalog.latest());
    aside ? commit.erase(kKeysLayer, chunk) : commit.put(kKeysLayer, chunk, *records);
    commit.finish();
  };
  const StateOptions state{.catalog = scratch.path("state"),
                           .on_failure = [&](const std::exception_ptr&) { ++reports; }};
  {
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = 2, .state = state},
                    [](const Results&) {});
    Inlet inlet = runtime.inlet();
    inlet.push(Table(one_for_each_key(100, 1)).batch());
    runtime.snapshot().get();
    set_keys_aside(true);
    for (const std::size_t keys : {30, 20}) {
      inlet.push(Table(one_for_each_key(keys, 1)).batch());
      // Held while the error is read: ThreadSanitizer sees a future's count of references, but not
      // an exception's.
      const auto failed = runtime.snapshot();
      CHECK(is_error(error_of([&] { failed.get(); }), ErrorCode::kConflict, "no longer in it"));
    }
    set_keys_aside(false);
    inlet.push(Table(one_for_each_key(10, 1)).batch());
    runtime.stop();
    CHECK(reports == 2);
    CHECK(runtime.counters().snapshots.failed == 2);
  }
  const Rows next =
      run_with_state(keyed_sum(), state, {{2, 5, 0}, {2, 15, 0}, {2, 25, 0}, {2, 35, 0}});
  CHECK(difference(next, {{2, 5, 4}, {2, 15, 3}, {2, 25, 2}, {2, 35, 1}}) == "");
}

TEST_CASE("no snapshot follows one whose output could not be made durable") {
  const Scratch scratch;
  int syncs = 0;
  const StateOptions state{.catalog = scratch.path("state"), .on_prepare = [&](const Snapshot&) {
                             // As fsync() does, it reports the loss just once.
                             return ++syncs == 2 ? throw Error(ErrorCode::kSystem, "EIO") : "";
                           }};
  {
    Runtime runtime(keyed_sum(), key_and_value(), {.state = state}, [](const Results&) {});
    Inlet inlet = runtime.inlet();
    inlet.push(1, 1.0, 1.0);
    runtime.snapshot().get();
    inlet.push(2, 1.0, 1.0);
    runtime.snapshot().wait();
    runtime.snapshot().wait();
    CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kSystem, "EIO"));
  }
  CHECK(find_snapshot(state.catalog)->inlets.at(0).position.rows_since == 1);
}

TEST_CASE("a snapshot has an age only while rows are at risk") {
  const Scratch scratch;
  Runtime runtime(keyed_sum(), key_and_value(), {.state = StateOptions{scratch.path("state")}},
                  [](const Results&) {});
  Inlet inlet = runtime.inlet();
  for (Time time = 0; time < 2; ++time) {
    const auto before = std::chrono::steady_clock::now();
    CHECK(runtime.counters().snapshots.age.count() == 0);
    inlet.push(time, 1.0, 1.0);
    const std::chrono::nanoseconds age = runtime.counters().snapshots.age;
    CHECK(age.count() > 0);
    CHECK(age <= std::chrono::steady_clock::now() - before);
    runtime.snapshot().get();
  }
}

TEST_CASE("damage that hides a snapshot is not taken for its absence") {
  const Scratch scratch;
  run_with_state(keyed_sum(), {scratch.path("state")}, one_for_each_key(50, 1));
  const std::string intact = scratch.read("state");
  constexpr std::size_t kPageBytes = 16384;
  int refusals = 0;
  for (std::size_t page = kPageBytes; page < intact.size(); page += kPageBytes) {
    std::string bytes = intact;
    bytes[page + 4] = 0;  // The page's count of rows.
    const std::string path = scratch.write("damaged", bytes);
    for (const auto version : {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(0)}) {
      CAPTURE(page);
      try {
        CHECK(find_snapshot(path, version).has_value());
      } catch (const Error& error) {
        CHECK(error.code() == ErrorCode::kDamaged);
        ++refusals;
      }
    }
  }
  CHECK(refusals >= 4);
}

TEST_CASE("a run can start from an earlier version, and the next starts from that run") {
  const Scratch scratch;
  const StateOptions state{.catalog = scratch.path("state"), .keep = 1};
  for (Time day = 1; day <= 3; ++day) run_with_state(keyed_sum(), state, one_for_each_key(50, day));
  CHECK(run_with_state(keyed_sum(), {state.catalog, 0}, {{2, 7, 10}}).at(0).value == 11);
  CHECK(difference(run_with_state(keyed_sum(), state, {{3, 7, 1}, {3, 8, 1}}),
                   {{3, 7, 12}, {3, 8, 2}}) == "");
  CHECK(Catalog(state.catalog).versions().size() == 5);
  CHECK(is_error(error_of([&] { run_with_state(keyed_sum(), {state.catalog, 9}, {}); }),
                 ErrorCode::kUsage, "9"));
}

TEST_CASE("only the last keep_runs final versions stay, and the file stops growing") {
  const Scratch scratch;
  const StateOptions state{.catalog = scratch.path("state"), .keep_runs = 2};
  std::uintmax_t early_bytes = 0;
  for (Time day = 1; day <= 12; ++day) {
    run_with_state(keyed_sum(), state, one_for_each_key(3000, day));
    if (day == 4) early_bytes = std::filesystem::file_size(state.catalog);
  }
  CHECK(std::filesystem::file_size(state.catalog) < early_bytes * 5 / 4);
  const std::vector<VersionInfo> versions = Catalog(state.catalog).versions();
  REQUIRE(versions.size() == 2);
  CHECK(versions[0].number == 10);
  CHECK(run_with_state(keyed_sum(), {state.catalog, 10}, {{13, 7, 1}}).at(0).value == 12);
}

TEST_CASE("a second run on a catalog is refused until the first has stopped") {
  const Scratch scratch;
  const StateOptions state{scratch.path("state")};
  Runtime runtime(keyed_sum(), key_and_value(), {.state = state});
  CHECK(is_error(error_of([&] { run_with_state(keyed_sum(), state, {}); }), ErrorCode::kConflict,
                 "another run"));
  runtime.stop();
  CHECK(run_with_state(keyed_sum(), state, {{1, 1, 1}}).size() == 1);
}

TEST_CASE("an inlet that a run does not open keeps its position") {
  const Scratch scratch;
  const StateOptions state{scratch.path("state")};
  for (const char* name : {"a", "b"}) {
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = 0, .state = state});
    runtime.inlet(name).push(Table({{1, 1, 1}}).batch(), name[0]);
    runtime.stop();
  }
  Runtime runtime(keyed_sum(), key_and_value(), {.state = state});
  CHECK(runtime.inlet("b").position().mark == 'b');
  CHECK(runtime.inlet("a").position().mark == 'a');
  CHECK(runtime.inlet("c").position() == Position{});
}

TEST_CASE("a changed program is refused, or starts what changed afresh and stores all keys anew") {
  const Scratch scratch;
  StateOptions state{scratch.path("state")};
  run_with_state(keyed_sum(), state, one_for_each_key(3, 1));
  const Program longer =
      keyed(value().then("sum", "CumulativeSum").then("again", "CumulativeSum")).build();
  CHECK(is_error(error_of([&] { run_with_state(longer, state, {}); }), ErrorCode::kChanged,
                 "'per_key/again' is new"));
  state.on_change = OnChange::kStartAfresh;
  CHECK(run_with_state(longer, state, {{2, 0, 1}}).at(0).value == 2);
  state.on_change = OnChange::kRefuse;
  CHECK(difference(run_with_state(longer, state, {{3, 0, 1}, {3, 1, 1}}), {{3, 0, 5}, {3, 1, 2}}) ==
        "");
}

TEST_CASE("a snapshot whose partitions were altered is refused with the cause") {
  const auto refusal = [](const std::function<void(Commit&, const std::string&)>& alter) {
    const Scratch scratch;
    const StateOptions state{scratch.path("state")};
    run_with_state(keyed_sum(), state, one_for_each_key(50, 1));
    Catalog catalog(state.catalog);
    const std::string chunk = catalog.latest().partitions(kKeysLayer).at(0).name;
    Commit commit = catalog.begin(catalog.latest());
    alter(commit, chunk);
    commit.finish();
    return error_of([&] { run_with_state(keyed_sum(), state, {}); });
  };
  using enum ErrorCode;
  CHECK(is_error(refusal([](Commit& c, auto& chunk) { c.erase(kKeysLayer, chunk); }), kDamaged,
                 "is missing"));
  CHECK(is_error(refusal([](Commit& c, auto& chunk) { c.put(kKeysLayer, chunk, "x"); }), kDamaged,
                 "checksum"));
  CHECK(is_error(refusal([](Commit& c, auto&) { c.erase(kManifestLayer, kManifestPartition); }),
                 kDamaged, "no manifest"));
  CHECK(is_error(
      refusal([](Commit& c, auto&) { c.put(kManifestLayer, kManifestPartition, "weirsnap\3"); }),
      kDamaged, "format 3"));
}

}  // namespace
}  // namespace weir::test
