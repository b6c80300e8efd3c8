#pragma once

// Matching what the user typed, and showing it back.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir::io {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Without the spaces and tabs at either end.
[[nodiscard, gnu::always_inline]] constexpr std::string_view trimmed(
    std::string_view text) noexcept {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

[[nodiscard]] constexpr char ascii_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

/// Trimmed, and with ASCII letters in lower case.
[[nodiscard]] std::string folded(std::string_view name);

/// Whether the two are equal once folded.
[[nodiscard]] bool same_name(std::string_view a, std::string_view b) noexcept;

/// "; did you mean A or B?" with the candidates nearest to a misspelt name; empty if none is near.
[[nodiscard]] std::string suggestion(std::string_view name,
                                     std::span<const std::string> candidates);

/// With no byte that a terminal would act on.
[[nodiscard]] std::string printable(std::string_view text);

/// The same in quotes, for a message, and cut short if long.
[[nodiscard]] std::string shown(std::string_view text);

/// The first several names, each shown().
[[nodiscard]] std::string listed(std::span<const std::string> names);

/// "1 row", "12,000 rows".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

}  // namespace weir::io
