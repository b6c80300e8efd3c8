#include "scheduler/pacer.hpp"

#include <algorithm>
#include <cmath>

#include "support/hash.hpp"

namespace weir {
namespace {

constexpr double kNsPerSecond = 1e9;

}  // namespace

std::chrono::nanoseconds nearest_due(double nanoseconds) noexcept {
  const double bounded = std::min(nanoseconds + 0.5, static_cast<double>(kLastDue.count()));
  return std::chrono::nanoseconds(static_cast<std::int64_t>(bounded));
}

double PoissonGaps::next() noexcept {
  const double uniform = static_cast<double>(hash_pair(seed_, drawn_++) >> 11) * 0x1p-53;
  return -std::log1p(-uniform);
}

RatePacer::RatePacer(double rate, std::optional<Ramp> ramp,
                     std::optional<PoissonGaps> gaps) noexcept
    : first_rate_(rate),
      final_gap_ns_(kNsPerSecond / (ramp ? ramp->final_rate : rate)),
      gaps_(gaps) {
  if (!ramp) return;
  ramp_ns_ = static_cast<double>(ramp->length.count());
  const double seconds = ramp_ns_ / kNsPerSecond;
  ramp_events_ = (rate + ramp->final_rate) / 2 * seconds;
  acceleration_ = (ramp->final_rate - rate) / seconds;
}

std::chrono::nanoseconds RatePacer::next() noexcept {
  const double due = nanoseconds_until(events_);
  events_ += gaps_ ? gaps_->next() : 1;
  return nearest_due(due);
}

double RatePacer::nanoseconds_until(double events) const noexcept {
  if (events >= ramp_events_) return ramp_ns_ + (events - ramp_events_) * final_gap_ns_;
  // The events over the mean rate so far: this form of the root loses no digits on a slight ramp.
  const double rate =
      std::sqrt(std::max(0.0, first_rate_ * first_rate_ + 2 * acceleration_ * events));
  return kNsPerSecond * 2 * events / (first_rate_ + rate);
}

RecordedPacer::RecordedPacer(std::chrono::nanoseconds tick, double speed,
                             std::chrono::nanoseconds longest_gap) noexcept
    : ns_per_tick_(static_cast<double>(tick.count()) / speed), longest_gap_(longest_gap) {}

std::chrono::nanoseconds RecordedPacer::next(std::int64_t time) noexcept {
  if (!latest_) rewind(time);
  if (time < *latest_) ++out_of_order_;
  if (time <= *latest_) return due_;
  latest_ = time;
  const std::uint64_t ticks =
      static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(anchor_);
  const auto since_anchor = nearest_due(static_cast<double>(ticks) * ns_per_tick_);
  const auto gap = since_anchor - (due_ - anchor_due_);
  due_ += std::min({gap, longest_gap_, kLastDue - due_});
  if (gap >= longest_gap_) rewind(time);
  return due_;
}

void RecordedPacer::rewind(std::int64_t time) noexcept {
  latest_ = anchor_ = time;
  anchor_due_ = due_;
}

}  // namespace weir
