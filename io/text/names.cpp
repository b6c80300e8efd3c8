#include "io/text/names.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "support/suggest.hpp"

namespace weir::io {

std::string folded(std::string_view name) {
  std::string result(trimmed(name));
  std::ranges::transform(result, result.begin(), ascii_lower);
  return result;
}

bool same_name(std::string_view a, std::string_view b) noexcept {
  return std::ranges::equal(trimmed(a), trimmed(b), {}, ascii_lower, ascii_lower);
}

std::string suggestion(std::string_view name, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestName = 100;
  constexpr std::size_t kMostSuggestions = 3;
  const std::string wanted = folded(name.substr(0, kLongestName));

  std::vector<std::pair<std::size_t, std::string_view>> near;
  for (const std::string& candidate : candidates) {
    const std::string other = folded(std::string_view(candidate).substr(0, kLongestName));
    const std::size_t distance = edit_distance(wanted, other);
    const bool is_part = wanted.size() >= 3 && other.find(wanted) != std::string::npos;
    if (is_part || distance <= wanted.size() / 3 + 1) near.emplace_back(distance, candidate);
  }
  std::ranges::sort(near);

  std::string text;
  for (std::size_t i = 0; i < std::min(near.size(), kMostSuggestions); ++i) {
    text += (i == 0 ? "; did you mean " : " or ") + shown(near[i].second);
  }
  return text.empty() ? text : text + '?';
}

std::string printable(std::string_view text) {
  const bool readable = is_utf8(text);
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool safe = byte >= 0x20 && byte != 0x7F && (readable || byte < 0x80);
    result += safe ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return result;
}

std::string shown(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return fmt::format("'{}{}'", printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

std::string listed(std::span<const std::string> names) {
  constexpr std::size_t kMostNames = 24;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    text += (i == 0 ? "" : ", ") + shown(names[i]);
  }
  return names.size() > kMostNames ? text + ", ..." : text;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

bool is_utf8(std::string_view text) noexcept {
  return simdjson::validate_utf8(text.data(), text.size());
}

}  // namespace weir::io
