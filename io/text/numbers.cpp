#include "io/text/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "io/text/names.hpp"

namespace weir::io {
namespace {

std::string_view without_plus(std::string_view text) noexcept {
  return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

std::size_t count_digits(std::string_view text) noexcept {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

/// Only the spellings that programs write: `INF` and `Nan` are more likely names.
bool spells_non_finite(std::string_view text) noexcept {
  constexpr std::array<std::string_view, 9> kSpellings{
      "NaN", "nan", "-nan", "inf", "-inf", "-Inf", "Inf", "Infinity", "-Infinity"};
  return std::ranges::find(kSpellings, text) != kSpellings.end();
}

constexpr std::uint64_t kEightDigits = 100'000'000;
constexpr std::uint64_t kEightZeros = 0x3030303030303030;

constexpr auto kPlaceValues = [] {
  std::array<std::uint64_t, 18> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

/// The digits of a value below 10^8, one in each byte, with the first in the lowest. Each step
/// halves all the groups at once, dividing by multiplication.
[[gnu::always_inline]] constexpr std::uint64_t spread_digits(std::uint64_t value) noexcept {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t fours = value / 10'000 | (value % 10'000) << 32;
  const std::uint64_t hundreds = (fours * 10'486 >> 20) & 0x0000007F0000007F;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
  return tens | (twos - 10 * tens) << 8;
}

char* write_eight(char* out, std::uint64_t digits) noexcept {
  digits |= kEightZeros;
  std::memcpy(out, &digits, sizeof digits);
  return out + sizeof digits;
}

/// A value below 10^8, without leading zeros. It may scribble on the rest of eight bytes.
[[gnu::always_inline]] inline char* write_short(char* out, std::uint64_t value) noexcept {
  const std::uint64_t digits = spread_digits(value);
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  return write_eight(out, digits >> (8 * zeros)) - zeros;
}

[[gnu::always_inline]] inline char* write_digits(char* out, std::uint64_t value) noexcept {
  if (value < kEightDigits) return write_short(out, value);
  const std::uint64_t high = value / kEightDigits;
  out = high < kEightDigits ? write_short(out, high)
                            : write_eight(write_short(out, high / kEightDigits),
                                          spread_digits(high % kEightDigits));
  return write_eight(out, spread_digits(value % kEightDigits));
}

/// As fmt's "{}", from the same digits. Its own layout, which handles every format, would be the
/// largest cost of a run; here all copies have fixed sizes.
char* write_plain_decimal(char* out, double value) noexcept {
  constexpr std::size_t kMostDigits = 17;
  *out = '-';
  out += value < 0 ? 1 : 0;
  const auto [significand, exponent] = fmt::detail::dragonbox::to_decimal(value);
  if (std::abs(value) < 1) {
    std::array<char, 24> digits{};
    const auto count = write_digits(digits.data(), significand) - digits.data();
    std::copy_n("0.000", 5, out);
    std::memcpy(out + 2 - exponent - count, digits.data(), kMostDigits);
    return out + 2 - exponent;
  }
  // No integer lies between a double and its shortest digits, so they have the same whole part.
  const auto whole = static_cast<std::uint64_t>(static_cast<std::int64_t>(std::abs(value)));
  if (exponent >= 0) return write_digits(out, significand * kPlaceValues[exponent]);
  char* const point = write_digits(out, whole);
  // A leading 1 keeps the fraction's zeros, and then gives its place to the point.
  char* const end = write_digits(point, significand - (whole - 1) * kPlaceValues[-exponent]);
  *point = '.';
  return end;
}

/// Up to 15 digits and their power of ten are both exact, so the quotient is correctly rounded.
[[gnu::always_inline]] inline bool parse_short_decimal(std::string_view text,
                                                       double& value) noexcept {
  if (text.empty() || text.size() > 15 || !is_digit(text[0])) return false;
  std::int64_t digits = 0;
  std::size_t at = 0;
  const auto read_digits = [&] {
    for (; at < text.size() && is_digit(text[at]); ++at) digits = 10 * digits + (text[at] - '0');
  };
  read_digits();
  if (at < text.size() && text[at] == '.') ++at;
  const std::size_t decimals = text.size() - at;
  read_digits();
  if (at < text.size()) return false;
  value = static_cast<double>(digits) /
          static_cast<double>(static_cast<std::int64_t>(kPlaceValues[decimals]));
  return true;
}

[[gnu::noinline]] bool parse_any_number(std::string_view text, double& value) noexcept {
  text = without_plus(text);
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto result = fast_float::from_chars(begin, end, value);
  if (result.ec != std::errc() || result.ptr != end) return false;
  // 1e999 is not infinity, and nan(1) is nobody's number.
  return std::isfinite(value) || text.find_first_of("0123456789(") == std::string_view::npos;
}

}  // namespace

bool parse_number(std::string_view text, double& value) noexcept {
  return parse_short_decimal(text, value) || parse_any_number(text, value);
}

bool parse_integer(std::string_view text, std::int64_t& value) noexcept {
  // Up to 18 digits cannot overflow, which spares the usual time a check for each.
  if (!text.empty() && text.size() <= 18 && is_digit(text[0])) {
    std::int64_t sum = 0;
    for (const char c : text) {
      if (!is_digit(c)) return false;
      sum = sum * 10 + (c - '0');
    }
    value = sum;
    return true;
  }
  text = without_plus(text);
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto result = std::from_chars(begin, end, value);
  return result.ec == std::errc() && result.ptr == end;
}

bool parse_boolean(std::string_view text, double& value) noexcept {
  value = same_name(text, "true") ? 1 : 0;
  return value == 1 || same_name(text, "false");
}

Spelling classify(std::string_view text, double& value) noexcept {
  const std::string_view body = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const std::size_t digits = count_digits(body);
  if (digits == 0 && !body.starts_with('.')) {
    return spells_non_finite(text) && parse_number(text, value) ? Spelling::kReal : Spelling::kText;
  }
  if ((digits > 1 && body[0] == '0') || !parse_number(text, value)) return Spelling::kText;

  constexpr std::string_view kLargestExact = "9007199254740992";
  const bool is_long = digits > kLargestExact.size() ||
                       (digits == kLargestExact.size() && body.substr(0, digits) > kLargestExact);
  if (digits == body.size()) return is_long ? Spelling::kLongInteger : Spelling::kInteger;

  const std::size_t exponent = body.find_first_of("eE");
  if (exponent == std::string_view::npos) return is_long ? Spelling::kLongInteger : Spelling::kReal;
  // Too small for a double, as the hexadecimal-looking 12e-999 is, it must not become the key 0.
  return value == 0 && body.find_first_of("123456789") < exponent ? Spelling::kText
                                                                  : Spelling::kReal;
}

bool is_json_number(std::string_view text) noexcept {
  const auto take = [&](std::string_view choices) {
    const bool is_next = !text.empty() && choices.find(text[0]) != std::string_view::npos;
    text.remove_prefix(is_next ? 1 : 0);
    return is_next;
  };
  const auto take_digits = [&] {
    const std::size_t digits = count_digits(text);
    text.remove_prefix(digits);
    return digits > 0;
  };
  take("-");
  if (!take("0") && !take_digits()) return false;
  if (take(".") && !take_digits()) return false;
  if (!take("eE")) return text.empty();
  take("+-");
  return take_digits() && text.empty();
}

std::string_view key_text(std::string_view cell) noexcept {
  if (!cell.ends_with('0') || (cell.ends_with(".000") && cell.size() <= 8)) return cell;
  const std::size_t last = cell.find_last_not_of('0');
  if (last == std::string_view::npos || (cell[last] != '.' && cell != "-0")) return cell;
  const std::string_view whole = cell[last] == '.' ? cell.substr(0, last) : cell;
  double value = 0;
  if (whole.starts_with('+') || classify(whole, value) != Spelling::kInteger) return cell;
  return value == 0 ? whole.substr(whole.size() - 1) : whole;
}

std::string_view canonical(std::string_view text, char* scratch) noexcept {
  if (count_digits(text) == text.size()) return text;
  double value = 0;
  const Spelling spelling = classify(text, value);
  if (spelling == Spelling::kText || spelling == Spelling::kLongInteger) return text;
  return {scratch, write_number(scratch, value == 0 ? 0.0 : value)};
}

char* write_number(char* out, double value) noexcept {
  const double size = std::abs(value);
  if (size >= 1e-4 && size < 1e16) return write_plain_decimal(out, value);
  if (size == 0)
    return std::copy_n(std::signbit(value) ? "-0" : "0", std::signbit(value) ? 2 : 1, out);
  if (std::isfinite(value)) return fmt::format_to(out, "{}", value);
  const std::string_view word = std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  return std::ranges::copy(word, out).out;
}

char* write_integer(char* out, std::int64_t value) noexcept {
  const auto bits = static_cast<std::uint64_t>(value);
  if (value < 0) *out++ = '-';
  return write_digits(out, value < 0 ? -bits : bits);
}

}  // namespace weir::io
