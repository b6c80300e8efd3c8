#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "support/pages.hpp"

namespace weir {

/// A bounded queue from a producer to a worker and on to a collector, one thread at a time in each
/// role. Requests and replies are built in place, and their memory is used again.
///
/// Exchange number n uses slot n % capacity, and passes three points:
/// 1. send() stores n + 1 in the request's stamp. Release, so the worker that acquires it sees the
///    request, and that the reply's last reader had finished (by 3).
/// 2. answer() stores n + 1 in the reply's stamp. Release, so the collector sees the reply.
/// 3. release() stores n + 1 in `released_`. Release, so the producer that acquires it may write
///    the slot again.
/// Between 1 and 2, the worker may hand over a long reply in parts:
/// a. pause() stores n + 1 in `paused_`. Release, so the collector that acquires it sees the part.
/// b. resume() stores 0 there. Release, so the worker that acquires it may write the reply again.
/// A stamp shares a cache line with the start of what it guards, so a small message crosses from
/// one core to another in one transfer. The counts are 64 bits, and never wrap.
template <class Request, class Reply>
class Lane {
 public:
  /// `capacity` is a power of two.
  explicit Lane(std::size_t capacity) : mask_(capacity - 1), slots_(new Slot[capacity]) {}

  [[nodiscard]] std::size_t capacity() const noexcept { return mask_ + 1; }

  /// Before any thread uses the lane.
  template <class Prepare>
  void prepare(Prepare prepare) {
    for (std::size_t i = 0; i <= mask_; ++i) prepare(slots_[i].request, slots_[i].reply);
  }

  // The producer.

  [[nodiscard]] bool has_room(std::size_t count = 1) noexcept {
    if (sent() + count - known_released_ <= capacity()) return true;
    known_released_ = released();
    return sent() + count - known_released_ <= capacity();
  }
  /// The next request to fill; there must be room.
  [[nodiscard]] Request& request() noexcept { return slot(sent()).request; }
  void send() noexcept {
    const std::uint64_t number = sent();
    slot(number).sent.store(number + 1, std::memory_order_release);
    sent_.store(number + 1, std::memory_order_relaxed);
  }

  // The worker.

  [[nodiscard]] const Request* receive() noexcept {
    Slot& next = slot(answered_);
    fetch_second_line(next.sent);
    return next.sent.load(std::memory_order_acquire) == answered_ + 1 ? &next.request : nullptr;
  }
  /// The reply to what receive() gave.
  [[nodiscard]] Reply& reply() noexcept { return slot(answered_).reply; }
  void answer() noexcept {
    slot(answered_).answered.store(answered_ + 1, std::memory_order_release);
    ++answered_;
  }
  /// It must not touch the reply for as long as is_paused().
  void pause() noexcept { paused_.store(answered_ + 1, std::memory_order_release); }
  [[nodiscard]] bool is_paused() const noexcept {
    return paused_.load(std::memory_order_acquire) != 0;
  }

  // The collector.

  [[nodiscard]] const Reply* collect() noexcept {
    const std::uint64_t number = released_.load(std::memory_order_relaxed);  // Its own.
    fetch_second_line(slot(number).answered);
    return is_answered(number + 1) ? &slot(number).reply : nullptr;
  }
  /// The part of the next reply at which the worker has paused, if it has.
  [[nodiscard]] const Reply* collect_part() noexcept {
    const std::uint64_t number = released_.load(std::memory_order_relaxed);  // Its own.
    return paused_.load(std::memory_order_acquire) == number + 1 ? &slot(number).reply : nullptr;
  }
  void resume() noexcept { paused_.store(0, std::memory_order_release); }
  /// Returns how many have been released.
  std::uint64_t release() noexcept {
    const std::uint64_t count = released_.load(std::memory_order_relaxed) + 1;
    released_.store(count, std::memory_order_release);
    return count;
  }

  // Any thread.

  /// Relaxed: only a count. Whoever needs it to be up to date has synchronised with the producer.
  [[nodiscard]] std::uint64_t sent() const noexcept {
    return sent_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t released() const noexcept {
    return released_.load(std::memory_order_acquire);
  }
  /// Whether the first `count` requests have been answered.
  [[nodiscard]] bool is_answered(std::uint64_t count) const noexcept {
    return slot(count - 1).answered.load(std::memory_order_acquire) >= count;
  }

 private:
  /// Neighbouring lines are fetched in pairs.
  static constexpr std::size_t kApart = 2 * kCacheLineBytes;

  struct Slot {
    alignas(kApart) std::atomic<std::uint64_t> sent{0};
    Request request;
    alignas(kApart) std::atomic<std::uint64_t> answered{0};
    Reply reply;
  };

  /// While a stamp is polled. A row runs on into the next line, which would otherwise be asked for
  /// only once the first had come.
  static void fetch_second_line(const std::atomic<std::uint64_t>& stamp) noexcept {
    __builtin_prefetch(reinterpret_cast<const std::byte*>(&stamp) + kCacheLineBytes);
  }

  [[nodiscard]] Slot& slot(std::uint64_t number) const noexcept { return slots_[number & mask_]; }

  std::size_t mask_;
  std::unique_ptr<Slot[]> slots_;
  alignas(kApart) std::atomic<std::uint64_t> sent_{0};
  std::uint64_t known_released_ = 0;
  alignas(kApart) std::uint64_t answered_ = 0;
  alignas(kApart) std::atomic<std::uint64_t> released_{0};
  alignas(kApart) std::atomic<std::uint64_t> paused_{0};
};

}  // namespace weir
