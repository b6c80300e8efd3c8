#pragma once

// JSON strings that hold half of a surrogate pair, as a text that was cut in an emoji does.
// simdjson refuses them. Here the half is kept in the three bytes that UTF-8 would give it, so that
// two such keys stay apart, and JSON output can spell it as it came.

#include <cstddef>
#include <string>
#include <string_view>

namespace weir::io {

inline constexpr std::size_t kSurrogateBytes = 3;

/// Reads a string up to its closing quote, which it must have. False if an escape is not JSON's.
[[nodiscard]] bool unescape_json(const char* after_quote, std::string& out);

/// The half that begins at that place of unescaped text, or else 0.
[[nodiscard]] inline unsigned surrogate_at(std::string_view text, std::size_t at) noexcept {
  if (text[at] != '\xED' || text.size() - at < kSurrogateBytes) return 0;
  const unsigned code = 0xD000U | (text[at + 1] & 0x3FU) << 6 | (text[at + 2] & 0x3FU);
  return code >= 0xD800 ? code : 0;
}

}  // namespace weir::io
