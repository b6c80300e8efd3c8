#pragma once

// Small pieces that reading a configuration and reading a message share.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::scheduling {

/// Throws an Error (kProgram). The loader adds the place.
[[noreturn]] void invalid(const std::string& cause);

constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

/// The whole text, with an optional sign and no spaces.
std::optional<std::int64_t> read_integer(std::string_view text) noexcept;
std::optional<double> read_real(std::string_view text) noexcept;

std::string_view without_spaces(std::string_view text) noexcept;

/// Removes what comes before the first `separator`, and the separator, and returns the former.
std::string_view take_until(std::string_view& text, char separator) noexcept;

/// The length of the UTF-8 character that `text` starts with; 1 for a stray byte.
std::size_t character_length(std::string_view text) noexcept;
void append_character(std::string& out, char32_t code);

/// With control characters written as `\x0a`, so that it is one line and no terminal acts on it.
std::string printable(std::string_view text);

enum class Case : std::uint8_t { kSame, kLower, kUpper };
void append_in_case(std::string& out, std::string_view text, Case wanted);
std::string lower_case(std::string_view text);

}  // namespace weir::scheduling
