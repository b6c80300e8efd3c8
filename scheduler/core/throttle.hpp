#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "scheduler/clock.hpp"
#include "scheduler/config/node.hpp"
#include "scheduler/pacer.hpp"
#include "support/counter.hpp"

namespace weir::scheduling {

/// Says when the next message may pass, under Throughput and both kinds of replay. Unlike the
/// pacers that give it its gaps, it does not catch up after a lull.
class Throttle {
 public:
  /// Told when a session ended, and how many passed in it.
  using SessionEnd = std::function<void(Nanos, std::uint64_t)>;

  explicit Throttle(std::uint64_t seed) noexcept : random_gaps_(seed) {}

  /// Starts afresh if the pace is a different one.
  void set_pace(const Pace& pace, Nanos now) noexcept;
  [[nodiscard]] bool active() const noexcept { return pace_.mode != Pace::Mode::kNone; }

  /// kNever if there are no sessions.
  [[nodiscard]] Nanos session_end() const noexcept { return session_end_; }
  /// `report` may be empty.
  void end_sessions(Nanos now, const SessionEnd& report);
  /// From any thread.
  [[nodiscard]] std::uint64_t passed_last_session() const noexcept { return last_session_.get(); }

  /// For original intervals: whether the next message is yet to be given to expect().
  [[nodiscard]] bool needs_timestamp() const noexcept {
    return pace_.mode == Pace::Mode::kOriginalIntervals && !expecting_;
  }
  /// Without a timestamp, it passes at once.
  void expect(std::optional<std::int64_t> timestamp_ms) noexcept;

  /// When the next message may pass.
  [[nodiscard]] Nanos due() const noexcept { return due_; }
  [[nodiscard]] bool try_pass(Nanos now) noexcept;

 private:
  static constexpr std::chrono::milliseconds kTimestampTick{1};

  void schedule_in_session() noexcept;
  Nanos random_gap() noexcept;

  Pace pace_;
  Nanos due_{0};
  bool waited_ = false;  // The next message has been refused.

  Nanos session_end_ = kNever;
  std::uint64_t passed_ = 0;
  Counter last_session_;

  PoissonGaps random_gaps_;

  RecordedPacer recorded_{kTimestampTick};
  bool expecting_ = false;
  bool moves_origin_ = false;  // The next message has the latest timestamp.
  Nanos origin_{0};            // When the one before with the latest timestamp passed.
};

}  // namespace weir::scheduling
