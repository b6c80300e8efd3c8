// What a run costs besides time a row: memory, pauses, and the processor while idle.

#include <algorithm>
#include <ctime>
#include <thread>

#include "perf/measure.hpp"
#include "perf/rows.hpp"
#include "support/pages.hpp"
#include "weir/runtime.hpp"

namespace weir::perf {
namespace {

double bytes_a_key(const std::string& workload) {
  constexpr std::size_t kKeys = 1'000'000;
  constexpr std::size_t kRowsToFillWindows = 32;
  Engine engine(load_workload(workload), key_and_value());
  warm_up(kKeys, [&](Slice rows) { engine.push(rows.batch()); }, kRowsToFillWindows);
  require(engine.counters().keys == kKeys, "keys were lost");
  return static_cast<double>(engine.counters().state_bytes) / kKeys;
}

double longest_push_ms() {
  constexpr std::size_t kKeys = 10'000'000;
  Engine engine(load_workload("sum"), key_and_value());
  double longest_ns = 0;
  const auto push = [&](Slice rows) {
    longest_ns = std::max(longest_ns, nanoseconds_of([&] { engine.push(rows.batch()); }));
  };
  warm_up(kKeys, push, 1);
  require(engine.counters().keys == kKeys, "keys were lost");
  return longest_ns / 1e6;
}

/// No push can be shorter than the page faults in it, and in a virtual machine some take long.
double longest_fault_ms() {
  constexpr std::size_t kBytes = 1 << 30;
  std::byte* pages = map_pages(kBytes);
  double longest_ns = 0;
  for (std::size_t at = 0; at < kBytes; at += kHugePageBytes) {
    volatile std::byte* page = pages + at;
    longest_ns = std::max(longest_ns, nanoseconds_of([&] { *page = std::byte{1}; }));
  }
  unmap_pages(pages, kBytes);
  return longest_ns / 1e6;
}

double idle_percent_of_a_core() {
  Runtime runtime(load_workload("sum"), key_and_value(), {.workers = 4}, [](const Results&) {});
  Inlet inlet = runtime.inlet();
  warm_up(1000, [&](Slice rows) { inlet.push(rows.batch()); });
  runtime.flush();

  const std::clock_t start = std::clock();
  const double wall_ns =
      nanoseconds_of([] { std::this_thread::sleep_for(std::chrono::seconds(1)); });
  const double busy_ns = 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  return 100 * busy_ns / wall_ns;
}

void add_alone(const char* name, const char* unit, Goal goal, int passes, const Pass& pass) {
  add({name, unit, "", goal, [=] { return Sides{pass}; }, passes});
}

}  // namespace

void add_footprint_measures() {
  add_alone("memory/sum/1000000", "bytes a key", {128, 80}, 1, [] { return bytes_a_key("sum"); });
  add_alone("memory/bands/1000000", "bytes a key", {512, 300}, 1,
            [] { return bytes_a_key("bands"); });
  add_alone("growth/sum/10000000", "ms, the longest push", {20, 1}, 5, longest_push_ms);
  add_alone("growth/bare-pages", "ms, the longest first touch of a page in 1 GiB", {}, 5,
            longest_fault_ms);
  add_alone("idle/four-workers", "% of a core", {1}, 1, idle_percent_of_a_core);
}

}  // namespace weir::perf
