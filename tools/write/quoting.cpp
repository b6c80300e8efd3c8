#include "tools/write/quoting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"

namespace weir::tools {
namespace {

/// The other delimiters are quoted too: a spreadsheet may split at them, and find a formula there.
constexpr auto kNeedsQuotes = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : {'"', '\n', '\r', ',', ';', '\t'}) table[c] = true;
  return table;
}();

bool looks_like_formula(std::string_view text) {
  if (text[0] > '@' || is_digit(text[0])) return false;
  if (text[0] == '\t' || text[0] == '\r') return true;
  const std::string_view bare = trimmed(text);
  if (bare.starts_with('=') || bare.starts_with('@')) return true;
  if (!bare.starts_with('-') && !bare.starts_with('+')) return false;
  double value = 0;
  return !parse_number(bare, value);
}

}  // namespace

void append_csv_text(Buffer& out, std::string_view text, CsvStyle style) {
  if (text.empty()) return;
  char* const begin = out.room(2 * text.size() + 3);
  char* end = begin;
  bool quoted = text.front() == ' ' || text.back() == ' ';
  for (const char c : text) {
    quoted |= kNeedsQuotes[static_cast<unsigned char>(c)];
    *end++ = c;
  }
  const bool guarded = !style.raw_text && looks_like_formula(text);
  if (!quoted && !guarded) return out.end_at(end);

  end = begin;
  if (quoted) *end++ = '"';
  if (guarded) *end++ = '\'';
  for (const char c : text) {
    if (c == '"') *end++ = '"';
    *end++ = c;
  }
  if (quoted) *end++ = '"';
  out.end_at(end);
}

void append_json_text(Buffer& out, std::string_view text) {
  const auto beyond_ascii = [](char c) { return static_cast<unsigned char>(c) >= 0x80; };
  const bool valid = std::ranges::none_of(text, beyond_ascii) || is_utf8(text);
  char* end = out.room(6 * text.size() + 2);
  *end++ = '"';
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') {
      *end++ = '\\';
      *end++ = c == '\n' ? 'n' : c;
    } else if (static_cast<unsigned char>(c) < 0x20) {
      end = fmt::format_to(end, "\\u{:04x}", static_cast<int>(c));
    } else if (!valid && beyond_ascii(c)) {
      end = fmt::format_to(end, "\\ufffd");
    } else {
      *end++ = c;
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

}  // namespace weir::tools
