// From one spinning thread to another and back. These need two free cores.

#include <algorithm>
#include <thread>
#include <vector>

#include "perf/measure.hpp"
#include "perf/queues.hpp"
#include "perf/rows.hpp"
#include "weir/runtime.hpp"

namespace weir::perf {
namespace {

constexpr std::size_t kTrips = 200'000;

/// Times `trip(0)`, `trip(1)` and so on, each by itself.
template <class Trip>
double percentile_ns(std::size_t percent, Trip trip) {
  std::vector<double> times(kTrips);
  for (std::size_t i = 0; i < kTrips; ++i) times[i] = nanoseconds_of([&] { trip(i); });
  const auto place = times.begin() + static_cast<std::ptrdiff_t>(kTrips * percent / 100);
  std::nth_element(times.begin(), place, times.end());
  return *place;
}

template <class Echo>
std::jthread serve(Echo& echo) {
  return std::jthread([&echo](const std::stop_token& stop) {
    while (!stop.stop_requested()) echo.serve();
  });
}

template <class Echo>
double echo_trip_ns(std::size_t percent) {
  Echo echo;
  const std::jthread server = serve(echo);
  return percentile_ns(percent, [&](std::uint64_t message) {
    require(echo.send(message), "an empty queue refused a message");
    std::uint64_t reply = 0;
    while (!echo.collect(reply)) {
    }
    require(reply == message, "a queue changed a message");
  });
}

template <class Echo>
double echo_stream_ns() {
  constexpr std::uint64_t kMessages = 2'000'000;
  Echo echo;
  const std::jthread server = serve(echo);
  return nanoseconds_each(kMessages, [&] {
    for (std::uint64_t sent = 0, collected = 0; collected < kMessages;) {
      while (sent < std::min(collected + kInFlight, kMessages) && echo.send(sent)) ++sent;
      for (std::uint64_t reply = 0; echo.collect(reply); ++collected) {
        require(reply == collected, "a queue changed the order");
      }
    }
  });
}

/// The Runtime lasts for one pass, since its worker would take a core from the other side.
double runtime_trip_ns(const Rows& rows, std::size_t keys, std::size_t percent) {
  Runtime runtime(load_workload("sum"), key_and_value(), {.workers = 1, .idle = Idle::kSpin});
  Inlet inlet = runtime.inlet();
  warm_up(keys, [&](Slice slice) {
    inlet.push(slice.batch());
    while (runtime.poll() == nullptr) {
    }
  });
  runtime.flush();
  while (runtime.poll() != nullptr) {
  }
  return percentile_ns(percent, [&](std::size_t i) {
    const Slice row = rows.slice(i);
    inlet.push(row.times[0], row.cells[0], row.cells[1]);
    const Results* results = nullptr;
    while (results == nullptr) results = runtime.poll();
    require(results->size() == 1 && results->times()[0] == row.times[0], "another row came back");
  });
}

template <class Echo>
void add_lane_beside(const std::string& queue) {
  add({"lane/trip/" + queue, "ns, p50", "two of that queue", {}, [] {
         return Sides{[] { return echo_trip_ns<LaneEcho>(50); },
                      [] { return echo_trip_ns<Echo>(50); }};
       }});
  add({"lane/stream/" + queue, "ns a message", "two of that queue", {}, [] {
         return Sides{echo_stream_ns<LaneEcho>, echo_stream_ns<Echo>};
       }});
}

}  // namespace

void add_latency_measures() {
  if (std::thread::hardware_concurrency() < 2) return;
  for (const std::size_t percent : {50, 99}) {
    const auto prepare = [percent] {
      constexpr std::size_t kKeys = 1000;
      return Sides{[=, rows = Rows(kKeys)] { return runtime_trip_ns(rows, kKeys, percent); },
                   [=] { return echo_trip_ns<BareEcho>(percent); }};
    };
    add({"round-trip/sum/p" + std::to_string(percent), "ns", "bare SPSC rings", {2, 1.3}, prepare});
  }
  add_lane_beside<ReaderWriterEcho>("ReaderWriterQueue");
  add_lane_beside<ConcurrentEcho>("ConcurrentQueue");
}

}  // namespace weir::perf
