// What snapshots cost the stream and the disk, with `bands` on one worker.

#include <future>
#include <memory>

#include "perf/folder.hpp"
#include "perf/measure.hpp"
#include "perf/rows.hpp"
#include "weir/runtime.hpp"

namespace weir::perf {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMillionKeys = 1'000'000;
constexpr std::size_t kWindowRows = 20;

Runtime bands_runtime(std::optional<StateOptions> state) {
  return {
      load_workload("bands"), key_and_value(), {.state = std::move(state)}, [](const Results&) {}};
}

void fill_windows(Runtime& runtime, std::size_t keys) {
  Inlet inlet = runtime.inlet();
  warm_up(keys, [&](Slice rows) { inlet.push(rows.batch()); }, kWindowRows);
  runtime.flush();
}

void push_pass(Runtime& runtime, Rows& rows) {
  Inlet inlet = runtime.inlet();
  rows.for_each_slice([&](Slice slice) { inlet.push(slice.batch()); });
  runtime.flush();
  rows.move_on();
}

Sides pause_sides() {
  auto engine = std::make_shared<Engine>(load_workload("bands"), key_and_value());
  warm_up(kMillionKeys, [&](Slice rows) { engine->push(rows.batch()); }, kWindowRows);
  const auto while_busy = [] {
    const CatalogFolder folder;
    Runtime runtime = bands_runtime(StateOptions{folder.path("state")});
    fill_windows(runtime, kMillionKeys);
    Rows rows(kMillionKeys);
    const std::shared_future<Snapshot> snapshot = runtime.snapshot();
    push_pass(runtime, rows);
    require(snapshot.get().keys == kMillionKeys, "keys were lost");
    return std::chrono::duration<double, std::milli>(runtime.counters().snapshots.longest_pause)
        .count();
  };
  return {while_busy, [engine] {
            return nanoseconds_of([&] { require(!engine->collect().empty(), "no state"); }) / 1e6;
          }};
}

Sides changes_sides() {
  const CatalogFolder folder;
  Runtime runtime = bands_runtime(StateOptions{folder.path("state")});
  fill_windows(runtime, kMillionKeys);
  const double whole = static_cast<double>(runtime.snapshot().get().added_bytes) / 1e6;
  Inlet inlet = runtime.inlet();
  for (std::size_t key = 0; key < kMillionKeys; key += 100) inlet.push(1000, key, 100.0);
  const double changes = static_cast<double>(runtime.snapshot().get().added_bytes) / 1e6;
  return {[changes] { return changes; }, [whole] { return whole; }};
}

Pass steady_pass(std::chrono::nanoseconds every) {
  constexpr std::size_t kKeys = 10'000;
  return [every, rows = Rows(kKeys)]() mutable {
    const CatalogFolder folder;
    const StateOptions state{.catalog = folder.path("state"), .every = every};
    Runtime runtime = bands_runtime(every == 0s ? std::nullopt : std::optional(state));
    fill_windows(runtime, kKeys);
    double nanoseconds = 0;
    double passes = 0;
    for (; nanoseconds < 2.2e9; ++passes)
      nanoseconds += nanoseconds_of([&] { push_pass(runtime, rows); });
    require(every == 0s || runtime.counters().snapshots.committed >= 2, "too few snapshots");
    return nanoseconds / passes / static_cast<double>(rows.size());
  };
}

Sides restore_sides() {
  const auto folder = std::make_shared<CatalogFolder>();
  Runtime first = bands_runtime(StateOptions{folder->path("state")});
  fill_windows(first, kMillionKeys);
  first.stop();
  const auto restore = [folder] {
    std::optional<Runtime> runtime;
    const double took =
        nanoseconds_of([&] { runtime = bands_runtime(StateOptions{folder->path("state")}); });
    require(runtime->counters().keys == kMillionKeys, "keys were lost");
    return took / 1e6;
  };
  const auto fill = [] {
    Runtime runtime = bands_runtime(std::nullopt);
    return nanoseconds_of([&] { fill_windows(runtime, kMillionKeys); }) / 1e6;
  };
  return {restore, fill};
}

}  // namespace

void add_snapshot_measures() {
  add({"snapshot/pause/1000000",
       "ms of a worker's CPU",
       "Engine::collect()",
       {0.01},
       pause_sides,
       3});
  add({"snapshot/changes/1000000",
       "MB with 1% of keys touched",
       "all keys",
       {0.03},
       changes_sides,
       1});
  add({"snapshot/each-second/10000",
       "ns a row",
       "no catalog",
       {1 / 0.9},
       [] { return Sides{steady_pass(1s), steady_pass(0s)}; },
       3});
  add({"snapshot/restore/1000000", "ms", "filling the windows", {1}, restore_sides, 3});
}

}  // namespace weir::perf
