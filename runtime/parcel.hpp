#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "operators/base/frame.hpp"
#include "operators/base/text_buffer.hpp"
#include "operators/engine/input_chunk.hpp"
#include "operators/plan/plan.hpp"
#include "runtime/snapshot/barrier.hpp"

namespace weir {

/// Some rows of a frame, packed: their count, the cut's masks, its columns and its text.
class Page {
 public:
  static std::size_t cells_for(const Cut& cut, std::size_t rows) noexcept {
    return 1 + cut.masks.size() * Mask::words_for(rows) +
           (cut.columns.size() + cut.texts.size()) * rows;
  }

  Page(const Cut& cut, const Cell* cells) noexcept : cut_(&cut), cells_(cells) {}

  [[nodiscard]] std::size_t rows() const noexcept { return bits_of(cells_[0]); }
  /// The cut's columns, then its texts.
  [[nodiscard]] const Cell* column(std::size_t index) const noexcept {
    return masks() + cut_->masks.size() * Mask::words_for(rows()) + index * rows();
  }
  [[nodiscard]] Origin origin(std::size_t row) const noexcept {
    return std::bit_cast<Origin>(column(0)[row]);
  }

  /// Makes them the frame's rows. Its text then refers to the parcel.
  void unpack(Frame& frame) const noexcept;
  /// Whether every row is in every mask.
  [[nodiscard]] bool is_full() const noexcept;
  /// Puts each row where its origin's sequence says, in a frame that blank() has emptied. If the
  /// frame will be `full`, its masks are left to the caller.
  void scatter(Frame& frame, bool full) const noexcept;
  void copy_row(std::size_t row, Frame& frame, std::size_t to) const noexcept;
  static void blank(const Cut& cut, Frame& frame, std::size_t rows) noexcept;

 private:
  [[nodiscard]] const Cell* masks() const noexcept { return cells_ + 1; }
  [[nodiscard]] Mask mask(std::size_t index) const noexcept;

  const Cut* cut_;
  const Cell* cells_;
};

/// One worker's share of a chunk, on its way there or back. It has one page, unless operators emit
/// several messages for a row. What one row needs comes first, and fits two cache lines.
class Parcel {
 public:
  struct Header {
    std::uint64_t number = 0;  ///< Of the chunk, among its inlet's.
    ChunkHeader chunk;
  };

  /// Makes room for a full page, so that the lane never allocates for one.
  void reserve(const Cut& cut);
  void start(const Header& given, std::size_t parts_in_all, std::size_t rows_answered_for) noexcept;
  void set_trouble(const Chunk& chunk) noexcept;
  /// Takes the chunk's clock, and refers to its numbers, as a reply may to those of its request.
  void set_context(const InputChunk& chunk) noexcept {
    has_context_ = chunk.clock != kEarliest || chunk.numbers != nullptr;
    if (!has_context_) return;
    clock_ = chunk.clock;
    numbers_ = chunk.numbers;
  }
  /// The same, with a copy of the numbers.
  void keep_context(const InputChunk& chunk) noexcept;
  /// Adds a page of the frame's `picked` rows, in rising order, with copies of their text.
  void add(const Cut& cut, Frame& frame, std::span<const std::uint8_t> picked);
  /// The same, for all its rows.
  void add(const Cut& cut, Frame& frame);

  template <class Visit>
  void for_each_page(const Cut& cut, Visit visit) const {
    const Cell* cells = used_ <= near_.size() ? near_.data() : far_.get();
    for (std::size_t at = 0; at < used_;) {
      const Page page(cut, cells + at);
      at += Page::cells_for(cut, page.rows());
      visit(page);
    }
  }

  /// Gives the chunk its context, and adds its faults to the chunk's.
  void tell(InputChunk& chunk) const noexcept {
    chunk.clock = has_context_ ? clock_ : kEarliest;
    chunk.numbers = has_context_ ? numbers_ : nullptr;
    if (header.chunk.has_faults) chunk.note().add(faults_);
  }

  Header header;
  std::uint16_t parts = 0;           ///< How many parcels the chunk became.
  std::uint16_t share = 0;           ///< How many of the chunk's rows this one answers for.
  std::uint16_t behind_failure = 0;  ///< Of those, in a reply with an error.
  Epoch epoch = 0;

 private:
  Cell* extend(std::size_t cells);
  template <class Gather, class PackMask>
  void pack(const Cut& cut, Frame& frame, std::size_t rows, Gather gather, PackMask pack_mask);

  bool has_text_ = false;
  bool has_context_ = false;  // Most programs have none, and so never touch its cache line.
  std::size_t used_ = 0;
  std::array<Cell, 16> near_{};
  std::unique_ptr<Cell[]> far_;
  std::size_t capacity_ = 0;
  TextBuffer text_;
  RowFaults faults_;
  Time clock_ = kEarliest;
  const std::uint64_t* numbers_ = nullptr;
  std::unique_ptr<std::uint64_t[]> kept_numbers_;
};

/// Finds the rows that have a message in any of the cut's masks, and returns how many.
std::size_t live_rows(const Cut& cut, Frame& frame, Mask& live) noexcept;

}  // namespace weir
