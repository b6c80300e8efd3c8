#include "io/write/quoting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "io/text/json_strings.hpp"
#include "io/text/notation.hpp"
#include "io/text/scanner.hpp"

namespace weir::io {
namespace {

constexpr std::uint8_t kNeedsQuotes = 1;
constexpr std::uint8_t kMayBeginSurrogate = 2;

/// The other delimiters are quoted too: a spreadsheet may split at them, and find a formula there.
constexpr auto kByteTraits = [] {
  std::array<std::uint8_t, 256> table{};
  for (const unsigned char c : {'"', '\n', '\r', ',', ';', '\t'}) table[c] = kNeedsQuotes;
  table[0xED] = kMayBeginSurrogate;
  return table;
}();

/// Spreadsheets pass over blanks and control characters before a formula, and some take the
/// full-width signs for the plain ones.
bool looks_like_formula(std::string_view text) {
  if (is_digit(text[0]) || (text[0] >= 'A' && text[0] <= 'z')) return false;
  if (text[0] == '\t' || text[0] == '\r' || text[0] == '\n') return true;
  Scanner in(text);
  do {
    in.take_while([](char c) { return static_cast<unsigned char>(c) <= ' '; });
  } while (in.take_space() || in.take("\u3000") || in.take("\u200B") || in.take(kByteOrderMark));
  const std::string_view bare = trimmed(in.rest());
  if (in.take_any("+-") != 0) {
    double value = 0;
    return !parse_number(bare, value) && !is_written_number(bare);
  }
  return in.take_any("=@") != 0 || in.take("＝") || in.take("＠") || in.take("＋") || in.take("－");
}

}  // namespace

void append_csv_text(Buffer& out, std::string_view text, CsvStyle style) {
  if (text.empty()) return;
  char* const begin = out.room(2 * text.size() + 3);
  char* end = begin;
  std::uint8_t traits = text.front() == ' ' || text.back() == ' ' ? kNeedsQuotes : 0;
  for (const char c : text) {
    traits |= kByteTraits[static_cast<unsigned char>(c)];
    *end++ = c;
  }
  const bool guarded = !style.raw_text && looks_like_formula(text);
  if (traits == 0 && !guarded) return out.end_at(end);

  const bool quoted = (traits & kNeedsQuotes) != 0;
  end = begin;
  if (quoted) *end++ = '"';
  if (guarded) *end++ = '\'';
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (surrogate_at(text, i) != 0) {
      end = std::copy_n("\uFFFD", kSurrogateBytes, end);
      i += kSurrogateBytes - 1;
      continue;
    }
    if (text[i] == '"') *end++ = '"';
    *end++ = text[i];
  }
  if (quoted) *end++ = '"';
  out.end_at(end);
}

void append_json_text(Buffer& out, std::string_view text) {
  const auto beyond_ascii = [](char c) { return static_cast<unsigned char>(c) >= 0x80; };
  const bool valid = std::ranges::none_of(text, beyond_ascii) || is_utf8(text);
  char* end = out.room(6 * text.size() + 2);
  *end++ = '"';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\\' || c == '\n') {
      *end++ = '\\';
      *end++ = c == '\n' ? 'n' : c;
    } else if (static_cast<unsigned char>(c) < 0x20) {
      end = fmt::format_to(end, "\\u{:04x}", static_cast<int>(c));
    } else if (valid || !beyond_ascii(c)) {
      *end++ = c;
    } else if (const unsigned surrogate = surrogate_at(text, i)) {
      end = fmt::format_to(end, "\\u{:04x}", surrogate);
      i += kSurrogateBytes - 1;
    } else {
      const std::string_view character =
          text.substr(i, std::countl_one(static_cast<unsigned char>(c)));
      const bool is_whole = is_utf8(character);
      end = std::ranges::copy(is_whole ? character : "\\ufffd", end).out;
      i += is_whole ? character.size() - 1 : 0;
    }
  }
  *end++ = '"';
  out.end_at(end);
}

std::string json_text(std::string_view text) {
  Buffer out;
  append_json_text(out, text);
  return std::string(out.view());
}

}  // namespace weir::io
