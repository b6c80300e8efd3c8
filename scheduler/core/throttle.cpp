#include "scheduler/core/throttle.hpp"

#include <utility>

namespace weir::scheduling {

void Throttle::set_pace(const Pace& pace, Nanos now) noexcept {
  if (pace == pace_) return;
  pace_ = pace;
  waited_ = expecting_ = false;
  recorded_ = RecordedPacer(kTimestampTick);
  passed_ = 0;
  last_session_ -= last_session_.get();
  session_end_ = pace.mode == Pace::Mode::kSessions ? later(now, pace.heartbeat) : kNever;
  due_ = pace.mode == Pace::Mode::kRandomIntervals ? later(now, pace.heartbeat) : now;
}

void Throttle::end_sessions(Nanos now, const SessionEnd& report) {
  while (now >= session_end_) {
    if (report) report(session_end_, passed_);
    const bool skips_idle_ones = !report && passed_ == 0;
    last_session_ += std::exchange(passed_, 0) - last_session_.get();
    if (skips_idle_ones) session_end_ = now - (now - session_end_) % pace_.heartbeat;
    session_end_ = later(session_end_, pace_.heartbeat);
    schedule_in_session();
  }
}

void Throttle::schedule_in_session() noexcept {
  due_ = session_end_ - pace_.heartbeat;
  if (pace_.per_session == 0) return;
  const __uint128_t scaled = __uint128_t{passed_} * pace_.heartbeat.count();
  due_ += Nanos(static_cast<std::int64_t>((scaled + pace_.per_session - 1) / pace_.per_session));
}

Nanos Throttle::random_gap() noexcept {
  return nearest_due(random_gaps_.next() * static_cast<double>(pace_.heartbeat.count()));
}

void Throttle::expect(std::optional<std::int64_t> timestamp_ms) noexcept {
  constexpr std::int64_t kRestartMs = 60'000;
  expecting_ = true;
  due_ = Nanos::min();
  moves_origin_ = false;
  if (!timestamp_ms) return;
  const std::int64_t ms = within_calendar(*timestamp_ms);
  const std::optional<std::int64_t> latest = recorded_.latest();
  const bool restarts = !latest || ms < *latest - kRestartMs;
  if (restarts) recorded_.rewind(ms);
  const Nanos gap = recorded_.next_gap(ms);
  if (gap > Nanos::zero()) due_ = later(origin_, gap);
  moves_origin_ = restarts || gap > Nanos::zero();
}

bool Throttle::try_pass(Nanos now) noexcept {
  if (now < due_) {
    waited_ = true;
    return false;
  }
  // The next gap counts from when this one was due, so that late wake-ups do not add up.
  const Nanos passed_at = std::exchange(waited_, false) ? due_ : now;
  if (pace_.mode == Pace::Mode::kSessions) {
    ++passed_;
    schedule_in_session();
  } else if (pace_.mode == Pace::Mode::kRandomIntervals) {
    due_ = later(passed_at, random_gap());
  } else {
    if (moves_origin_) origin_ = passed_at;
    expecting_ = false;
  }
  return true;
}

}  // namespace weir::scheduling
