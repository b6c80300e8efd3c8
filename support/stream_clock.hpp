#pragma once

#include <algorithm>
#include <cstdint>

#include "weir/schema.hpp"

namespace weir {

/// The state of a StreamClock.
struct ClockState {
  Time now = INT64_MIN;
  Time last_time = INT64_MIN;  ///< The time of the last row,
  std::uint64_t last_key = 0;  ///< a hash of its key,
  std::uint64_t run_rows = 0;  ///< and how many rows in succession had that key; 0 before any.
};

/// How far a stream has come, by times that can be believed. It never goes back.
///
/// A row at most `reach` ahead of the clock moves it at once. One that is further ahead may be the
/// first after a gap, or may come from a device whose own clock is wrong. It moves the clock only
/// as far as a witness bears it out: the row just before or after it, if that has another key.
/// A key is its own witness while it is alone in the stream.
class StreamClock {
 public:
  /// A key is alone until another has been seen, and again after this many rows in succession.
  static constexpr std::uint64_t kRowsAlone = 16;

  explicit StreamClock(std::uint64_t reach) noexcept : reach_(reach) {}

  [[nodiscard]] Time now() const noexcept { return state_.now; }

  /// Whether a row at that time would be believed at once.
  [[nodiscard]] bool is_near(Time time) const noexcept {
    return state_.now != INT64_MIN &&
           (time <= state_.now ||
            static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(state_.now) <= reach_);
  }

  /// `key` is equal for equal keys.
  void see(Time time, std::uint64_t key) noexcept {
    const bool another = state_.run_rows != 0 && key != state_.last_key;
    if (another || state_.run_rows == kRowsAlone) {
      move_to(std::min(time, state_.last_time));
      move_if_near(state_.last_time);
    }
    move_if_near(time);
    const std::uint64_t run = state_.run_rows == 0 ? kRowsAlone : state_.run_rows + 1;
    state_ = {state_.now, time, key, another ? 1 : std::min(run, kRowsAlone)};
  }

  /// For a time that the caller vouches for.
  void move_to(Time time) noexcept { state_.now = std::max(state_.now, time); }

  [[nodiscard]] const ClockState& state() const noexcept { return state_; }
  void restore(const ClockState& state) noexcept { state_ = state; }

 private:
  void move_if_near(Time time) noexcept {
    if (is_near(time)) move_to(time);
  }

  std::uint64_t reach_;
  ClockState state_;
};

}  // namespace weir
