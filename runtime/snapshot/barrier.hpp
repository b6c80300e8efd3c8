#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "support/bell.hpp"
#include "weir/snapshot.hpp"

namespace weir {

/// Counts barriers. One ends before the next begins, so it need only tell two apart.
using Epoch = std::uint8_t;

/// What the threads of a Runtime share of one snapshot.
///
/// 1. The coordinator calls open(), and asks each producer for a cut.
/// 2. A producer is cut between two pushes. Its later parcels carry the new epoch.
/// 3. The last cut publishes the epoch. Every parcel of the old one has then been sent.
/// 4. A worker reads no parcel of the new epoch until it has seen 3 and then found no old one. The
///    merge likewise waits until it has released all that were sent before the cuts.
/// 5. Each of them fixes its state, goes on, and calls finish() once that is copied.
class Barrier {
 public:
  /// The coordinator's request to each producer publishes all this, so the stores are relaxed.
  void open(Snapshot snapshot, std::size_t producers, std::size_t finishers) noexcept {
    snapshot_ = std::move(snapshot);
    ++opened_;
    uncut_.store(producers, std::memory_order_relaxed);
    unfinished_.store(finishers, std::memory_order_relaxed);
  }
  /// For a producer that has been asked for a cut, or is being made.
  [[nodiscard]] Epoch opened() const noexcept { return opened_; }
  /// Each producer writes its own position before cut(). All may be read once that is published.
  [[nodiscard]] Snapshot& snapshot() noexcept { return snapshot_; }

  /// Returns whether it was the last.
  bool cut() noexcept {
    // Acquire and release: the last sees the others' parcels and positions, and hands them on.
    if (uncut_.fetch_sub(1, std::memory_order_acq_rel) != 1) return false;
    published_.store(opened_, std::memory_order_release);
    return true;
  }
  [[nodiscard]] Epoch published() const noexcept {
    return published_.load(std::memory_order_acquire);
  }

  void finish() noexcept {
    // Release: the copy, to the coordinator that acquires a count of 0.
    if (unfinished_.fetch_sub(1, std::memory_order_release) == 1) bell.ring();
  }
  [[nodiscard]] bool finished() const noexcept {
    return unfinished_.load(std::memory_order_acquire) == 0;
  }

  Bell bell;  ///< The coordinator's.

 private:
  // On a line of its own: workers read it between batches.
  alignas(kCacheLineBytes) std::atomic<Epoch> published_{0};
  alignas(kCacheLineBytes) std::atomic<std::size_t> uncut_{0};
  std::atomic<std::size_t> unfinished_{0};
  Epoch opened_ = 0;
  Snapshot snapshot_;
};

}  // namespace weir
