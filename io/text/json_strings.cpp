#include "io/text/json_strings.hpp"

#include <charconv>

namespace weir::io {
namespace {

constexpr std::size_t kEscapeBytes = 6;

/// Reads \uXXXX. The closing quote, which is no digit, keeps it within the string.
bool read_code_unit(const char* at, unsigned& unit) {
  return at[0] == '\\' && at[1] == 'u' &&
         std::from_chars(at + 2, at + kEscapeBytes, unit, 16).ptr == at + kEscapeBytes;
}

void append_code_point(std::string& out, unsigned code) {
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(more == 0 ? code : (0xFF80U >> more) | code >> (6 * more));
  while (more-- > 0) out += static_cast<char>(0x80 | (code >> (6 * more) & 0x3F));
}

}  // namespace

bool unescape_json(const char* after_quote, std::string& out) {
  constexpr std::string_view kEscapes = R"("\/bfnrt)";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  out.clear();
  for (const char* at = after_quote; *at != '"';) {
    unsigned code = 0;
    if (*at != '\\') {
      out += *at++;
    } else if (const std::size_t escape = kEscapes.find(at[1]); escape != std::string_view::npos) {
      out += kMeanings[escape];
      at += 2;
    } else if (read_code_unit(at, code)) {
      at += kEscapeBytes;
      if (unsigned low = 0; code >> 10 == 0x36 && read_code_unit(at, low) && low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        at += kEscapeBytes;
      }
      append_code_point(out, code);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace weir::io
