#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "scheduler/core/envelope.hpp"

namespace weir::scheduling {

/// Where any thread leaves an offer or feedback, without a lock, for one thread at a time to fetch.
class Mailbox {
 public:
  enum class News : std::uint8_t { kOffered, kDone, kFailed };

  struct Letter {
    Envelope* envelope;
    News news;
  };

  Mailbox();
  ~Mailbox();

  /// Any thread. An offer's envelope must have its `sequence`.
  void post(Letter letter) noexcept;

  /// True if a post() that returned before this call has not been fetched; now and then also if
  /// none has. Relaxed: the count only rises, and fetch() reads it again.
  [[nodiscard]] bool has_mail() const noexcept {
    return posted_.load(std::memory_order_relaxed) != fetched_;
  }

  /// All that was posted before the call, valid until the next: feedback, then offers by sequence.
  std::span<const Letter> fetch();

 private:
  struct Queue;

  std::unique_ptr<Queue> queue_;
  std::vector<Letter> letters_;
  std::uint64_t fetched_ = 0;  // posted_, when the last fetch() began.
  /// Release in post(), acquire in fetch(): so that finds every letter that has been counted.
  alignas(64) std::atomic<std::uint64_t> posted_{0};
};

}  // namespace weir::scheduling
