#include "runtime/parcel.hpp"

#include <algorithm>
#include <cstring>

#include "operators/base/prefetch.hpp"

namespace weir {
namespace {

void copy_cells(const Cell* from, std::size_t count, Cell* to) noexcept {
  if (count == 1) {
    *to = *from;
  } else {
    std::memcpy(to, from, count * sizeof(Cell));
  }
}

/// Calls `visit(index, register)` for the cut's columns and then its texts.
template <class Visit>
void for_each_column(const Cut& cut, Visit visit) {
  std::size_t index = 0;
  for (const Register at : cut.columns) visit(index++, at);
  for (const Register at : cut.texts) visit(index++, at);
}

}  // namespace

Mask Page::mask(std::size_t index) const noexcept {
  const std::size_t words = Mask::words_for(rows());
  Mask mask;
  for (std::size_t w = 0; w < words; ++w) mask.words[w] = bits_of(masks()[index * words + w]);
  return mask;
}

void Page::unpack(Frame& frame) const noexcept {
  const std::size_t count = frame.rows = rows();
  const Cell* cells = masks();
  for (const Register at : cut_->masks) {
    for (std::size_t w = 0; w < Mask::words_for(count); ++w)
      frame.mask(at)->words[w] = bits_of(*cells++);
  }
  for_each_column(*cut_, [&](std::size_t index, Register at) {
    copy_cells(cells + index * count, count, frame.column(at));
  });
}

void Page::blank(const Cut& cut, Frame& frame, std::size_t rows) noexcept {
  frame.rows = rows;
  for (const Register at : cut.masks) frame.mask(at)->clear();
  for (const Register at : cut.texts) std::fill_n(frame.column(at), rows, 0.0);
}

bool Page::is_full() const noexcept {
  for (std::size_t index = 0; index < cut_->masks.size(); ++index) {
    if (!mask(index).all(rows())) return false;
  }
  return true;
}

void Page::scatter(Frame& frame, bool full) const noexcept {
  const std::size_t count = rows();
  std::array<std::uint8_t, kFrameRows> places;
  const Cell* origins = column(0);
  for (std::size_t i = 0; i < count; ++i) places[i] = std::bit_cast<Origin>(origins[i]).sequence;
  for (std::size_t index = 0; !full && index < cut_->masks.size(); ++index) {
    Mask& target = *frame.mask(cut_->masks[index]);
    mask(index).for_each(count, [&](std::size_t i) { target.set(places[i]); });
  }
  for_each_column(*cut_, [&](std::size_t index, Register at) {
    if (at == Frame::kOrigins) return;  // The caller numbers them.
    const Cell* from = column(index);
    Cell* to = frame.column(at);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) to[places[i]] = from[i];
  });
}

void Page::copy_row(std::size_t row, Frame& frame, std::size_t to) const noexcept {
  const std::size_t words = Mask::words_for(rows());
  for (std::size_t index = 0; index < cut_->masks.size(); ++index) {
    if ((bits_of(masks()[index * words + row / 64]) >> (row % 64) & 1) != 0)
      frame.mask(cut_->masks[index])->set(to);
  }
  for_each_column(
      *cut_, [&](std::size_t index, Register at) { frame.column(at)[to] = column(index)[row]; });
}

void Parcel::reserve(const Cut& cut) {
  capacity_ = Page::cells_for(cut, kFrameRows);
  far_ = std::make_unique_for_overwrite<Cell[]>(capacity_);
  kept_numbers_ = std::make_unique_for_overwrite<std::uint64_t[]>(kFrameRows);
}

void Parcel::start(const Header& given, std::size_t parts_in_all,
                   std::size_t rows_answered_for) noexcept {
  header = given;
  header.chunk.has_faults = false;
  parts = static_cast<std::uint16_t>(parts_in_all);
  share = static_cast<std::uint16_t>(rows_answered_for);
  used_ = 0;
  if (std::exchange(has_text_, false)) text_.clear();
}

void Parcel::set_trouble(const Chunk& chunk) noexcept {
  header.chunk.has_faults = chunk.has_faults;
  if (chunk.has_faults) faults_ = chunk.faults;
}

void Parcel::keep_context(const InputChunk& chunk) noexcept {
  set_context(chunk);
  if (chunk.numbers == nullptr) return;
  std::copy_n(chunk.numbers, chunk.rows, kept_numbers_.get());
  numbers_ = kept_numbers_.get();
}

Cell* Parcel::extend(std::size_t cells) {
  const std::size_t before = used_;
  if (before + cells > near_.size()) {
    if (before + cells > capacity_) {
      auto larger = std::make_unique_for_overwrite<Cell[]>(2 * (before + cells));
      std::copy_n(far_.get(), before <= near_.size() ? 0 : before, larger.get());
      far_ = std::move(larger);
      capacity_ = 2 * (before + cells);
    }
    if (before <= near_.size()) std::copy_n(near_.data(), before, far_.get());
  }
  used_ += cells;
  return (used_ <= near_.size() ? near_.data() : far_.get()) + before;
}

template <class Gather, class PackMask>
void Parcel::pack(const Cut& cut, Frame& frame, std::size_t rows, Gather gather,
                  PackMask pack_mask) {
  Cell* cells = extend(Page::cells_for(cut, rows));
  if (rows > 1) prefetch_to_write(cells, Page::cells_for(cut, rows) * sizeof(Cell));
  *cells++ = to_cell(rows);
  for (const Register at : cut.masks) {
    for (std::size_t w = 0; w < Mask::words_for(rows); ++w)
      *cells++ = to_cell(pack_mask(*frame.mask(at), w));
  }
  for_each_column(
      cut, [&](std::size_t index, Register at) { gather(frame.column(at), cells + index * rows); });
  has_text_ |= !cut.texts.empty();
  for (Cell& text : std::span(cells + cut.columns.size() * rows, cut.texts.size() * rows))
    text = text_.keep(text);
}

void Parcel::add(const Cut& cut, Frame& frame) {
  pack(
      cut, frame, frame.rows, [&](const Cell* from, Cell* to) { copy_cells(from, frame.rows, to); },
      [](const Mask& mask, std::size_t w) { return mask.words[w]; });
}

void Parcel::add(const Cut& cut, Frame& frame, std::span<const std::uint8_t> picked) {
  pack(
      cut, frame, picked.size(),
      [&](const Cell* from, Cell* to) {
#pragma GCC unroll 4
        for (const std::uint8_t row : picked) *to++ = from[row];
      },
      [&](const Mask& mask, std::size_t w) {
        if (mask.all(frame.rows)) return Mask::full_word(w, picked.size());
        std::uint64_t word = 0;
        for (std::size_t i = 64 * w; i < std::min(picked.size(), 64 * w + 64); ++i) {
          word |= std::uint64_t{mask.test(picked[i])} << (i % 64);
        }
        return word;
      });
}

std::size_t live_rows(const Cut& cut, Frame& frame, Mask& live) noexcept {
  live.clear();
  for (const Register at : cut.masks) live.add(*frame.mask(at), frame.rows);
  return live.all(frame.rows) ? frame.rows : live.count(frame.rows);
}

}  // namespace weir
