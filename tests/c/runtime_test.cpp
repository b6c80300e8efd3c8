#include <poll.h>

#include <mutex>
#include <thread>

#include "tests/c/trades.hpp"

namespace weir::test {
namespace {

/// A runtime with one inlet, and unless it is polled, a sink that keeps what it is given.
struct Running {
  explicit Running(weir_runtime_options options, const Owned<weir_program>& program = means(),
                   bool polled = false) {
    options.size = sizeof options;
    if (!polled && options.sink == nullptr) {
      options.context = this;
      options.sink = [](void* context, const weir_results* results) {
        auto& self = *static_cast<Running*>(context);
        const std::string more = shown(*results);
        const std::scoped_lock lock(self.mutex);
        self.lines += more;
        self.last_inlet = results->inlet;
        return 0;
      };
    }
    OK(weir_runtime_new(program.get(), &kTradeSchema, &options, &runtime));
    owned.reset(runtime);
    OK(weir_runtime_inlet(runtime, "main", &inlet));
  }

  weir_status push(const weir_batch& batch, const std::uint64_t* mark = nullptr) const {
    return weir_inlet_push(inlet, &batch, mark, nullptr);
  }

  void poll_all() {
    for (const weir_results* results = nullptr;; lines += shown(*results)) {
      OK(weir_runtime_poll(runtime, &results));
      if (results == nullptr) return;
    }
  }

  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> position() const {
    std::pair<std::uint64_t, std::uint64_t> position;
    OK(weir_inlet_position(inlet, &position.first, &position.second));
    return position;
  }

  std::mutex mutex;
  std::string lines;
  std::size_t last_inlet = 0;
  weir_runtime* runtime = nullptr;
  weir_inlet* inlet = nullptr;
  Owned<weir_runtime> owned;
};

TEST_CASE("a runtime's sink gets an engine's results") {
  Trades trades(5000);
  const std::string expected = trades.expected();
  for (const std::size_t workers : {0, 1, 3}) {
    Running run({.workers = workers});
    OK(run.push(trades.batch()));
    OK(weir_inlet_finish(run.inlet));
    OK(weir_runtime_flush(run.runtime));
    CHECK(run.lines == expected);
    weir_counters counters{sizeof counters};
    OK(weir_runtime_counters(run.runtime, &counters));
    CHECK((counters.offered == 5000 && counters.keys == 21));
    CHECK(counters.processed + counters.missing_key == 5000);
  }

  Running unordered({.workers = 3, .unordered = true});
  OK(unordered.push(trades.batch()));
  OK(weir_runtime_stop(unordered.runtime));
  CHECK(sorted_lines(unordered.lines) == sorted_lines(expected));
}

TEST_CASE("an event loop tries to push, waits on the descriptor and polls") {
  constexpr std::size_t kRows = 40'000;
  Trades trades(kRows);
  Running run({.workers = 1}, means(), true);
  pollfd ready{.events = POLLIN};
  OK(weir_runtime_descriptor(run.runtime, &ready.fd));
  std::size_t pushes = 0;
  for (std::size_t row = 0, accepted = 0; row < kRows; row += accepted, ++pushes) {
    const weir_batch rest = trades.batch(row);
    OK(weir_inlet_try_push(run.inlet, &rest, nullptr, &accepted));
    if (accepted == 0) REQUIRE(poll(&ready, 1, 60'000) == 1);
    run.poll_all();
  }
  OK(weir_runtime_stop(run.runtime));
  run.poll_all();
  CHECK(pushes > 1);
  CHECK(run.lines == trades.expected());
}

TEST_CASE("inlets have names and indices, and close at the stop") {
  Trades trades(100);
  Running run({.workers = 2});
  weir_inlet* second = nullptr;
  FAILS(weir_runtime_inlet(run.runtime, "main", &second), WEIR_ERROR_USAGE, "is in use");
  OK(weir_runtime_inlet(run.runtime, "second", &second));
  std::size_t index = 0, accepted = 0;
  OK(weir_inlet_index(second, &index));
  CHECK(index == 1);

  const weir_batch batch = trades.batch();
  std::thread([&] { weir_inlet_push(second, &batch, nullptr, &accepted); }).join();
  CHECK(accepted == 100);
  OK(weir_runtime_flush(run.runtime));
  CHECK(run.last_inlet == 1);

  OK(weir_inlet_advance(run.inlet, 1000));
  OK(run.push(batch));
  OK(weir_runtime_stop(run.runtime));
  CHECK(run.lines == trades.expected());
  FAILS(weir_inlet_push(second, &batch, nullptr, &accepted), WEIR_ERROR_CLOSED, "stop");
  CHECK(accepted == 0);
  FAILS(weir_inlet_try_push(second, &batch, nullptr, &accepted), WEIR_ERROR_CLOSED, "stop");
}

TEST_CASE("a sink ends the run by what it returns") {
  Trades trades(100);
  for (const std::size_t workers : {0, 2}) {
    Running run({.workers = workers, .sink = [](void*, const weir_results*) { return 7; }});
    run.push(trades.batch());
    FAILS(weir_runtime_flush(run.runtime), WEIR_ERROR_SINK, "returned 7");
    FAILS(run.push(trades.batch()), WEIR_ERROR_SINK, "returned 7");
    FAILS(weir_runtime_stop(run.runtime), WEIR_ERROR_SINK, "returned 7");
  }
}

TEST_CASE("a sink's results outlast its push into another runtime") {
  struct Relay {
    Running next{{}, means(1)};
    Trades trades{100};
    std::string lines;
  } relay;
  const weir_sink sink = [](void* context, const weir_results* results) {
    auto& self = *static_cast<Relay*>(context);
    const weir_status status = self.next.push(self.trades.batch());
    self.lines += shown(*results);
    return status;
  };
  Trades trades(1000);
  OK(Running({.sink = sink, .context = &relay}).push(trades.batch()));
  CHECK(!relay.next.lines.empty());
  CHECK(relay.lines == trades.expected());
}

TEST_CASE("a run goes on from its catalog") {
  const Scratch scratch(Scratch::Place::kMemory);
  const std::string catalog = scratch.path("state.weir");
  weir_runtime_options options{.size = sizeof options, .workers = 2, .catalog = catalog.c_str()};
  Trades trades(900);
  std::string lines;
  std::uint64_t first_version = 99;
  {
    Running run(options, means(), true);
    const std::uint64_t mark = 42;
    OK(run.push(trades.batch(0, 300), &mark));
    OK(weir_runtime_snapshot(run.runtime, &first_version));
    OK(run.push(trades.batch(300, 100)));
    weir_runtime* rival = nullptr;
    CHECK(weir_runtime_new(means().get(), &kTradeSchema, &options, &rival) == WEIR_ERROR_CONFLICT);
    OK(weir_runtime_stop(run.runtime));
    run.poll_all();
    lines = run.lines;
    weir_counters counters{sizeof counters};
    OK(weir_runtime_counters(run.runtime, &counters));
    CHECK((counters.snapshots_committed == 2 && counters.snapshots_failed == 0));
  }
  {
    Running run(options);
    CHECK(run.position() == std::pair<std::uint64_t, std::uint64_t>(42, 100));
    OK(run.push(trades.batch(400)));
    OK(weir_runtime_flush(run.runtime));
    CHECK(lines + run.lines == trades.expected());
  }
  options.from_version = &first_version;
  CHECK(Running(options).position() == std::pair<std::uint64_t, std::uint64_t>(42, 0));

  weir_runtime* changed = nullptr;
  FAILS(weir_runtime_new(means(4).get(), &kTradeSchema, &options, &changed), WEIR_ERROR_CHANGED,
        "mean");
  options.on_change = WEIR_START_AFRESH;
  weir_list* afresh = nullptr;
  OK(weir_runtime_started_afresh(Running(options, means(4)).runtime, &afresh));
  CHECK(Owned<weir_list>(afresh)->count > 0);
}

}  // namespace
}  // namespace weir::test
