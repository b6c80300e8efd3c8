#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "io/failure.hpp"
#include "io/read/block.hpp"

namespace weir::load {

/// How far to move the times of some rows each time that they are repeated: by their span, and by
/// their mean gap so that the seam is like any other place.
class Laps {
 public:
  void add(const io::RowBlock& block) noexcept {
    for (const auto [port, first, count] : block.stretches) {
      for (const Time time : std::span(block.ports[port].times).subspan(first, count)) {
        first_ = std::min(first_, time);
        last_ = std::max(last_, time);
      }
      rows_ += count;
    }
  }

  [[nodiscard]] std::uint64_t rows() const noexcept { return rows_; }

  /// The shift of the next lap; nothing if its times would be too large. There must be rows.
  [[nodiscard]] std::optional<Time> after(Time shift) const noexcept {
    const __int128 span = __int128{last_} - first_;
    const __int128 gap = span / std::max<std::uint64_t>(rows_ - 1, 1);
    const __int128 next = shift + span + std::max<__int128>(gap, 1);
    if (next + std::max<Time>(last_, 0) > std::numeric_limits<Time>::max()) return std::nullopt;
    return static_cast<Time>(next);
  }

  [[nodiscard]] static io::Failure exhausted() {
    return io::run_failure(
        "the input spans too many ticks to be repeated so often; give a coarser --time-unit");
  }

 private:
  Time first_ = std::numeric_limits<Time>::max();
  Time last_ = std::numeric_limits<Time>::min();
  std::uint64_t rows_ = 0;
};

}  // namespace weir::load
