#include "tools/text/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

std::string_view without_plus(std::string_view text) noexcept {
  return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

std::size_t count_digits(std::string_view text) noexcept {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_digit) -
                                  text.begin());
}

/// Only the spellings that programs write: `INF` and `Nan` are more likely names.
bool spells_non_finite(std::string_view text) noexcept {
  constexpr std::array<std::string_view, 9> kSpellings{
      "NaN", "nan", "-nan", "inf", "-inf", "-Inf", "Inf", "Infinity", "-Infinity"};
  return std::find(kSpellings.begin(), kSpellings.end(), text) != kSpellings.end();
}

}  // namespace

bool parse_number(std::string_view text, double& value) noexcept {
  text = without_plus(text);
  const char* const end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return false;
  // 1e999 is not infinity, and nan(1) is nobody's number.
  return std::isfinite(value) || text.find_first_of("0123456789(") == std::string_view::npos;
}

bool parse_integer(std::string_view text, std::int64_t& value) noexcept {
  text = without_plus(text);
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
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

std::string_view canonical(std::string_view text, char* scratch) noexcept {
  if (count_digits(text) == text.size()) return text;
  double value = 0;
  const Spelling spelling = classify(text, value);
  if (spelling == Spelling::kText || spelling == Spelling::kLongInteger) return text;
  return {scratch, write_number(scratch, value == 0 ? 0.0 : value)};
}

char* write_number(char* out, double value) noexcept {
  if (std::isfinite(value)) return fmt::format_to(out, FMT_COMPILE("{}"), value);
  const std::string_view word = std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  return std::copy(word.begin(), word.end(), out);
}

char* write_integer(char* out, std::int64_t value) noexcept {
  return std::to_chars(out, out + kNumberBytes, value).ptr;
}

}  // namespace weir::tools
