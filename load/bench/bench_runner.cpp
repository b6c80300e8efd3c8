#include "load/bench/bench_runner.hpp"

#include <algorithm>

#include "load/replay/program_target.hpp"

namespace weir::load {
namespace {

RuntimeCounters growth(const RuntimeCounters& before, RuntimeCounters after) {
  for (const auto counter : {&Counters::offered, &Counters::processed, &Counters::late,
                             &Counters::missing_key, &Counters::results}) {
    after.*counter -= before.*counter;
  }
  for (std::size_t i = 0; i < after.workers.size(); ++i) {
    after.workers[i].rows -= before.workers[i].rows;
    after.workers[i].batches -= before.workers[i].batches;
    after.workers[i].parks -= before.workers[i].parks;
  }
  return after;
}

}  // namespace

BenchRunner::BenchRunner(const Program& program, HeldRows& rows, const RuntimeOptions& options)
    : rows_(rows),
      runtime_(program, rows.schema(), options, [](const Results& /*results*/) {}),
      inlet_(runtime_.inlet()) {
  rows.warm_up([this](const Batch& batch) { inlet_.push(batch); });
  runtime_.flush();
}

BenchRunner::Pass BenchRunner::pass(std::size_t batch) {
  const io::RowBlock& lap = rows_.next_pass();
  const RuntimeCounters before = runtime_.counters();
  const Nanos start = system_clock().now();
  push_in_batches(lap, batch, [this](const Batch& rows) { inlet_.push(rows); });
  runtime_.flush();
  const Nanos time = std::max(system_clock().now() - start, Nanos(1));
  return {static_cast<double>(time.count()), growth(before, runtime_.counters())};
}

Meter BenchRunner::pace(double rate, Nanos duration, std::size_t batch) {
  Meter meter(system_clock());
  ProgramTarget target(runtime_, inlet_, meter, rows_.size());
  Schedule schedule{RatePacer(rate), duration, batch};
  drive(rows_, schedule, target, meter);
  return meter;
}

Costs measure_costs(const Program& program, HeldRows& rows, const RuntimeOptions& options) {
  constexpr int kLaps = 3;
  Profiler profiler(program, rows.schema(), options.order, options.lateness);
  const auto push = [&](const Batch& batch) { profiler.push(batch); };
  rows.warm_up(push);
  Costs least = profiler.take_costs();
  for (int lap = 0; lap < kLaps && !rows.exhausted(); ++lap) {
    push_in_batches(rows.next_pass(), rows.size(), push);
    const Costs costs = profiler.take_costs();
    if (lap == 0 || costs.total() < least.total()) least = costs;
  }
  return least;
}

}  // namespace weir::load
