#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "support/bell.hpp"

namespace weir {

/// Decides who may use one producer's state: its push, or a snapshot between two pushes.
///
/// Every write is a read-modify-write of one word, so of any two threads one sees the other.
/// Whoever takes the state acquires, and whoever leaves it releases.
class Gate {
 public:
  struct Seen {
    bool closed;
    bool wanted;  ///< A snapshot has work to do here.
  };

  // The producer's own thread.

  /// It waits only if a snapshot has found the producer silent, and is reading it now.
  Seen enter() noexcept { return once_free(word_.fetch_add(kInside, std::memory_order_acquire)); }
  /// Enters unless the producer has yet to be cut, or is being cut now.
  std::optional<Seen> enter_unless_uncut() noexcept {
    // Relaxed: a first guess, which the exchange checks.
    std::uint32_t word = word_.load(std::memory_order_relaxed);
    while ((word & kUncut) == 0) {
      if (word_.compare_exchange_weak(word, word + kInside, std::memory_order_acquire,
                                      std::memory_order_relaxed))
        return Seen{once_free(word).closed, false};
    }
    return std::nullopt;
  }
  /// Returns whether a snapshot has work to do here.
  bool leave() noexcept {
    return (word_.fetch_sub(kInside, std::memory_order_release) & kWanted) != 0;
  }

  // Any thread.

  /// Release: what the snapshot has set up, to whoever does the work.
  void want() noexcept { word_.fetch_or(kWanted | kUncut, std::memory_order_release); }
  /// Succeeds if there is work to do, and nobody is inside or at it. A cut is work only for
  /// one who `may_cut`.
  [[nodiscard]] bool try_hold(bool may_cut = true) noexcept {
    std::uint32_t word = word_.load(std::memory_order_relaxed);
    while ((word & ~(may_cut ? kClosed | kUncut : kClosed)) == kWanted) {
      if (word_.compare_exchange_weak(word, word | kHeld, std::memory_order_acquire,
                                      std::memory_order_relaxed))
        return true;
    }
    return false;
  }
  /// The producer must have been cut.
  void release(bool work_is_done) noexcept {
    word_.fetch_and(~(kHeld | kUncut | (work_is_done ? kWanted : 0)), std::memory_order_release);
  }

  /// Relaxed: either a push is refused or wait_until_left() sees it inside, by the order alone.
  void close() noexcept { word_.fetch_or(kClosed, std::memory_order_relaxed); }
  /// Relaxed: close() is followed by a ring of the bell that a waiting push is on.
  [[nodiscard]] bool closed() const noexcept {
    return (word_.load(std::memory_order_relaxed) & kClosed) != 0;
  }
  /// Acquire: sees all that the push sent. One that finds the gate closed returns within a chunk.
  void wait_until_left() const noexcept {
    for (Backoff backoff; (word_.load(std::memory_order_acquire) & kInside) != 0;) backoff.pause();
  }

 private:
  static constexpr std::uint32_t kInside = 1;
  static constexpr std::uint32_t kClosed = 2;
  static constexpr std::uint32_t kWanted = 4;
  static constexpr std::uint32_t kHeld = 8;
  static constexpr std::uint32_t kUncut = 16;

  Seen once_free(std::uint32_t word) const noexcept {
    for (Backoff backoff; (word & kHeld) != 0; word = word_.load(std::memory_order_acquire))
        [[unlikely]] {
      backoff.pause();
    }
    return {(word & kClosed) != 0, (word & kWanted) != 0};
  }

  std::atomic<std::uint32_t> word_{0};
};

}  // namespace weir
