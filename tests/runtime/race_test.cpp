// A lost wake-up shows here as a test that never ends.

#include <doctest/doctest.h>

#include <array>
#include <atomic>

#include "tests/effort.hpp"
#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

constexpr int kRounds = effort(10'000, 500);

TEST_CASE("start, push one row and stop, over and over") {
  const Program program = keyed_sum();
  for (int round = 0; round < kRounds; ++round) {
    const Row row{round, static_cast<double>(round), 1};
    Rows seen;
    const std::size_t workers = 1 + round % 2;
    Runtime runtime(program, key_and_value(), {.workers = workers, .lane_batches = 4},
                    [&](const Results& results) { append(seen, results); });
    runtime.inlet().push(row.time, row.key, row.value);
    runtime.stop();
    REQUIRE(seen == Rows{row});
  }
}

TEST_CASE("single-row round trips lose no wake-up") {
  constexpr Time kTrips = Time{100} * kRounds;
  double total = 0;
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 1, .idle = Idle::kPark},
                  [&](const Results& results) { total = results[0].number(1); });
  const auto parks = [&] { return runtime.counters().workers[0].parks; };
  Inlet inlet = runtime.inlet();
  for (Time trip = 0; trip < kTrips; ++trip) {
    // Now and then the next row is held back until the worker is on its way to sleep.
    const bool let_it_park = trip % 100 == 0;
    const std::uint64_t parks_before = let_it_park ? parks() : 0;
    inlet.push(trip, 7.0, 1.0);
    runtime.flush();
    REQUIRE(total == static_cast<double>(trip + 1));
    if (let_it_park) wait_for([&] { return parks() != parks_before; });
  }
  CHECK(parks() >= kTrips / 100);
}

TEST_CASE("eight workers on one core") {
  const Rows rows = random_rows(100'000, 1000);
  for (const Idle idle : {Idle::kPark, Idle::kSpin}) {
    // Workers that spin take turns only when the scheduler makes them.
    const Rows pushed = first(rows, idle == Idle::kPark ? rows.size() : 4000);
    Rows seen;
    Runtime runtime(
        keyed_sum(), key_and_value(),
        {.workers = 8, .idle = idle, .cpus = {allowed_cpus().front()}, .lane_batches = 8},
        [&](const Results& results) { append(seen, results); });
    runtime.inlet().push(Table(pushed).batch());
    runtime.stop();
    CHECK(difference(seen, totals(pushed)) == "");
  }
}

/// Pushes rows of value 1 until the Runtime closes, and returns how many were accepted.
std::size_t push_until_closed(Inlet inlet, bool may_wait) {
  Rows rows = random_rows(300, 20, 100 * inlet.index());
  for (Row& row : rows) row = {0, row.key, 1};
  const Table table(rows);
  for (std::size_t accepted = 0;; std::this_thread::yield()) {
    const Offer offer = may_wait ? inlet.push(table.batch()) : inlet.try_push(table.batch());
    accepted += offer.accepted;
    if (offer.closed) return accepted;
  }
}

TEST_CASE("stop, racing with pushes and another stop, delivers exactly what was accepted") {
  const Program program = keyed_sum();
  for (std::size_t round = 0; round < 120; ++round) {
    CAPTURE(round);
    const std::size_t workers = round % 3;
    const bool polled = round % 4 == 3;
    std::atomic<std::size_t> delivered = 0;
    const Sink count = [&](const Results& results) { delivered += results.size(); };
    Runtime runtime(program, key_and_value(),
                    {.workers = workers, .ordered = round % 4 != 1, .lane_batches = 4},
                    polled ? Sink() : count);

    std::atomic<std::size_t> accepted = 0;
    {
      std::array<std::jthread, 3> threads;
      threads[0] =
          std::jthread([&] { accepted += push_until_closed(runtime.inlet("waits"), true); });
      if (workers != 0) {
        threads[1] =
            std::jthread([&] { accepted += push_until_closed(runtime.inlet("tries"), false); });
      }
      wait_for([&] { return runtime.counters().offered >= 50 * round; });
      threads[2] = std::jthread([&] { runtime.stop(); });
      runtime.stop();
    }
    if (polled) {
      while (const Results* results = runtime.poll()) count(*results);
    }
    REQUIRE(delivered.load() == accepted.load());
    REQUIRE(runtime.counters().processed == accepted.load());
    REQUIRE(balances(runtime.counters()));
  }
}

}  // namespace
}  // namespace weir::test
