#pragma once

#include <atomic>

namespace weir::io {

/// Asks for reading to end, and ends the waits that are under way. Unlike std::stop_source, it may
/// be used in a signal handler, and waited for with poll().
class StopSource {
 public:
  /// Throws an Error (kSystem).
  StopSource();
  StopSource(const StopSource&) = delete;
  StopSource& operator=(const StopSource&) = delete;
  ~StopSource();

  void request() noexcept;
  /// Lets regular files be read again. A wait for anything else still ends at once.
  void withdraw() noexcept { requested_.store(false, std::memory_order_relaxed); }

 private:
  friend class StopToken;

  std::atomic<bool> requested_{false};  // Relaxed: it publishes nothing but itself.
  int descriptor_;
};

/// Watches a StopSource, which must outlive it; by default, none.
class StopToken {
 public:
  StopToken() = default;
  explicit StopToken(const StopSource& source) noexcept : source_(&source) {}

  [[nodiscard]] bool requested() const noexcept {
    return source_ != nullptr && source_->requested_.load(std::memory_order_relaxed);
  }
  /// Becomes readable at a request; -1 if none can come.
  [[nodiscard]] int descriptor() const noexcept {
    return source_ != nullptr ? source_->descriptor_ : -1;
  }

 private:
  const StopSource* source_ = nullptr;
};

}  // namespace weir::io
