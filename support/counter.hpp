#pragma once

#include <atomic>
#include <cstdint>

namespace weir {

/// A statistic that one thread at a time writes and any thread may read.
///
/// Relaxed: it publishes nothing else, and with one writer a load and a store lose no update.
class Counter {
 public:
  void operator+=(std::uint64_t amount) noexcept {
    value_.store(get() + amount, std::memory_order_relaxed);
  }
  void operator-=(std::uint64_t amount) noexcept { *this += -amount; }
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace weir
