#pragma once

// Every value in a column, a queue or a lane is 8 bytes, so that code which only moves values
// need not know what they are. The storage type is double; other kinds borrow its bits.
//
// Text of up to 7 bytes lies in the cell, with its length in the last byte. Longer text is a
// pointer to a std::string_view, with the top bit set; whoever keeps such a cell must copy it.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <new>
#include <string_view>

#include "weir/batch.hpp"

namespace weir {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8);

using Cell = double;
using TwoDoubles [[gnu::vector_size(16)]] = double;
/// A stateless node's work on one row.
using CellFunction = Cell (*)(Cell, Cell, Cell);

/// The state of one key, or of one segment, or of the whole program.
using Slot = std::byte*;

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr Time kEarliest = std::numeric_limits<Time>::min();
inline constexpr Time kLatest = std::numeric_limits<Time>::max();

template <class T>
Cell to_cell(T value) noexcept {
  return std::bit_cast<Cell>(value);
}
inline std::uint64_t bits_of(Cell cell) noexcept { return std::bit_cast<std::uint64_t>(cell); }
inline std::int64_t int_of(Cell cell) noexcept { return std::bit_cast<std::int64_t>(cell); }
inline Slot slot_of(Cell cell) noexcept { return std::bit_cast<Slot>(cell); }

inline double number_of(Cell cell, Kind kind) noexcept {
  return kind == Kind::kInt64 ? static_cast<double>(int_of(cell)) : cell;
}

/// The ticks from `earlier` to `later`, which cannot overflow; 0 if they are the other way round.
inline std::uint64_t ticks_between(Time earlier, Time later) noexcept {
  if (later <= earlier) return 0;
  return static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier);
}

inline constexpr std::size_t kShortTextBytes = 7;
inline constexpr std::uint64_t kLongText = std::uint64_t{1} << 63;

inline bool is_long_text(Cell cell) noexcept { return (bits_of(cell) & kLongText) != 0; }

/// If the text is long, the cell refers to `text` itself, which must outlive it.
[[gnu::always_inline]] inline Cell text_cell(const std::string_view& text) noexcept {
  const std::size_t size = text.size();
  if (size > kShortTextBytes) return to_cell(reinterpret_cast<std::uint64_t>(&text) | kLongText);

  // Overlapping loads of fixed sizes: no loop, and nothing read past the end.
  std::uint64_t word = 0;
  if (size >= 4) {
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    std::memcpy(&head, text.data(), 4);
    std::memcpy(&tail, text.data() + size - 4, 4);
    word = head | (std::uint64_t{tail} << (8 * (size - 4)));
  } else if (size > 0) {
    const auto byte = [&](std::size_t i) {
      return std::uint64_t{static_cast<unsigned char>(text[i])} << (8 * i);
    };
    word = byte(0) | byte(size / 2) | byte(size - 1);
  }
  return to_cell(word | (std::uint64_t{size} << 56));
}
Cell text_cell(std::string_view&&) = delete;

inline std::string_view* long_text_of(Cell cell) noexcept {
  return reinterpret_cast<std::string_view*>(bits_of(cell) & ~kLongText);
}

/// If the text is short, the view is of `cell` itself.
inline std::string_view text_of(const Cell& cell) noexcept {
  if (is_long_text(cell)) return *long_text_of(cell);
  return {reinterpret_cast<const char*>(&cell), static_cast<std::size_t>(bits_of(cell) >> 56)};
}
std::string_view text_of(Cell&&) = delete;

// Long text in the cell refers to the Value, and short text in the Value to the cell.
inline Cell cell_of_value(const Value& value) noexcept {
  if (value.kind() == Kind::kText) return text_cell(value.text());
  return value.kind() == Kind::kNumber ? value.number() : to_cell(value.int64());
}
inline Value value_of_cell(const Cell& cell, Kind kind) noexcept {
  if (kind == Kind::kText) return text_of(cell);
  return kind == Kind::kInt64 ? Value(int_of(cell)) : Value(cell);
}

/// The memory that a copy of a long text needs.
inline std::size_t long_text_bytes(Cell cell) noexcept {
  return sizeof(std::string_view) + long_text_of(cell)->size();
}

inline Cell copy_long_text(Cell cell, std::byte* memory) noexcept {
  const std::string_view text = *long_text_of(cell);
  char* bytes = reinterpret_cast<char*>(memory) + sizeof(std::string_view);
  std::memcpy(bytes, text.data(), text.size());
  return text_cell(*new (memory) std::string_view(bytes, text.size()));
}

}  // namespace weir
