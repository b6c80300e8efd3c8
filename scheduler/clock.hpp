#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace weir {

/// A length of time, or an instant on a Clock's steady scale.
using Nanos = std::chrono::nanoseconds;

inline constexpr Nanos kNever = Nanos::max();

/// `instant + length`, or kNever if that is too late to count. `length` is not negative.
constexpr Nanos later(Nanos instant, Nanos length) noexcept {
  return instant > kNever - length ? kNever : instant + length;
}

/// Where scheduling gets the time, so that a test or a simulation can supply its own.
class Clock {
 public:
  /// How far rough_wall_ms() may be behind wall_ms().
  static constexpr std::int64_t kRoughnessMs = 1050;

  virtual ~Clock() = default;

  /// Never goes back. Only differences mean anything.
  [[nodiscard]] virtual Nanos now() const noexcept = 0;
  /// Milliseconds since 1970. It jumps when the system's clock is set.
  [[nodiscard]] virtual std::int64_t wall_ms() const noexcept = 0;
  /// Of the system's clock only the whole seconds, which cost little more than a load.
  [[nodiscard]] std::int64_t rough_wall_ms() const noexcept {
    return is_system_ ? std::time(nullptr) * 1000 : wall_ms();
  }

 protected:
  explicit Clock(bool is_system = false) noexcept : is_system_(is_system) {}

 private:
  bool is_system_;
};

/// Its now() is CLOCK_MONOTONIC. Any thread may use it.
const Clock& system_clock() noexcept;

/// Stands still until it is moved. It starts at zero, at the given date.
class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(std::int64_t start_ms = 0) noexcept : start_ms_(start_ms) {}

  /// An instant that has passed leaves it where it is.
  void advance_to(Nanos instant) noexcept { now_ = instant > now_ ? instant : now_; }

  [[nodiscard]] Nanos now() const noexcept override { return now_; }
  [[nodiscard]] std::int64_t wall_ms() const noexcept override {
    return start_ms_ + std::chrono::floor<std::chrono::milliseconds>(now_).count();
  }

 private:
  std::int64_t start_ms_;
  Nanos now_{0};
};

}  // namespace weir
