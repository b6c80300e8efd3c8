#include "scheduler/clock.hpp"

#include <ctime>

namespace weir {
namespace {

class SystemClock final : public Clock {
 public:
  SystemClock() noexcept : Clock(true) {}

  Nanos now() const noexcept override {
    const timespec time = read(CLOCK_MONOTONIC);
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
  }
  std::int64_t wall_ms() const noexcept override {
    const timespec time = read(CLOCK_REALTIME);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  }

 private:
  static timespec read(clockid_t clock) noexcept {
    timespec time;
    clock_gettime(clock, &time);
    return time;
  }
};

}  // namespace

const Clock& system_clock() noexcept {
  static const SystemClock clock;
  return clock;
}

}  // namespace weir
