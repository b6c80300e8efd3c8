#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "io/row_block.hpp"
#include "support/stream_clock.hpp"

namespace weir::io {

/// In what order rows must come to give the results that they would give sorted by time.
struct OrderRule {
  /// By port, the columns of the key whose rows must be in order, whichever port they go to. If
  /// there are none, all rows must be.
  std::vector<std::vector<std::size_t>> keys;
  /// A row may be so far behind the highest time. There are then no keys.
  Time lateness = 0;
  /// A key starts afresh when the stream's clock has risen by more than this since its last row, so
  /// other keys' rows must not run that far ahead of it.
  std::optional<Time> ttl;
};

/// Finds the rows that break an OrderRule. Keys are told apart by a hash of 64 bits.
class OrderCheck {
 public:
  explicit OrderCheck(OrderRule rule);

  /// Takes note of rows until one breaks the rule, and returns how many came before that.
  [[nodiscard]] std::size_t admit(const RowBlock& block, const Stretch& rows);
  /// Whether none of a block's rows does. It takes note of all the others.
  [[nodiscard]] bool admit(const RowBlock& block);

  /// Of all rows so far.
  [[nodiscard]] Time highest() const noexcept { return highest_; }

 private:
  /// A key's last row.
  struct Entry {
    std::uint64_t key = 0;  // 0 if the entry is free.
    Time time = INT64_MIN;
    std::size_t rank = 0;
    Time clock = INT64_MIN;  // When it came, or its own time if that was later.
  };

  [[nodiscard]] bool admit(Entry& last, Time time, std::size_t rank) noexcept;
  [[nodiscard]] bool has_expired(const Entry& last, Time clock) const noexcept;
  [[nodiscard]] Entry& find(std::uint64_t key);
  void grow();

  OrderRule rule_;
  Time highest_ = INT64_MIN;
  StreamClock clock_;           // Only with a ttl.
  std::vector<Entry> entries_;  // Open addressing; the size is a power of two.
  std::size_t used_ = 0;
};

}  // namespace weir::io
