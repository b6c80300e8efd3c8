#include "io/line_ends.hpp"

#include <algorithm>
#include <cstdint>

namespace weir::io {

std::size_t count_line_ends(std::string_view text) noexcept {
  if (text.empty()) return 0;
  std::size_t count = is_line_end(text.back()) ? 1 : 0;
  // Counting in bytes, without branches, is what lets the compiler use whole vectors.
  constexpr std::size_t kStretch = 240;
  for (std::size_t begin = 0; begin < text.size() - 1; begin += kStretch) {
    const std::size_t end = std::min(begin + kStretch, text.size() - 1);
    std::uint8_t ends = 0;
    for (std::size_t i = begin; i < end; ++i) {
      ends += (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n'));
    }
    count += ends;
  }
  return count;
}

}  // namespace weir::io
