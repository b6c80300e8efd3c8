#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "io/buffer.hpp"

namespace weir::io {

inline constexpr std::ptrdiff_t kWindowBytes = 64;
static_assert(kWindowBytes <= Buffer::kPadding);

/// A bit for each of kWindowBytes bytes, set if it is a delimiter or a line end. This one is for
/// any processor, and takes eight bytes at a time.
inline std::uint64_t mark_cell_ends_by_words(const char* window, char delimiter) noexcept {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  constexpr std::uint64_t kLowBits = 0x7F * kOnes;
  constexpr std::uint64_t kGather = 0x0102040810204080;  // Each byte's lowest bit to the top byte.
  std::uint64_t marks = 0;
  for (int i = 0; i < kWindowBytes; i += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, window + i, sizeof word);
    const auto is_not = [word](char c) {  // In each byte's top bit.
      const std::uint64_t difference = word ^ (kOnes * static_cast<unsigned char>(c));
      return ((difference & kLowBits) + kLowBits) | difference;
    };
    const std::uint64_t ends = ~(is_not(delimiter) & is_not('\n') & is_not('\r')) >> 7 & kOnes;
    marks |= (ends * kGather >> 56) << i;
  }
  return marks;
}

inline std::uint64_t mark_cell_ends(const char* window, char delimiter) noexcept {
#ifdef __SSE2__
  std::uint64_t marks = 0;
  for (int i = 0; i < kWindowBytes; i += sizeof(__m128i)) {
    __m128i bytes;
    std::memcpy(&bytes, window + i, sizeof bytes);
    const auto is = [bytes](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    marks |= static_cast<std::uint64_t>(_mm_movemask_epi8(is(delimiter) | is('\n') | is('\r')))
             << i;
  }
  return marks;
#else
  return mark_cell_ends_by_words(window, delimiter);
#endif
}

/// Gives the places of a text's delimiters and line ends in turn. They are found a window at a
/// time, so that finding a cell's end need not wait for the cell before it.
class CellEnds {
 public:
  CellEnds(std::string_view text, char delimiter) noexcept
      : window_(text.data()),
        end_(window_ + text.size()),
        delimiter_(delimiter),
        marks_(text.empty() ? 0 : mark_cell_ends(window_, delimiter)) {}

  /// The next that is not before `from`, or else the text's end.
  const char* next(const char* from) noexcept {
    for (;;) {
      while (marks_ == 0) {
        if (end_ - window_ <= kWindowBytes) return end_;
        window_ += kWindowBytes;
        marks_ = mark_cell_ends(window_, delimiter_);
      }
      const char* const found = window_ + std::countr_zero(marks_);
      marks_ &= marks_ - 1;
      if (found >= from) return std::min(found, end_);
    }
  }

 private:
  const char* window_;
  const char* end_;
  char delimiter_;
  std::uint64_t marks_;
};

}  // namespace weir::io
