#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weir::io {

/// Up to here, a double holds every integer.
inline constexpr double kExactIntegers = 9007199254740992.0;

/// The room that write_number() and write_integer() need. They may scribble past what they write.
inline constexpr std::size_t kNumberBytes = 40;

constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

/// Each of these reads the whole of `text`, or returns false.
/// A number is decimal and within a double's range, or NaN or an infinity.
[[nodiscard]] bool parse_number(std::string_view text, double& value) noexcept;
[[nodiscard]] bool parse_integer(std::string_view text, std::int64_t& value) noexcept;
/// `true` or `false` in any case, as 1 or 0.
[[nodiscard]] bool parse_boolean(std::string_view text, double& value) noexcept;

/// What a cell is when nothing but its own spelling decides.
enum class Spelling : std::uint8_t {
  kInteger,      ///< Digits alone, up to 2^53.
  kLongInteger,  ///< Beyond 2^53 and without an exponent: an id, which a double would damage.
  kReal,         ///< Any other number.
  kText,         ///< No number, or one with leading zeros.
};

/// Sets `value` for kInteger and kReal.
[[nodiscard]] Spelling classify(std::string_view text, double& value) noexcept;

/// Whether JSON would take it, as it is, for a number.
[[nodiscard]] bool is_json_number(std::string_view text) noexcept;

/// The key that a cell stands for: its own text, but `7.0` is `7` and `-0` is `0`. `7.000` may
/// be seven thousand, and stays as it is.
[[nodiscard]] std::string_view key_text(std::string_view cell) noexcept;

/// The one spelling that all equal numbers share (`1.50` is `1.5`); text and long integers as they
/// are. State of format 1 holds its keys so. The result views `text` or `scratch`, which holds
/// kNumberBytes.
[[nodiscard]] std::string_view canonical(std::string_view text, char* scratch) noexcept;

/// The shortest digits that read back exactly, or NaN, Infinity or -Infinity. Returns the end.
char* write_number(char* out, double value) noexcept;
char* write_integer(char* out, std::int64_t value) noexcept;

}  // namespace weir::io
