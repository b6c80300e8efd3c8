#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "operators/base/cell.hpp"
#include "support/pages.hpp"

namespace weir {

/// Owns the long text of a batch of cells. It keeps its memory when cleared, so it stops
/// allocating once it has held the largest batch.
class TextBuffer {
 public:
  /// A cell with the same text, valid until clear().
  Cell keep(Cell text) {
    if (!is_long_text(text)) return text;
    const std::size_t bytes = round_up(long_text_bytes(text), alignof(std::string_view));
    while (block_ < blocks_.size() && used_ + bytes > blocks_[block_].size()) {
      ++block_;
      used_ = 0;
    }
    if (block_ == blocks_.size()) {
      blocks_.emplace_back(std::max({bytes, capacity_, kFirstBlockBytes}));
      capacity_ += blocks_.back().size();
    }
    used_ += bytes;
    return copy_long_text(text, blocks_[block_].data() + used_ - bytes);
  }

  void clear() noexcept { block_ = used_ = 0; }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return capacity_; }

 private:
  static constexpr std::size_t kFirstBlockBytes = 16 << 10;

  std::vector<std::vector<std::byte>> blocks_;
  std::size_t block_ = 0;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace weir
