#include "load/replay/program_target.hpp"

#include <thread>
#include <utility>

#include "load/replay/waiting.hpp"

namespace weir::load {

ProgramTarget::ProgramTarget(Runtime& runtime, Inlet& inlet, Meter& meter, std::size_t block_rows)
    : runtime_(runtime),
      inlet_(inlet),
      meter_(meter),
      has_workers_(!runtime.counters().workers.empty()),
      settled_(rows_settled()),
      shifted_times_(block_rows) {}

void ProgramTarget::send(const DueRows& rows) {
  const auto [port, first, count] = rows.stretch;
  const io::PortRows& all = rows.block.ports[port];
  if (shifted_times_.size() < all.times.size()) shifted_times_.resize(all.times.size());
  const auto times = std::span(shifted_times_).first(all.times.size());
  for (std::size_t i = first; i < first + count; ++i) times[i] = all.times[i] + rows.shift;
  const Batch batch = Batch(times, all.views, static_cast<Port>(port)).slice(first, count);

  if (!has_workers_) {
    const Nanos begun = meter_.now();
    inlet_.push(batch);
    meter_.done(rows.due, meter_.now());
    return meter_.sent(rows.due, begun);
  }
  // A push that waited for room would not see other rows being done meanwhile.
  for (std::size_t taken = 0; taken < count;) {
    const Nanos begun = meter_.now();
    const auto accepted = rows.due.subspan(taken, inlet_.try_push(batch.slice(taken)).accepted);
    meter_.sent(accepted, begun);
    for (const Nanos due : accepted) in_flight_.add(due);
    taken += accepted.size();
    collect();
  }
}

void ProgramTarget::watch(Nanos patience) { in_flight_.empty() ? doze(patience) : collect(); }

void ProgramTarget::finish(bool input_ended) {
  while (!in_flight_.empty()) collect();
  if (input_ended) inlet_.finish();
  runtime_.flush();
}

std::uint64_t ProgramTarget::rows_settled() const {
  const Counters counters = runtime_.counters();
  return counters.processed + counters.late + counters.missing_key + counters.malformed;
}

void ProgramTarget::collect() {
  const std::uint64_t before = std::exchange(settled_, rows_settled());
  in_flight_.answer(settled_ - before, meter_);
  if (settled_ != before) return;
  // No rows, but it throws if the run has failed, after which none will be done.
  static_cast<void>(inlet_.try_push(Batch({}, std::span<const double>())));
  std::this_thread::yield();  // A worker may need this core.
}

}  // namespace weir::load
