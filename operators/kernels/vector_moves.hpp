#pragma once

#include <cstddef>
#include <cstdint>

#include "operators/base/cell.hpp"

namespace weir {

/// Loops that carry whole columns in and out, in the widest vectors that the processor has.
struct VectorMoves {
  /// `homes[i] = WordHash::of(words[i]) >> shift`. Both are aligned, and as long as a frame.
  void (*hash_words)(const Cell* words, std::size_t rows, unsigned shift, std::uint64_t* homes);
  /// One column of rows that are `width` numbers each.
  void (*pick_column)(const double* rows_of_numbers, std::size_t width, std::size_t column,
                      std::size_t rows, Cell* to);
  /// Makes every NaN kNaN on the way.
  void (*copy_numbers)(const Cell* from, std::size_t rows, Cell* to);
};

const VectorMoves& vector_moves();

}  // namespace weir
