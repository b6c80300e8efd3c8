// Backpressure, flush, poll and the descriptor.

#include <doctest/doctest.h>
#include <poll.h>

#include <atomic>

#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

constexpr std::size_t kLaneBatches = 4;
constexpr std::size_t kRowsInALane = kLaneBatches * 256;

bool readable(int descriptor, int timeout_ms) {
  pollfd wanted{.fd = descriptor, .events = POLLIN};
  return ::poll(&wanted, 1, timeout_ms) == 1 && wanted.revents == POLLIN;
}

/// A Runtime whose sink takes nothing until open() is called.
struct Dam {
  void open() {
    is_open = true;
    is_open.notify_all();
  }
  ~Dam() { open(); }

  std::atomic<bool> is_open = false;
  Rows seen;
  Runtime runtime{keyed_sum(),
                  key_and_value(),
                  {.workers = 2, .lane_batches = kLaneBatches},
                  [this](const Results& results) {
                    is_open.wait(false);
                    append(seen, results);
                  }};
};

TEST_CASE("try_push takes what there is room for and leaves the rest") {
  const Rows rows = random_rows(20'000, 100);
  const Table table(rows);
  Dam dam;
  Inlet inlet = dam.runtime.inlet();

  const Offer offer = inlet.try_push(table.batch());
  CHECK(offer.accepted > 0);
  CHECK(offer.accepted <= 2 * kRowsInALane);
  CHECK_FALSE(offer.closed);
  Batch rest = table.batch().slice(offer.accepted);
  CHECK(inlet.try_push(rest).accepted == 0);
  CHECK(inlet.try_push(Port{}, 0, std::array<Value, 2>{1.0, 1.0}).accepted == 0);
  CHECK(times_full(dam.runtime) == 3);
  CHECK(dam.runtime.counters().refused == 2 * rest.size() + 1);
  CHECK(dam.runtime.counters().lanes.at(0).depth == kLaneBatches);

  dam.open();
  wait_for([&] { return (rest = rest.slice(inlet.try_push(rest).accepted)).size() == 0; });
  dam.runtime.stop();
  CHECK(difference(dam.seen, totals(rows)) == "");
  CHECK(balances(dam.runtime.counters()));
}

TEST_CASE("push waits for room") {
  const Rows rows = random_rows(20'000, 100);
  Dam dam;
  std::atomic<std::size_t> accepted = 0;
  std::jthread producer([&] { accepted = dam.runtime.inlet().push(Table(rows).batch()).accepted; });
  wait_for([&] { return times_full(dam.runtime) != 0; });
  CHECK(accepted == 0);

  dam.open();
  producer.join();
  dam.runtime.flush();
  CHECK(accepted == rows.size());
  CHECK(difference(dam.seen, totals(rows)) == "");
}

TEST_CASE("stop releases a push that waits, and processes what it had accepted") {
  const Rows rows = random_rows(20'000, 100);
  Dam dam;
  Offer offer;
  std::jthread producer([&] {
    offer = dam.runtime.inlet().push(Table(rows).batch());
    dam.open();
  });
  wait_for([&] { return times_full(dam.runtime) != 0; });
  dam.runtime.stop();
  producer.join();

  CHECK(offer.closed);
  CHECK(offer.accepted < rows.size());
  CHECK(difference(dam.seen, totals(first(rows, offer.accepted))) == "");
  CHECK(balances(dam.runtime.counters()));
}

TEST_CASE("flush returns once every earlier row is out") {
  const Rows rows = random_rows(30'000, 100);
  const Table table(rows);
  for (const std::size_t workers : {0, 1, 3}) {
    for (const bool polled : {false, true}) {
      CAPTURE(workers);
      CAPTURE(polled);
      Rows seen;
      const Sink sink = [&](const Results& results) { append(seen, results); };
      Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers}, polled ? Sink() : sink);
      runtime.flush();
      Inlet inlet = runtime.inlet();
      for (std::size_t pushed = 0, size = 0; pushed < rows.size(); size += 13) {
        pushed += inlet.push(table.batch().slice(pushed, size)).accepted;
        runtime.flush();
        if (polled) drain(runtime, seen);
        REQUIRE(seen.size() == pushed);
      }
      CHECK(difference(seen, totals(rows)) == "");
    }
  }
}

TEST_CASE("one thread may push far more than the lanes hold, and only then poll") {
  const Rows rows = random_rows(50 * kRowsInALane, 100);
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    Runtime runtime(keyed_sum(), key_and_value(),
                    {.workers = workers, .lane_batches = kLaneBatches});
    CHECK(runtime.inlet().push(Table(rows).batch()).accepted == rows.size());
    runtime.stop();
    Rows seen;
    drain(runtime, seen);
    CHECK(difference(seen, totals(rows)) == "");
  }
}

TEST_CASE("results that nobody polls are bounded by backlog_bytes") {
  const Rows rows = random_rows(100'000, 100);
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    Runtime runtime(keyed_sum({.backlog_bytes = 100'000}), key_and_value(),
                    {.workers = workers, .lane_batches = kLaneBatches});
    const auto push = [&] { runtime.inlet().push(Table(rows).batch()); };
    CHECK(is_error(error_of(push), ErrorCode::kLimit, "backlog_bytes"));
    CHECK(is_error(error_of([&] { runtime.stop(); }), ErrorCode::kLimit, "backlog_bytes"));

    Rows seen;
    CHECK(is_error(error_of([&] { drain(runtime, seen); }), ErrorCode::kLimit, "backlog_bytes"));
    CHECK(seen.size() > 1000);
    CHECK(seen.size() < 20'000);
    CHECK(difference(seen, totals(first(rows, runtime.counters().processed))) == "");
    CHECK(balances(runtime.counters()));
  }
}

TEST_CASE("the descriptor is readable when there are results, and not once they are taken") {
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    Runtime runtime(keyed_sum(), key_and_value(), {.workers = workers});
    const int descriptor = runtime.descriptor();
    CHECK(runtime.descriptor() == descriptor);
    CHECK(runtime.poll() == nullptr);
    CHECK_FALSE(readable(descriptor, 0));

    Inlet inlet = runtime.inlet();
    const Rows rows = random_rows(2000, 10);
    Rows seen;
    for (const Row& row : rows) {
      inlet.push(row.time, row.key, row.value);
      while (seen.empty() || seen.back().time != row.time) {
        REQUIRE(readable(descriptor, -1));
        drain(runtime, seen);
      }
    }
    CHECK(difference(seen, totals(rows)) == "");
    runtime.stop();
    CHECK(runtime.poll() == nullptr);
    CHECK_FALSE(readable(descriptor, 0));
  }
}

TEST_CASE("an event loop keeps up with a producer on another thread") {
  const Rows rows = random_rows(100'000, 100);
  for (const std::size_t workers : {0, 1, 3}) {
    CAPTURE(workers);
    Runtime runtime(keyed_sum(), key_and_value(),
                    {.workers = workers, .lane_batches = kLaneBatches});
    const std::jthread producer([&] { runtime.inlet().push(Table(rows).batch()); });
    Rows seen;
    while (seen.size() < rows.size()) {
      REQUIRE(readable(runtime.descriptor(), -1));
      drain(runtime, seen);
    }
    CHECK(difference(seen, totals(rows)) == "");
  }
}

TEST_CASE("the descriptor tells of an error") {
  const auto refuse = [](const NewKey&) { throw Error(ErrorCode::kData, "no new keys"); };
  Runtime runtime(keyed_sum(), key_and_value(), {.on_new_key = refuse});
  const int descriptor = runtime.descriptor();
  CHECK(runtime.poll() == nullptr);
  runtime.inlet().push(1, 1.0, 1.0);
  const auto loop = [&] {
    for (Rows seen; readable(descriptor, -1);) drain(runtime, seen);
  };
  CHECK(is_error(error_of(loop), ErrorCode::kData, "no new keys"));
}

TEST_CASE("a Runtime with a sink cannot be polled") {
  Runtime runtime(keyed_sum(), key_and_value(), {}, [](const Results&) {});
  CHECK(is_error(error_of([&] { (void)runtime.poll(); }), ErrorCode::kUsage, "sink"));
  CHECK(is_error(error_of([&] { (void)runtime.descriptor(); }), ErrorCode::kUsage, "sink"));
}

}  // namespace
}  // namespace weir::test
