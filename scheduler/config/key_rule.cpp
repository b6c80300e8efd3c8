#include "scheduler/config/key_rule.hpp"

#include <fmt/core.h>
#include <md5.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "scheduler/config/text.hpp"

namespace weir::scheduling {
namespace {

/// The right-hand side of s/regex/replacement/.
class Replacement {
 public:
  explicit Replacement(std::string_view text) {
    unsigned code = 0;
    if (text.size() == 4 && text.starts_with("\\x") &&
        std::from_chars(text.data() + 2, text.data() + 4, code, 16).ptr == text.data() + 4) {
      append_character(pieces_.emplace_back().literal, code);
      return;
    }
    while (!text.empty()) pieces_.push_back(take_piece(text));
  }

  /// After `pattern` has hit in `text`.
  void append(std::string& out, const Pattern& pattern, std::string_view text) const {
    Case lasting = Case::kSame;
    Case next = Case::kSame;
    for (const Piece& piece : pieces_) {
      if (piece.shift == 'u' || piece.shift == 'l') next = case_of(piece.shift);
      if (piece.shift == 'U' || piece.shift == 'L' || piece.shift == 'E') {
        lasting = case_of(piece.shift);
      }
      std::string_view part = piece.group ? pattern.group(text, *piece.group) : piece.literal;
      if (next != Case::kSame && !part.empty()) {
        const std::size_t length = character_length(part);
        append_in_case(out, part.substr(0, length), std::exchange(next, Case::kSame));
        part.remove_prefix(length);
      }
      append_in_case(out, part, lasting);
    }
  }

 private:
  struct Piece {
    std::string literal;
    std::optional<std::size_t> group;
    char shift = 0;  // The letter of \u, \l, \U, \L or \E.
  };

  static Case case_of(char shift) noexcept {
    if (shift == 'E') return Case::kSame;
    return shift == 'u' || shift == 'U' ? Case::kUpper : Case::kLower;
  }

  static Piece take_piece(std::string_view& text) {
    const auto take = [&](std::size_t length) {
      const std::string_view part = text.substr(0, length);
      text.remove_prefix(part.size());
      return part;
    };
    if (text.size() >= 2 && text[0] == '$' && (text[1] == '&' || is_digit(text[1]))) {
      take(1);
      if (text[0] == '&') return take(1), Piece{.group = 0};
      return {.group =
                  read_integer(take(text.find_first_not_of("0123456789"))).value_or(INT32_MAX)};
    }
    if (text.size() >= 2 && text[0] == '\\') {
      take(1);
      if (text.find_first_of("ulULE") == 0) return {.shift = take(1)[0]};
    }
    return {.literal = std::string(take(character_length(text)))};
  }

  std::vector<Piece> pieces_;
};

struct Substitution {
  bool operator()(Subject& subject, std::string& key) const {
    std::string result;
    if (!by_line) replace(subject, key, result);
    for (std::string_view rest = key; by_line && !rest.empty();) {
      const bool terminated = rest.find('\n') != std::string_view::npos;
      replace(subject, take_until(rest, '\n'), result);
      if (terminated) result += '\n';
    }
    key = std::move(result);
    return true;
  }

  void replace(Subject& subject, std::string_view text, std::string& out) const {
    std::size_t copied = 0;
    for (std::size_t from = 0; from <= text.size() && subject.search(pattern, text, from);) {
      const std::string_view match = pattern.group(text, 0);
      const auto start = static_cast<std::size_t>(match.data() - text.data());
      out += text.substr(copied, start - copied);
      replacement.append(out, pattern, text);
      from = copied = start + match.size();
      if (!global) break;
      if (match.empty()) from += from < text.size() ? character_length(text.substr(from)) : 1;
    }
    out += text.substr(copied);
  }

  Pattern pattern;
  Replacement replacement;
  bool global;
  bool by_line;
};

/// Wraps on overflow, as Java does.
std::optional<std::string> compute(std::int64_t a, char operation, std::int64_t b) {
  if (b == 0 && (operation == '/' || operation == '%')) return std::nullopt;
  const __int128_t wide = a;
  const __int128_t result = operation == '+'   ? wide + b
                            : operation == '-' ? wide - b
                            : operation == '*' ? wide * b
                            : operation == '/' ? wide / b
                                               : wide % b;
  return std::to_string(static_cast<std::int64_t>(result));
}

/// Written as Java writes a double: 3.0, 0.25, 1.5E10.
std::optional<std::string> compute(double a, char operation, double b) {
  const double result = operation == '+'   ? a + b
                        : operation == '-' ? a - b
                        : operation == '*' ? a * b
                        : operation == '/' ? a / b
                                           : std::fmod(a, b);
  if (!std::isfinite(result)) return std::nullopt;
  const bool plain = result == 0 || (std::abs(result) >= 1e-3 && std::abs(result) < 1e7);
  std::array<char, 32> room{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::string_view written(room.data(),
                           std::to_chars(room.begin(), room.end(), result, format).ptr);
  std::string text(take_until(written, 'e'));
  if (text.find('.') == std::string::npos) text += ".0";
  return plain ? text : fmt::format("{}E{}", text, read_integer(written).value_or(0));
}

template <class Read>
Rewrite arithmetic(char operation, std::string_view operand, Read read) {
  const auto right = read(without_spaces(operand));
  if (!right) invalid(fmt::format("needs a number after {}=", operation));
  return [=](Subject&, std::string& key) {
    const auto left = read(key);
    const std::optional<std::string> result =
        left ? compute(*left, operation, *right) : std::nullopt;
    if (result) key = *result;
    return result.has_value();
  };
}

Rewrite parse_computation(std::string_view text) {
  if (text.size() >= 2 && text.find_first_of("+-*/%") == 0 && text[1] == '=') {
    if (text.find('.') != std::string_view::npos)
      return arithmetic(text[0], text.substr(2), read_real);
    return arithmetic(text[0], text.substr(2), read_integer);
  }
  if (text == ":=lower" || text == ":=upper") {
    return [wanted = text == ":=lower" ? Case::kLower : Case::kUpper](Subject&, std::string& key) {
      append_in_case(key, std::exchange(key, {}), wanted);
      return true;
    };
  }
  if (text == ":=chop") {
    return [](Subject&, std::string& key) {
      if (key.ends_with('\n')) key.pop_back();
      return true;
    };
  }
  if (text == ":=md5") {
    return [](Subject&, std::string& key) {
      std::array<char, MD5_DIGEST_STRING_LENGTH> hex{};
      key = MD5Data(reinterpret_cast<const std::uint8_t*>(key.data()), key.size(), hex.data());
      return true;
    };
  }
  invalid(
      fmt::format("asks for '{:.40}', which is not supported; use +=, -=, *=, /=, %=, :=lower, "
                  ":=upper, :=chop or :=md5",
                  text));
}

}  // namespace

Rewrite parse_substitution(std::string_view text) {
  constexpr const char* kForm = "is not of the form s/regex/replacement/flags";
  if (text.size() < 4 || text[0] != 's') invalid(kForm);
  const char delimiter = text[1];
  std::size_t middle = 2;
  while (middle < text.size() && (text[middle] != delimiter || text[middle - 1] == '\\')) ++middle;
  const std::size_t last = text.rfind(delimiter);
  if (middle >= last) invalid(kForm);

  const std::string_view regex = text.substr(2, middle - 2);
  const std::string_view replacement = text.substr(middle + 1, last - middle - 1);
  const auto has_flag = [&](char flag) {
    return text.find(flag, last + 1) != std::string_view::npos;
  };
  if (regex.empty() && has_flag('e')) return parse_computation(replacement);
  return Substitution{Pattern(std::string(regex)), Replacement(replacement), has_flag('g'),
                      has_flag('m')};
}

KeyRule::KeyRule(std::string_view key_template, Rewrite rewrite)
    : parts_(1), rewrite_(std::move(rewrite)) {
  for (std::string_view rest = key_template; !rest.empty();) {
    const std::size_t end = rest.starts_with("##") ? rest.find('#', 2) : 0;
    if (end > 2 && end < rest.size() && rest.substr(end).starts_with("##")) {
      parts_.back().then.emplace(std::string(rest.substr(2, end - 2)));
      rest.remove_prefix(end + 2);
      if (!rest.empty()) parts_.emplace_back();
    } else {
      parts_.back().literal += rest[0];
      rest.remove_prefix(1);
    }
  }
  const auto& [literal, property] = parts_.front();
  is_one_property_ = !rewrite_ && parts_.size() == 1 && literal.empty() && property &&
                     property->source == Property::Source::kGiven;
}

void KeyRule::list_properties(std::set<std::string>& names) const {
  for (const Part& part : parts_) {
    if (part.then && part.then->source == Property::Source::kGiven) names.insert(part.then->name);
  }
}

const std::string* KeyRule::make(Subject& subject, std::string& scratch) const {
  if (is_one_property_) {
    if (const std::string* value = subject.find(*parts_.front().then)) return value;
  }
  scratch.clear();
  for (const auto& [literal, property] : parts_) {
    if (!literal.empty()) scratch += literal;
    if (!property) continue;
    if (const std::string* value = subject.find(*property)) {
      scratch += *value;
    } else if (property->name == "body") {
      scratch += subject.message().body;
    }
  }
  return !rewrite_ || rewrite_(subject, scratch) ? &scratch : nullptr;
}

}  // namespace weir::scheduling
