#pragma once

// A key's word is 64 bits that are equal for equal keys. For one number, one integer or one short
// text it is the key itself. Otherwise it is a hash, and the key must be compared as well.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>

#include "operators/base/cell.hpp"
#include "support/hash.hpp"

namespace weir {

struct KeyColumn {
  const Cell* cells;
  Kind kind;
};

/// -0 is 0, and all NaNs are one.
inline std::uint64_t number_word(double number) noexcept {
  if (number != number) [[unlikely]] {
    return bits_of(kNaN);
  }
  return bits_of(number + 0.0);
}

[[gnu::noinline]] inline std::uint64_t long_text_word(Cell cell) noexcept {
  return hash_bytes(text_of(cell)) | kLongText;
}

[[gnu::always_inline]] inline std::uint64_t cell_word(Cell cell, Kind kind) noexcept {
  if (kind == Kind::kNumber) return number_word(cell);
  if (kind == Kind::kText && is_long_text(cell)) return long_text_word(cell);
  return bits_of(cell);
}

/// The word of a key whose i-th cell is `cell(i)`.
template <class CellAt>
std::uint64_t key_word(std::span<const KeyColumn> columns, CellAt cell) noexcept {
  std::uint64_t word = cell_word(cell(0), columns[0].kind);
  for (std::size_t i = 1; i < columns.size(); ++i) {
    word = hash_pair(word, cell_word(cell(i), columns[i].kind));
  }
  return word;
}

inline std::uint64_t row_word(std::span<const KeyColumn> columns, std::size_t row) noexcept {
  return key_word(columns, [&](std::size_t i) { return columns[i].cells[row]; });
}

/// A key belongs to one of these, and a worker owns a range of them.
inline constexpr std::size_t kKeyGroups = 4096;

inline std::size_t worker_of(std::uint64_t word, std::size_t workers) noexcept {
  return hash_word(word) % kKeyGroups * workers / kKeyGroups;
}

inline bool same_key_cell(const Cell& a, const Cell& b, Kind kind) noexcept {
  if (bits_of(a) == bits_of(b)) return true;
  if (kind == Kind::kNumber) return number_word(a) == number_word(b);
  return kind == Kind::kText && is_long_text(a) && text_of(a) == text_of(b);
}

/// Numbers by value with NaN last, and text by its bytes.
inline std::weak_ordering compare_key_cells(const Cell& a, const Cell& b, Kind kind) noexcept {
  if (kind == Kind::kText) return text_of(a) <=> text_of(b);
  if (kind == Kind::kInt64) return int_of(a) <=> int_of(b);
  if (a != a || b != b) return (a != a) <=> (b != b);
  return (a > b) <=> (a < b);
}

}  // namespace weir
