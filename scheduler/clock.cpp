#include "scheduler/clock.hpp"

#include <ctime>

namespace weir {
namespace {

class SystemClock final : public Clock {
 public:
  Nanos now() const noexcept override {
    const timespec time = read(CLOCK_MONOTONIC);
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
  }
  std::int64_t wall_ms() const noexcept override { return in_ms(read(CLOCK_REALTIME)); }
  std::int64_t rough_wall_ms() const noexcept override {
    return in_ms(read(CLOCK_REALTIME_COARSE));
  }

 private:
  static timespec read(clockid_t clock) noexcept {
    timespec time;
    clock_gettime(clock, &time);
    return time;
  }
  static std::int64_t in_ms(timespec time) noexcept {
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  }
};

}  // namespace

const Clock& system_clock() noexcept {
  static const SystemClock clock;
  return clock;
}

}  // namespace weir
