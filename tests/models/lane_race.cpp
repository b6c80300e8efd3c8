// Three threads on one Lane, with messages that are plain memory. run.sh builds it with
// ThreadSanitizer: as it is, and with each of the lane's release stores made relaxed in turn.

#include <cstdint>
#include <thread>

#include "runtime/lane.hpp"

int main() {
  constexpr std::uint64_t kMessages = 200;
  weir::Lane<std::uint64_t, std::uint64_t> lane(2);
  const auto has_two_parts = [](std::uint64_t number) { return number % 3 == 0; };

  const std::jthread producer([&] {
    for (std::uint64_t number = 0; number < kMessages; ++number) {
      while (!lane.has_room()) std::this_thread::yield();
      lane.request() = number;
      lane.send();
    }
  });
  const std::jthread worker([&] {
    for (std::uint64_t number = 0; number < kMessages; ++number) {
      while (lane.receive() == nullptr) std::this_thread::yield();
      if (has_two_parts(number)) {
        lane.reply() = *lane.receive();
        lane.pause();
        while (lane.is_paused()) std::this_thread::yield();
      }
      lane.reply() = 2 * *lane.receive();
      lane.answer();
    }
  });

  bool all_right = true;
  for (std::uint64_t number = 0; number < kMessages; ++number) {
    if (has_two_parts(number)) {
      while (lane.collect_part() == nullptr) std::this_thread::yield();
      all_right &= *lane.collect_part() == number;
      lane.resume();
    }
    while (lane.collect() == nullptr) std::this_thread::yield();
    all_right &= *lane.collect() == 2 * number;
    lane.release();
  }
  return all_right ? 0 : 1;
}
