#include "scheduler/config/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cwctype>

#include "weir/error.hpp"

namespace weir::scheduling {
namespace {

template <class Number>
std::optional<Number> read_number(std::string_view text) noexcept {
  const bool has_sign = text.starts_with('+') || text.starts_with('-');
  const std::string_view digits = text.substr(has_sign ? 1 : 0);
  if (digits.empty() || !(is_digit(digits[0]) || digits[0] == '.')) return std::nullopt;
  if (text[0] == '+') text = digits;
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

char32_t decode(std::string_view character) noexcept {
  char32_t code = static_cast<unsigned char>(character[0]) & (0x7F >> character.size());
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3F);
  return code;
}

}  // namespace

void invalid(const std::string& cause) { throw Error(ErrorCode::kProgram, cause); }

std::optional<std::int64_t> read_integer(std::string_view text) noexcept {
  return read_number<std::int64_t>(text);
}

std::optional<double> read_real(std::string_view text) noexcept {
  return read_number<double>(text);
}

std::string_view without_spaces(std::string_view text) noexcept {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::size_t character_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = lead < 0xC2 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (length > text.size() || lead > 0xF4) return 1;
  const auto continues = [](char byte) { return (byte & 0xC0) == 0x80; };
  return std::all_of(text.begin() + 1, text.begin() + length, continues) ? length : 1;
}

void append_character(std::string& out, char32_t code) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(tail == 0 ? code : (0xFF80 >> tail) | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string printable(std::string_view text) {
  std::string out;
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == 0x7F) {
      out += fmt::format("\\x{:02x}", byte);
    } else {
      out += static_cast<char>(byte);
    }
  }
  return out;
}

void append_in_case(std::string& out, std::string_view text, Case wanted) {
  if (wanted == Case::kSame) {
    out += text;
    return;
  }
  // Not the process's locale: a key must be the same everywhere.
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const bool upper = wanted == Case::kUpper;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, character_length(text));
    text.remove_prefix(character.size());
    if (character.size() == 1) {
      const char c = character[0];
      const bool changes = upper ? c >= 'a' && c <= 'z' : c >= 'A' && c <= 'Z';
      out += changes ? static_cast<char>(c ^ ('a' - 'A')) : c;
    } else if (unicode == nullptr) {
      out += character;
    } else {
      append_character(out, (upper ? towupper_l : towlower_l)(decode(character), unicode));
    }
  }
}

std::string lower_case(std::string_view text) {
  std::string lower;
  append_in_case(lower, text, Case::kLower);
  return lower;
}

}  // namespace weir::scheduling
