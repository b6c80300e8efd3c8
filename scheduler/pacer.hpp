#pragma once

// Pacers say when each of a series of events is due, as a time since the first. They read no clock
// and never round a gap, so a schedule neither drifts nor gives way when its user falls behind.

#include <chrono>
#include <cstdint>
#include <optional>

namespace weir {

/// Due times stop rising here, after 146 years, so that one can be added to a clock's reading.
inline constexpr std::chrono::nanoseconds kLastDue{std::int64_t{1} << 62};

/// Rounds a time that is not negative, and cuts it to kLastDue.
[[nodiscard]] std::chrono::nanoseconds nearest_due(double nanoseconds) noexcept;

/// The gaps of a Poisson process: exponential, with a mean of 1. The seed fixes them.
class PoissonGaps {
 public:
  explicit PoissonGaps(std::uint64_t seed) noexcept : seed_(seed) {}

  [[nodiscard]] double next() noexcept;

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

/// Events at a rate that is steady, or that changes evenly and then stays.
class RatePacer {
 public:
  struct Ramp {
    double final_rate;
    std::chrono::nanoseconds length;
  };

  /// Rates are events a second, and positive. Without `gaps` the events are evenly spaced.
  explicit RatePacer(double rate, std::optional<Ramp> ramp = {},
                     std::optional<PoissonGaps> gaps = {}) noexcept;

  [[nodiscard]] std::chrono::nanoseconds next() noexcept;

 private:
  /// When so many events are expected to have passed.
  [[nodiscard]] double nanoseconds_until(double events) const noexcept;

  double first_rate_;
  double final_gap_ns_;
  double ramp_ns_ = 0;
  double ramp_events_ = 0;
  double acceleration_ = 0;  // Events a second, each second.
  std::optional<PoissonGaps> gaps_;
  double events_ = 0;
};

/// Events at the intervals of their recorded times.
class RecordedPacer {
 public:
  /// Intervals are divided by `speed`, and then cut to `longest_gap`.
  explicit RecordedPacer(std::chrono::nanoseconds tick, double speed = 1,
                         std::chrono::nanoseconds longest_gap = kLastDue) noexcept;

  /// `time` is in ticks. An event that is not later than latest() is due with the one before it.
  [[nodiscard]] std::chrono::nanoseconds next(std::int64_t time) noexcept;

  /// The same, as the time since the event before it was due.
  [[nodiscard]] std::chrono::nanoseconds next_gap(std::int64_t time) noexcept {
    const std::chrono::nanoseconds before = due_;
    return next(time) - before;
  }

  /// Makes `time` the latest, for a recording whose clock was set back.
  void rewind(std::int64_t time) noexcept;

  [[nodiscard]] std::optional<std::int64_t> latest() const noexcept { return latest_; }
  /// How many events have been earlier than the latest before them.
  [[nodiscard]] std::uint64_t out_of_order() const noexcept { return out_of_order_; }

 private:
  double ns_per_tick_;
  std::chrono::nanoseconds longest_gap_;
  std::optional<std::int64_t> latest_;
  std::uint64_t out_of_order_ = 0;
  std::chrono::nanoseconds due_{0};
  // Times are scaled from this pair, which moves only when a gap is cut or the clock set back.
  std::int64_t anchor_ = 0;
  std::chrono::nanoseconds anchor_due_{0};
};

}  // namespace weir
