#pragma once

// Ways to send a number to another thread and get it back, all with the same three calls.

#include <concurrentqueue.h>
#include <readerwriterqueue.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/lane.hpp"

namespace weir::perf {

/// The most messages on their way at once.
inline constexpr std::size_t kInFlight = 64;

class LaneEcho {
 public:
  bool send(std::uint64_t message) {
    if (!lane_.has_room()) return false;
    lane_.request() = message;
    lane_.send();
    return true;
  }
  void serve() {
    if (const std::uint64_t* request = lane_.receive()) {
      lane_.reply() = *request;
      lane_.answer();
    }
  }
  bool collect(std::uint64_t& message) {
    const std::uint64_t* reply = lane_.collect();
    if (reply == nullptr) return false;
    message = *reply;
    lane_.release();
    return true;
  }

 private:
  Lane<std::uint64_t, std::uint64_t> lane_{kInFlight};
};

/// One queue each way.
template <class Queue>
class QueueEcho {
 public:
  bool send(std::uint64_t message) { return there_.try_enqueue(message); }
  void serve() {
    if (std::uint64_t message = 0; there_.try_dequeue(message)) {
      while (!back_.try_enqueue(message)) {
      }
    }
  }
  bool collect(std::uint64_t& message) { return back_.try_dequeue(message); }

 private:
  Queue there_;
  Queue back_;
};

/// The textbook SPSC ring. Each side's release hands the slots behind its index to the other side,
/// which rereads that index only when its own copy says full or empty.
class BareRing {
 public:
  bool try_enqueue(std::uint64_t message) {
    const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    if (tail - known_head_ == kInFlight) known_head_ = head_.load(std::memory_order_acquire);
    if (tail - known_head_ == kInFlight) return false;
    slots_[tail % kInFlight] = message;
    tail_.store(tail + 1, std::memory_order_release);
    return true;
  }
  bool try_dequeue(std::uint64_t& message) {
    const std::uint64_t head = head_.load(std::memory_order_relaxed);
    if (head == known_tail_) known_tail_ = tail_.load(std::memory_order_acquire);
    if (head == known_tail_) return false;
    message = slots_[head % kInFlight];
    head_.store(head + 1, std::memory_order_release);
    return true;
  }

 private:
  static constexpr std::size_t kApart = 2 * kCacheLineBytes;

  alignas(kApart) std::array<std::uint64_t, kInFlight> slots_{};
  alignas(kApart) std::atomic<std::uint64_t> tail_{0};
  alignas(kApart) std::uint64_t known_head_ = 0;
  alignas(kApart) std::atomic<std::uint64_t> head_{0};
  alignas(kApart) std::uint64_t known_tail_ = 0;
};

/// ConcurrentQueue on its fastest path, with a token.
class TokenQueue {
 public:
  bool try_enqueue(std::uint64_t message) { return queue_.try_enqueue(token_, message); }
  bool try_dequeue(std::uint64_t& message) {
    return token_.valid() && queue_.try_dequeue_from_producer(token_, message);
  }

 private:
  moodycamel::ConcurrentQueue<std::uint64_t> queue_{2 * kInFlight};
  moodycamel::ProducerToken token_{queue_};
};

struct ReaderWriterQueue : moodycamel::ReaderWriterQueue<std::uint64_t> {
  ReaderWriterQueue() : moodycamel::ReaderWriterQueue<std::uint64_t>(kInFlight) {}
};

using BareEcho = QueueEcho<BareRing>;
using ReaderWriterEcho = QueueEcho<ReaderWriterQueue>;
using ConcurrentEcho = QueueEcho<TokenQueue>;

}  // namespace weir::perf
