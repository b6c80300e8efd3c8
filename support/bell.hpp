#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "support/pages.hpp"

namespace weir {

/// Lets any number of threads sleep until a condition holds, without missing the change.
///
/// A waiter calls arm(), tests its condition, and only then calls sleep(). A thread that changes
/// the condition calls ring() afterwards. Every write to `word_` is a read-modify-write, so all
/// fall in one order and each sees the one before:
/// 1. A ring() ordered before the arm() is acquired by it, so the waiter's test sees the change.
/// 2. One ordered after it changes the word, so sleep() returns at once, or sees kArmed and wakes.
/// There is no standalone fence, so ThreadSanitizer can follow it.
class Bell {
 public:
  static constexpr std::chrono::nanoseconds kForever = std::chrono::nanoseconds::max();

  /// Returns whether anyone had armed it. If not, it makes no system call.
  bool ring() noexcept {
    // Release: the change, to a later arm(). Acquire: what a waiter set up before its arm().
    if ((word_.fetch_add(kRung, std::memory_order_acq_rel) & kArmed) == 0) return false;
    wake();
    return true;
  }

  /// Returns the ticket for sleep().
  std::uint32_t arm() noexcept {
    // Pairs with ring(), in both directions.
    return word_.fetch_or(kArmed, std::memory_order_acq_rel) | kArmed;
  }

  /// May return early; test the condition again.
  void sleep(std::uint32_t ticket, std::chrono::nanoseconds timeout = kForever) noexcept;

 private:
  static constexpr std::uint32_t kArmed = 1;
  static constexpr std::uint32_t kRung = 2;

  void wake() noexcept;

  // Starts just short of wrapping, so that every long test passes through it.
  alignas(kCacheLineBytes) std::atomic<std::uint32_t> word_{-kRung * 1000};
};

/// Paces a loop that polls for another thread's work.
class Backoff {
 public:
  void pause() noexcept {
    if (++rounds_ % kRoundsPerYield != 0) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    } else {
      yield();  // The thread that we wait for may need this core.
    }
  }

  /// Whether it has spun for about as long as sleeping and waking would cost.
  [[nodiscard]] bool tired() const noexcept { return rounds_ >= 4 * kRoundsPerYield; }

 private:
  static constexpr std::uint64_t kRoundsPerYield = 128;
  static void yield() noexcept;

  std::uint64_t rounds_ = 0;
};

/// Returns once `ready()` holds. `bell` must be rung after any change that makes it hold.
template <class Ready, class BeforeSleep = void (*)()>
void wait_until(Bell& bell, bool may_sleep, Ready ready, BeforeSleep before_sleep = [] {}) {
  for (Backoff backoff; !ready();) {
    if (!may_sleep || !backoff.tired()) {
      backoff.pause();
      continue;
    }
    const std::uint32_t ticket = bell.arm();
    if (ready()) return;
    before_sleep();
    bell.sleep(ticket);
  }
}

}  // namespace weir
