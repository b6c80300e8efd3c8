// Nanoseconds a row, with warm keys.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <cmath>
#include <future>
#include <memory>

#include "perf/baseline.hpp"
#include "perf/measure.hpp"
#include "perf/rows.hpp"
#include "weir/runtime.hpp"

namespace weir::perf {
namespace {

constexpr std::size_t kFewKeys = 1000;

struct Workload {
  std::string name;
  std::size_t keys = kFewKeys;
  Arrival arrival = Arrival::kRandom;
};

/// The results are in memory for a sink to read, as the loops' are.
std::size_t consume(const Results& results) {
  benchmark::DoNotOptimize(results.numbers(0).data());
  benchmark::ClobberMemory();
  return results.size();
}

std::size_t push_batch(Engine& engine, Slice rows) { return consume(engine.push(rows.batch())); }

std::size_t push_each_row(Engine& engine, Slice rows) {
  std::size_t results = 0;
  for (std::size_t i = 0; i < rows.times.size(); ++i) {
    results += consume(engine.push(rows.times[i], rows.cells[2 * i], rows.cells[2 * i + 1]));
  }
  return results;
}

std::shared_ptr<Engine> warm_engine(const Workload& workload) {
  auto engine = std::make_shared<Engine>(load_workload(workload.name), key_and_value());
  warm_up(workload.keys, [&](Slice rows) { engine->push(rows.batch()); });
  return engine;
}

Pass engine_pass(const Workload& workload, std::size_t (*push)(Engine&, Slice) = push_batch) {
  return [engine = warm_engine(workload), rows = Rows(workload.keys, workload.arrival),
          push]() mutable {
    const std::uint64_t bytes_before = engine->counters().state_bytes;
    std::size_t results = 0;
    const double took = nanoseconds_each(rows.size(), [&] {
      rows.for_each_slice([&](Slice slice) { results += push(*engine, slice); });
    });
    // So a cycle or a join has kept firing, and its queues have stayed short.
    require(results == rows.size(), "the Engine did not answer every row");
    require(engine->counters().state_bytes < bytes_before + rows.size(), "the state keeps growing");
    rows.move_on();
    return took;
  };
}

Pass runtime_pass(const Workload& workload, std::size_t workers) {
  const auto runtime = std::make_shared<Runtime>(load_workload(workload.name), key_and_value(),
                                                 RuntimeOptions{.workers = workers}, consume);
  warm_up(workload.keys, [&](Slice rows) { runtime->inlet().push(rows.batch()); });
  runtime->flush();
  return [runtime, rows = Rows(workload.keys)]() mutable {
    Inlet inlet = runtime->inlet();
    const std::uint64_t results_before = runtime->counters().results;
    const double took = nanoseconds_each(rows.size(), [&] {
      rows.for_each_slice([&](Slice slice) { inlet.push(slice.batch()); });
      runtime->flush();
    });
    require(runtime->counters().results == results_before + rows.size(),
            "the Runtime did not answer every row");
    rows.move_on();
    return took;
  };
}

/// The most that this machine's second core can give: two Engines that share nothing.
Pass two_engines_pass(const Workload& workload) {
  return [first = engine_pass(workload), second = engine_pass(workload)] {
    std::future<double> other = std::async(std::launch::async, std::cref(second));
    const double own = first();
    return std::max(own, other.get()) / 2;
  };
}

Pass loop_pass(const Workload& workload) {
  return [loop = make_loop(workload.name, workload.keys), rows = Rows(workload.keys)] {
    Loop::Buffer buffer;
    return nanoseconds_each(rows.size(), [&] {
      rows.for_each_slice([&](Slice slice) { benchmark::DoNotOptimize(loop->run(slice, buffer)); });
    });
  };
}

Pass flow_graph_pass(const Workload& workload) {
  return [loop = make_loop(workload.name, workload.keys), rows = Rows(workload.keys)] {
    std::size_t numbers = 0;
    const double took =
        nanoseconds_each(rows.size(), [&] { numbers = run_flow_graph(*loop, rows); });
    require(numbers >= 2 * rows.size(), "the flow graph did not answer every row");
    return took;
  };
}

/// The ratio means something only if the program and the loop compute the same.
void require_same_results(const std::string& name) {
  const std::shared_ptr<Engine> engine = warm_engine({name});
  const std::shared_ptr<Loop> loop = make_loop(name, kFewKeys);
  const Rows rows(kFewKeys);
  Loop::Buffer buffer;
  const std::span<const double> expected = loop->run(rows.slice(0), buffer);
  const Results& results = engine->push(rows.slice(0).batch());
  const std::size_t width = engine->outputs()[0].columns.size();
  require(expected.size() == results.size() * width, "the loop's results have another shape");
  for (std::size_t i = 0; i < expected.size(); ++i) {
    require(std::abs(results[i / width].number(i % width) - expected[i]) < 1e-6,
            "the loop computes other values");
  }
}

void add_speed(const char* group, const Workload& workload, const char* beside, Goal goal,
               const std::function<Sides()>& prepare) {
  add({fmt::format("{}/{}/{}", group, workload.name, workload.keys), "ns a row", beside, goal,
       prepare});
}

void add_batches(const Workload& workload, Goal goal) {
  add_speed("batch", workload, "hand-written loop", goal, [=] {
    require_same_results(workload.name);
    return Sides{engine_pass(workload), loop_pass(workload)};
  });
  add_speed("flow-graph", workload, "that loop in a oneTBB flow graph", {},
            [=] { return Sides{engine_pass(workload), flow_graph_pass(workload)}; });
}

void add_workers(const char* group, const Workload& workload, std::size_t workers, Goal goal) {
  add_speed(group, workload, "Engine", goal,
            [=] { return Sides{runtime_pass(workload, workers), engine_pass(workload)}; });
}

}  // namespace

Pass bands_row_pass() { return loop_pass({"bands"}); }

void add_throughput_measures() {
  add_batches({"sum"}, {2, 1.2});
  add_batches({"sum", 1'000'000}, {0.8, 0.4});
  add_batches({"bands"}, {2.5, 1.3});
  add_batches({"bands", 100'000}, {1, 0.5});
  add_batches({"signal"}, {1.2, 0.6});

  add_speed("single-row", {"bands"}, "hand-written loop", {5, 2.5},
            [] { return Sides{engine_pass({"bands"}, push_each_row), loop_pass({"bands"})}; });

  add_workers("two-workers", {"signal"}, 2, {0.75, 0.6});
  add_speed("two-engines", {"signal"}, "Engine", {},
            [] { return Sides{two_engines_pass({"signal"}), engine_pass({"signal"})}; });
  add_workers("one-worker", {"sum"}, 1, {2, 1.2});

  for (const Workload& workload :
       {Workload{"cyclic-rsi", kFewKeys, Arrival::kEveryTick},
        Workload{"clock-join", kFewKeys, Arrival::kEveryTick}, Workload{"sql-bands"}}) {
    add_speed("graph", workload, "hand-written loop for bands", {10},
              [=] { return Sides{engine_pass(workload), loop_pass({"bands"})}; });
  }
}

}  // namespace weir::perf
