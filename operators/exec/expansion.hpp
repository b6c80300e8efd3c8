#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "operators/exec/runner.hpp"

namespace weir {

/// Builds the frame after a node that can emit several messages for one row.
///
/// Every row of the old frame becomes one or more rows of the new one. The first keeps the old
/// masks; the others have only the columns, so later nodes find their time, key and slot but see no
/// message twice. All streams thus stay in one sequence, in the order of their causes, and the
/// rest of the plan stays batched. A full frame is run to the end of the plan before the next.
class Expansion {
 public:
  /// Thrown through the node when a later one has failed.
  struct Halt {};

  Expansion(Runner& runner, Runner::Segment& from, Runner::Segment& to, const Cut& carried,
            std::vector<Mask*> written, std::vector<Cell*> written_text);

  /// The row of the new frame that continues `row`. Rows must be asked for in order, and not
  /// again after a flush_before() or an extra_row().
  std::size_t first_row(std::size_t row) {
    assert(row + 1 >= next_);
    while (next_ <= row) append(next_++, true);
    return size_ - 1;
  }

  /// One more row after first_row(row).
  std::size_t extra_row(std::size_t row) {
    append(row, false);
    return size_ - 1;
  }

  /// Runs the rest of the plan on every row before `row`.
  void flush_before(std::size_t row) {
    while (next_ < row) append(next_++, true);
    flush();
  }

 private:
  friend class Runner;

  void start() noexcept;
  /// Forgets the rows made from `row` on that have not been run yet.
  void drop_from(std::size_t row) noexcept;
  void append(std::size_t row, bool first) {
    if (size_ == kFrameRows) flush();
    if (!first) extra_.set(size_);
    sources_[size_++] = static_cast<std::uint8_t>(row);
  }
  void flush();

  Runner& runner_;
  Runner::Segment& from_;
  Runner::Segment& to_;
  const Cut& carried_;
  std::vector<Mask*> written_;
  std::vector<Cell*> written_text_;
  std::array<std::uint8_t, kFrameRows> sources_{};
  Mask extra_;
  std::size_t size_ = 0;
  std::size_t next_ = 0;
};

}  // namespace weir
