// An error ends the run: the earlier rows' results are delivered, and every caller learns why.

#include <doctest/doctest.h>

#include <array>
#include <atomic>

#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

struct Failing {
  Program program;
  Rows rows;
  std::size_t row = 0;  ///< The one that ends the run.
  ErrorCode code;
  std::string_view cause;
  std::function<void(const NewKey&)> on_new_key;
  /// Workers share a limit, so one that is behind the others may meet it at an earlier row.
  bool is_shared = false;
};

/// The program must compute running totals.
void check_failure(const Failing& failing, std::size_t workers, bool polled) {
  const auto throws_cause = [&](const std::function<void()>& call) {
    return is_error(error_of(call), failing.code, failing.cause);
  };
  Rows seen;
  const Sink sink = [&](const Results& results) { append(seen, results); };
  Runtime runtime(failing.program, key_and_value(),
                  {.workers = workers, .on_new_key = failing.on_new_key}, polled ? Sink() : sink);
  Inlet inlet = runtime.inlet();
  CHECK(throws_cause([&] {
    inlet.push(Table(failing.rows).batch());
    runtime.flush();
  }));
  CHECK(throws_cause([&] { inlet.push(1'000'000, 1.0, 1.0); }));
  CHECK(throws_cause([&] { runtime.flush(); }));
  CHECK(throws_cause([&] { runtime.stop(); }));
  if (polled) CHECK(throws_cause([&] { drain(runtime, seen); }));

  const std::size_t done = runtime.counters().processed;
  CHECK((done == failing.row || (failing.is_shared && workers > 1 && done < failing.row)));
  CHECK(difference(seen, totals(first(failing.rows, done))) == "");
  CHECK(balances(runtime.counters()));
}

void check_everywhere(const Failing& failing) {
  for (const std::size_t workers : {0, 1, 2, 3, 8}) {
    for (const bool polled : {false, true}) {
      CAPTURE(failing.row);
      CAPTURE(workers);
      CAPTURE(polled);
      check_failure(failing, workers, polled);
    }
  }
}

/// The first row, the edges of a batch, and one far inside the stream.
constexpr std::array<std::size_t, 4> kFailingRows{0, 255, 256, 3001};
constexpr double kFreshKey = 1000;

Rows rows_with_fresh_key(std::size_t place) {
  Rows rows = random_rows(6000, 50);
  rows[place].key = kFreshKey;
  return rows;
}

TEST_CASE("a callback that throws ends the run at its key's row") {
  const auto refuse = [](const NewKey& key) {
    if (key.columns[0].number() == kFreshKey) throw Error(ErrorCode::kData, "unknown customer");
  };
  for (const std::size_t row : kFailingRows) {
    check_everywhere(
        {keyed_sum(), rows_with_fresh_key(row), row, ErrorCode::kData, "unknown customer", refuse});
  }
}

void check_time_below_zero(ProgramBuilder shifts_back_by_ten) {
  const Program program = keyed(shifts_back_by_ten.then("sum", "CumulativeSum")).build();
  for (const std::size_t row : kFailingRows) {
    Rows rows = rows_with_fresh_key(row);
    for (Row& each : rows) each.time += 10;
    rows[row].time = 9;
    check_everywhere({program, rows, row, ErrorCode::kData, "back"});
  }
}

TEST_CASE("a time shifted below zero ends the run at its row") {
  check_time_below_zero(value()
                            .then("back", "TimeShift", {{"shift", -10}})
                            .then("forth", "TimeShift", {{"shift", 10}})
                            .then("join", "Linear", {{"coefficients", {1, 0}}})
                            .connect("value", "join", "i2"));
}

TEST_CASE("a time shifted below zero ends the run even if nothing reads that time") {
  check_time_below_zero(value().then("back", "TimeShift", {{"shift", -10}}));
}

TEST_CASE("the limit on keys ends the run at the first key too many") {
  SUBCASE("long after the others") {
    check_everywhere({keyed_sum({.keys = 50}),
                      rows_with_fresh_key(3001),
                      3001,
                      ErrorCode::kLimit,
                      "keys",
                      {},
                      true});
  }
  SUBCASE("among other new keys") {
    Rows rows = random_rows(6000, 1);
    for (Row& row : rows) row.key = static_cast<double>(row.time);
    check_everywhere({keyed_sum({.keys = 1000}), rows, 1000, ErrorCode::kLimit, "keys", {}, true});
  }
}

TEST_CASE("without the merge, an error still leaves each key a prefix of its results") {
  const Rows rows = rows_with_fresh_key(3001);
  const auto refuse = [](const NewKey& key) {
    if (key.columns[0].number() == kFreshKey) throw Error(ErrorCode::kData, "unknown customer");
  };
  Collector collector;
  Runtime runtime(keyed_sum(), key_and_value(),
                  {.workers = 3, .ordered = false, .on_new_key = refuse}, collector.sink());
  error_of([&] { runtime.inlet().push(Table(rows).batch()); });
  CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kData, "unknown customer"));

  const Rows expected = totals(rows);
  std::size_t earlier = 0;
  for (const Row& row : collector.rows()) {
    REQUIRE(row == expected.at(row.time));
    if (row.time < 3001) ++earlier;
  }
  CHECK(earlier == 3001);
  CHECK(runtime.counters().processed == collector.rows().size());
  CHECK(balances(runtime.counters()));
}

struct DiskFull {};

bool throws_disk_full(const std::function<void()>& call) {
  try {
    call();
  } catch (const DiskFull&) {
    return true;
  }
  return false;
}

TEST_CASE("a sink that throws while the lanes are full releases every caller with the cause") {
  for (const bool ordered : {true, false}) {
    CAPTURE(ordered);
    std::atomic<bool> fail = false;
    std::atomic<int> calls = 0;
    const auto sink = [&](const Results&) {
      ++calls;
      fail.wait(false);
      throw DiskFull();
    };
    Runtime runtime(keyed_sum(), key_and_value(),
                    {.workers = 2, .ordered = ordered, .lane_batches = 4}, sink);

    std::atomic<int> told = 0;
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (std::size_t i = 0; i < 3; ++i) {
      callers.emplace_back([&, i] {
        const Table table(random_rows(20'000, 100, 100 * i));
        told += throws_disk_full([&] { runtime.inlet(std::to_string(i)).push(table.batch()); });
      });
    }
    wait_for([&] {
      std::size_t full_lanes = 0;
      for (const LaneCounters& lane : runtime.counters().lanes) full_lanes += lane.full != 0;
      return full_lanes >= 3 && calls != 0;
    });
    callers.emplace_back([&] { told += throws_disk_full([&] { runtime.flush(); }); });
    fail = true;
    fail.notify_all();
    callers.clear();

    CHECK(told == 4);
    CHECK(throws_disk_full([&] { runtime.stop(); }));
    CHECK(calls <= (ordered ? 1 : 2));
    CHECK(balances(runtime.counters()));
  }
}

TEST_CASE("with no workers, the sink's exception comes out of the push") {
  Runtime runtime(keyed_sum(), key_and_value(), {.workers = 0},
                  [](const Results&) { throw DiskFull(); });
  Inlet inlet = runtime.inlet();
  CHECK(throws_disk_full([&] { inlet.push(1, 1.0, 1.0); }));
  CHECK(throws_disk_full([&] { inlet.push(2, 1.0, 1.0); }));
  CHECK(throws_disk_full([&] { runtime.stop(); }));
  CHECK(balances(runtime.counters()));
}

}  // namespace
}  // namespace weir::test
