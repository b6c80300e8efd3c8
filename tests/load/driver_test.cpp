#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "load/bench/held_rows.hpp"
#include "load/bench/rate_search.hpp"
#include "load/replay/in_flight.hpp"

namespace weir::load {
namespace {

using namespace std::chrono_literals;

HeldRows rows_at(const std::vector<Time>& times) {
  Schema schema;
  schema.ports.resize(1);
  io::RowBlock block;
  block.ports.push_back({.times = times});
  HeldRows rows(schema);
  rows.add(block, {0, 0, times.size()});
  rows.seal();
  return rows;
}

/// A service on a virtual clock, which answers at once but for one stall.
class Simulation : public Target {
 public:
  void run(HeldRows rows, Schedule schedule) {
    schedule.spin = 0ns;
    clock.advance_to(1234s);
    drive(rows, schedule, *this, meter);
  }

  void send(const DueRows& rows) override {
    if (stall_blocks_sender && is_stalled()) pass(stall_end - meter.now());
    pass(cost_of_row * rows.due.size());
    meter.sent(rows.due, meter.now());
    largest_batch = std::max(largest_batch, rows.due.size());
    for (std::size_t i = 0; i < rows.due.size(); ++i) {
      times.push_back(rows.block.ports[0].times[rows.stretch.first + i] + rows.shift);
      sent_at.push_back(meter.now());
      in_flight_.add(rows.due[i]);
    }
    answer();
  }
  void watch(Nanos patience) override {
    pass(patience + oversleep);
    answer();
  }
  void finish(bool /*input_ended*/) override {}

  VirtualClock clock;
  Meter meter{clock};
  Nanos stall_begin{0};
  Nanos stall_end{0};
  bool stall_blocks_sender = false;
  Nanos oversleep{0};
  Nanos cost_of_row{0};

  std::vector<Time> times;
  std::vector<Nanos> sent_at;
  std::size_t largest_batch = 0;

 private:
  void pass(Nanos length) { clock.advance_to(clock.now() + length); }
  [[nodiscard]] bool is_stalled() const {
    return meter.now() >= stall_begin && meter.now() < stall_end;
  }
  void answer() {
    if (!is_stalled()) in_flight_.answer(in_flight_.size(), meter);
  }

  InFlight in_flight_;
};

TEST_CASE_FIXTURE(Simulation, "bursts stay bursts, and times keep rising from lap to lap") {
  run(rows_at({1000, 1000, 1010, 1090}), {RecordedPacer(1s, 10), 22s});
  CHECK(times == std::vector<Time>{1000, 1000, 1010, 1090, 1120, 1120, 1130, 1210});
  CHECK(sent_at == std::vector<Nanos>{0s, 0s, 1s, 9s, 12s, 12s, 13s, 21s});
  CHECK(largest_batch == 2);
  CHECK(meter.send_lag().max() == 0);
}

TEST_CASE_FIXTURE(Simulation, "oversleeping does not add up") {
  oversleep = 70us;
  run(rows_at({1, 2, 3}), {RatePacer(10'000), 2s});
  CHECK(meter.rows_sent() == 20'000);
  CHECK(sent_at.back() == 2s - 100us + oversleep);
  CHECK(Nanos(meter.send_lag().max()) == oversleep);
  CHECK(meter.kept_up());
}

TEST_CASE_FIXTURE(Simulation, "a stall of 1 s in 10 shows in full, whether or not it blocks") {
  SUBCASE("it blocks") { stall_blocks_sender = true; }
  SUBCASE("it buffers") { stall_blocks_sender = false; }
  stall_begin = 4s;
  stall_end = 5s;
  run(rows_at({1, 2, 3}), {RatePacer(10'000), 10s});

  CHECK(meter.rows_done() == 100'000);
  CHECK(meter.latency().quantile(0.5) == 0);
  CHECK(std::chrono::abs(Nanos(meter.latency().quantile(0.99)) - 900ms) < 4ms);
  CHECK(Nanos(meter.latency().max()) == 1s);
  CHECK(meter.kept_up() == !stall_blocks_sender);
  CHECK(meter.rows_behind() == (stall_blocks_sender ? 9900 : 0));

  Timeline timeline = meter.timeline();
  CHECK(timeline.bins().size() <= Timeline::kMostBins);
  CHECK(timeline.at(4500ms).due > 0);
  CHECK(timeline.at(4500ms).done == 0);
  CHECK(timeline.at(5s).done > 10'000);
  while (timeline.bins().size() > 1) timeline.coarsen();
  CHECK(timeline.bins()[0].due == 100'000);
  CHECK(timeline.bins()[0].sent == 100'000);
  CHECK(timeline.bins()[0].worst_latency == 1s);
}

TEST_CASE_FIXTURE(Simulation,
                  "a slow target still gets every row that was due, in bounded batches") {
  cost_of_row = 2ms;
  std::vector<Time> many(500);
  std::iota(many.begin(), many.end(), 0);
  run(rows_at(many), {RatePacer(1000), 1s, 16});
  CHECK(meter.rows_sent() == 1000);
  CHECK(meter.seconds() == 2);
  CHECK(meter.scheduled_seconds() == 0.999);
  CHECK(largest_batch == 16);
  CHECK(!meter.kept_up());
}

TEST_CASE_FIXTURE(Simulation, "laps end before their times would overflow") {
  run(rows_at({0, INT64_MAX / 4}), {RatePacer(1)});
  CHECK(times == std::vector<Time>{0, INT64_MAX / 4, INT64_MAX / 4 * 2, INT64_MAX / 4 * 3});
}

TEST_CASE("the search finds the highest rate that holds, despite a stray failure") {
  int calls = 0;
  const auto p99_at = [&](double rate) { return rate > 12'345 || ++calls == 1 ? 5ms : 1ms; };
  const double found = search_rate(1ms, 100, 1e6, p99_at).highest;
  CHECK(found <= 12'345);
  CHECK(found > 12'345 / 1.05);
  CHECK(search_rate(1ms, 100, 1000, p99_at).highest == 1000);
  CHECK(search_rate(1us, 100, 1e6, p99_at).highest == 0);
}

}  // namespace
}  // namespace weir::load
