// What more cores would give: the router, a worker and the merge each alone, and a sweep over as
// many workers as this machine has room for.

#include <fmt/core.h>

#include <deque>
#include <thread>

#include "perf/measure.hpp"
#include "perf/rows.hpp"
#include "runtime/outlet.hpp"
#include "runtime/producer.hpp"
#include "runtime/worker.hpp"

namespace weir::perf {
namespace {

constexpr std::size_t kScaledKeys = 1000;

enum Stage : std::uint8_t { kRouter, kWorker, kMerge };

/// A Runtime's parts, taking turns on one thread. So no parcel has to cross between cores.
class Stages {
 public:
  Stages(const std::string& workload, std::size_t workers)
      : hub_(compile(load_workload(workload), key_and_value(), {}), {.workers = workers}, {}),
        outlet_(hub_),
        producer_(hub_, outlet_, 0) {
    for (std::size_t i = 0; i < workers; ++i) workers_.emplace_back(hub_, outlet_, i);
    outlet_.prepare(producer_.channel());
    hub_.add(producer_.channel());
    warm_up(kScaledKeys, [&](Slice rows) { run({&rows, 1}); });
  }

  /// The workers' is their sum.
  double nanoseconds_a_row(Stage stage) {
    constexpr std::size_t kBatchesATurn = 16;
    spent_ = {};
    results_ = 0;
    std::vector<Slice> turn;
    rows_.for_each_slice([&](Slice slice) {
      turn.push_back(slice);
      if (turn.size() < kBatchesATurn) return;
      run(turn);
      turn.clear();
    });
    run(turn);
    require(results_ == rows_.size(), "the stages did not answer every row");
    rows_.move_on();
    return spent_[stage] / static_cast<double>(rows_.size());
  }

 private:
  void run(std::span<const Slice> slices) {
    spent_[kRouter] += nanoseconds_of([&] {
      for (const Slice slice : slices) producer_.push(slice.batch(), {}, false);
    });
    spent_[kWorker] += nanoseconds_of([&] {
      for (Worker& worker : workers_) {
        while (worker.serve_lanes()) {
        }
      }
    });
    spent_[kMerge] += nanoseconds_of([&] {
      while (const Results* results = outlet_.poll()) results_ += results->size();
    });
  }

  Hub hub_;
  Outlet outlet_;
  Producer producer_;
  std::deque<Worker> workers_;
  Rows rows_{kScaledKeys};
  std::array<double, 3> spent_{};
  std::size_t results_ = 0;
};

/// Every producer pushes the same rows, so their order is not checked.
double sweep_ns(const std::string& workload, std::size_t producers, std::size_t workers) {
  Runtime runtime(load_workload(workload), key_and_value(),
                  {.workers = workers, .ordered = producers == 1, .order = Order::kArrival},
                  [](const Results&) {});
  warm_up(kScaledKeys, [&](Slice rows) { runtime.inlet("0").push(rows.batch()); });
  runtime.flush();
  const Rows rows(kScaledKeys);
  const std::uint64_t before = runtime.counters().results;
  const double took = nanoseconds_each(producers * rows.size(), [&] {
    std::vector<std::jthread> threads;
    threads.reserve(producers);
    for (std::size_t i = 0; i < producers; ++i) {
      threads.emplace_back([&rows, inlet = runtime.inlet(std::to_string(i))]() mutable {
        rows.for_each_slice([&](Slice slice) { inlet.push(slice.batch()); });
      });
    }
    threads.clear();
    runtime.flush();
  });
  require(runtime.counters().results == before + producers * rows.size(),
          "the Runtime did not answer every row");
  return took;
}

void add_stages(const std::string& workload, std::size_t workers) {
  for (const auto& [stage, name] :
       {std::pair{kRouter, "router"}, {kWorker, "workers"}, {kMerge, "merge"}}) {
    add({fmt::format("stage/{}/{}/{}", workload, workers, name),
         "ns a row",
         "",
         {},
         [=, stage = stage] {
           return Sides{[=, stages = std::make_shared<Stages>(workload, workers)] {
             return stages->nanoseconds_a_row(stage);
           }};
         }});
  }
}

void add_sweep(const std::string& workload, std::size_t producers, std::size_t workers) {
  add({fmt::format("sweep/{}/{}-into-{}", workload, producers, workers),
       "ns a row",
       "one producer into one worker",
       {},
       [=] {
         return Sides{[=] { return sweep_ns(workload, producers, workers); },
                      [=] { return sweep_ns(workload, 1, 1); }};
       }});
}

}  // namespace

void add_scaling_measures() {
  const std::size_t cores = std::thread::hardware_concurrency();
  for (const char* workload : {"sum", "signal"}) {
    for (const std::size_t workers : {2, 4, 15}) add_stages(workload, workers);
    for (std::size_t workers = 2; workers <= cores; workers += (workers + 1) / 2) {
      for (std::size_t producers = 1; producers == 1 || producers + workers <= cores;
           producers *= 2)
        add_sweep(workload, producers, workers);
    }
  }
}

}  // namespace weir::perf
