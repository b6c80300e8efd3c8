#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace weir {

/// The most rows that move through the kernels together. Their columns stay in the L1 cache.
inline constexpr std::size_t kFrameRows = 256;

/// One bit for each row of a frame. In a frame of n rows only the first words_for(n) words mean
/// anything, and their bits from n on are zero. So one row costs one word.
struct Mask {
  static constexpr std::size_t words_for(std::size_t rows) noexcept { return (rows + 63) / 64; }

  /// Word `word` of the mask that has the first `rows` bits.
  static constexpr std::uint64_t full_word(std::size_t word, std::size_t rows) noexcept {
    if (rows <= word * 64) return 0;
    const std::size_t bits = rows - word * 64;
    return bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1;
  }

  /// Calls `visit` for each word that a frame of `rows` needs. Unlike a loop, it cannot become a
  /// call to memcpy.
  template <class Visit>
  [[gnu::always_inline]] static void for_words(std::size_t rows, Visit visit) noexcept {
    static_assert(kFrameRows == 256);
    visit(0);
    if (rows <= 64) return;
    visit(1);
    if (rows <= 128) return;
    visit(2);
    if (rows > 192) visit(3);
  }

  [[nodiscard]] bool test(std::size_t row) const noexcept {
    return ((words[row / 64] >> (row % 64)) & 1) != 0;
  }
  void set(std::size_t row) noexcept { words[row / 64] |= std::uint64_t{1} << (row % 64); }
  void reset(std::size_t row) noexcept { words[row / 64] &= ~(std::uint64_t{1} << (row % 64)); }

  void clear() noexcept { words = {}; }
  void fill(std::size_t rows) noexcept {
    for_words(rows, [&](std::size_t w) { words[w] = full_word(w, rows); });
  }
  void assign(const Mask& other, std::size_t rows) noexcept {
    for_words(rows, [&](std::size_t w) { words[w] = other.words[w]; });
  }
  void keep_first(std::size_t rows) noexcept {
    for (std::size_t w = 0; w < words.size(); ++w) words[w] &= full_word(w, rows);
  }
  void add(const Mask& other, std::size_t rows) noexcept {
    for_words(rows, [&](std::size_t w) { words[w] |= other.words[w]; });
  }
  void remove(const Mask& other) noexcept {
    for (std::size_t w = 0; w < words.size(); ++w) words[w] &= ~other.words[w];
  }

  [[nodiscard]] bool all(std::size_t rows) const noexcept {
    std::uint64_t lacking = 0;
    for_words(rows, [&](std::size_t w) { lacking |= words[w] ^ full_word(w, rows); });
    return lacking == 0;
  }
  [[nodiscard]] bool covers(const Mask& other, std::size_t rows) const noexcept {
    for (std::size_t w = 0; w < words_for(rows); ++w) {
      if ((other.words[w] & ~words[w]) != 0) return false;
    }
    return true;
  }
  [[nodiscard]] std::size_t count(std::size_t rows) const noexcept {
    std::size_t total = 0;
    for (std::size_t w = 0; w < words_for(rows); ++w) total += std::popcount(words[w]);
    return total;
  }

  /// The first row from `row` on that is not set, or `rows`.
  [[nodiscard]] std::size_t first_gap(std::size_t row, std::size_t rows) const noexcept {
    while (row < rows) {
      row += static_cast<unsigned>(std::countr_one(words[row / 64] >> (row % 64)));
      if (row % 64 != 0 || row >= rows || !test(row)) break;
    }
    return row;
  }

  /// Calls `visit(row)` for each set row, in order.
  template <class Visit>
  void for_each(std::size_t rows, Visit visit) const {
    for (std::size_t first = 0; first < rows; first += 64) {
      for (std::uint64_t bits = words[first / 64]; bits != 0; bits &= bits - 1) {
        visit(first + static_cast<unsigned>(std::countr_zero(bits)));
      }
    }
  }

  std::array<std::uint64_t, kFrameRows / 64> words{};
};

}  // namespace weir
