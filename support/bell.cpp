#include "support/bell.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace weir {

void Bell::sleep(std::uint32_t ticket, std::chrono::nanoseconds timeout) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec relative{seconds.count(), (timeout - seconds).count()};
  syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, ticket, timeout == kForever ? nullptr : &relative);
}

void Bell::wake() noexcept {
  // Relaxed: a waiter whose arm() this erases holds a ticket with kArmed set, so it is either
  // refused by the futex or woken below.
  word_.fetch_and(~kArmed, std::memory_order_relaxed);
  syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void Backoff::yield() noexcept { sched_yield(); }

}  // namespace weir
