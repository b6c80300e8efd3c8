#include "support/json.hpp"

#include <fmt/core.h>

#include <cmath>

namespace weir {
namespace {

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::string text;
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes[at + i]); };
    return big_endian ? byte(0) << 8 | byte(1) : byte(1) << 8 | byte(0);
  };
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (code >= 0xD800 && code < 0xDC00 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(tail == 0 ? code : (0xFF80 >> tail) | code >> (6 * tail));
    for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
  }
  return text;
}

/// Before parsing, since copying and freeing a deep value would overflow the stack.
void check_nesting(std::string_view text, std::size_t limit, const std::string& what) {
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth <= limit) continue;
      throw Error(ErrorCode::kLimit,
                  fmt::format("{} is nested too deeply: the limit 'nesting' is {}", what, limit));
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
}

/// What people often write and JSON does not allow, if the parser met that at its `count`th byte.
std::string_view usual_slip(std::string_view text, std::size_t count) {
  constexpr std::string_view kBlank = " \t\r\n";
  if (text.find_first_not_of(kBlank) == std::string_view::npos) return " (it is empty)";
  if (count == 0 || count > text.size()) return "";
  const char met = text[count - 1];
  if (met == '/' || met == '#') return " (JSON has no comments)";
  if (met == '`') return " (remove the Markdown fence)";
  if (met == '\'' || met == '\xE2') return " (JSON's quotes are plain double ones)";
  const std::size_t before = text.substr(0, count - 1).find_last_not_of(kBlank);
  const bool after_comma = before != std::string_view::npos && text[before] == ',';
  return after_comma && (met == '}' || met == ']') ? " (no comma may follow the last item)" : "";
}

}  // namespace

Json parse_json(std::string_view text, const Limits& limits, const std::string& what) {
  if (text.size() > limits.program_bytes) {
    throw Error(ErrorCode::kLimit, fmt::format("{} is too long: the limit 'program_bytes' is {}",
                                               what, limits.program_bytes));
  }
  std::string converted;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    converted = utf16_to_utf8(text, text.front() == '\xFE');
    text = converted;
  }
  check_nesting(text, limits.nesting, what);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    const std::string_view cause = error.what();  // "[json.exception.NAME] MESSAGE"
    reject(fmt::format("{} is not valid JSON: {:.300}{}", what, cause.substr(cause.find("] ") + 2),
                       syntax != nullptr ? usual_slip(text, syntax->byte) : ""));
  }
}

const Json* member(const Json& object, std::string_view name) {
  if (!object.is_object()) return nullptr;
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::int64_t> integer_of(const Json& value) {
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) return std::nullopt;
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (!value.is_number_float()) return std::nullopt;
  const double number = value.get<double>();
  if (number != std::trunc(number) || std::abs(number) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::string brief(const Json& value) {
  constexpr std::size_t kLongest = 60;
  const std::string text = value.dump(-1, ' ', true);
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

}  // namespace weir
