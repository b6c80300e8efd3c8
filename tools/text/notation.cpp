#include "tools/text/notation.hpp"

#include "tools/text/scanner.hpp"

namespace weir::tools {
namespace {

/// Which separator of thousands is next, if any: all spaces are one kind, and so are apostrophes.
char take_separator(Scanner& in, char group_mark) {
  if (in.take(group_mark)) return group_mark;
  if (in.take('\'') || in.take("\u2019")) return '\'';
  return in.take_space() ? ' ' : '\0';
}

bool take_whole_part(Scanner& in, char group_mark, std::string& plain) {
  const std::string_view first = in.take_digits();
  plain += first;
  const char separator = take_separator(in, group_mark);
  if (separator == 0) return true;
  if (first.empty() || first.size() > 3 || first[0] == '0') return false;
  for (bool pairs_allowed = separator == ',' && first.size() < 3;;) {  // India's 12,34,567.
    const std::string_view group = in.take_digits();
    plain += group;
    const char next = take_separator(in, group_mark);
    if (next == 0) return group.size() == 3;
    pairs_allowed = pairs_allowed && group.size() == 2;
    if (next != separator || (group.size() != 3 && !pairs_allowed)) return false;
  }
}

bool respell_with(std::string_view text, char decimal_mark, std::string& plain) {
  Scanner in(text);
  plain.clear();
  if (!in.take('+') && (in.take('-') || in.take("\u2212"))) plain += '-';
  if (!take_whole_part(in, decimal_mark == '.' ? ',' : '.', plain)) return false;
  if (in.take(decimal_mark)) (plain += '.') += in.take_digits();
  if (std::ranges::none_of(plain, is_digit)) return false;
  if (in.take_any("eE") != 0) {
    plain += in.take_any("+-") == '-' ? "e-" : "e";
    plain += in.take_digits();
  }
  return in.done() && (is_digit(plain.back()) || plain.back() == '.');
}

bool has(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

}  // namespace

bool respell(std::string_view text, DecimalMark mark, std::string& plain) {
  if (mark == DecimalMark::kUnknown && has(text, ',') && respell_with(text, ',', plain)) {
    return false;
  }
  return respell_with(text, mark == DecimalMark::kComma ? ',' : '.', plain);
}

const char* notation_advice(std::string_view text, DecimalMark mark) {
  std::string plain;
  const bool by_point = respell_with(text, '.', plain);
  const bool by_comma = respell_with(text, ',', plain);
  if (mark == DecimalMark::kComma) {
    return by_point ? "has a decimal point, but this column is read with decimal commas "
                      "(--decimal names the mark)"
                    : nullptr;
  }
  if (!by_comma) return nullptr;
  if (by_point) {
    return "may have a decimal comma or a separator of thousands; give --decimal comma for the "
           "one, or --thousands for the other";
  }
  return has(text, ',') ? "has a decimal comma, but this column is read with decimal points "
                          "(--decimal names the mark)"
                        : "is not a number, unless its points separate thousands; if they do, "
                          "give --thousands";
}

void NotationEvidence::add(std::string_view text) {
  std::string plain;
  const bool by_point = respell_with(text, '.', plain);
  const bool by_comma = respell_with(text, ',', plain);
  ++(by_point || by_comma ? numbers : others);
  if (!by_comma) {
    points += by_point ? 1 : 0;
  } else if (!has(text, ',')) {
    point_groups += has(text, '.') ? 1 : 0;
  } else if (by_point) {
    ++comma_groups;
  } else {
    ++commas;
    both_marks += has(text, '.') ? 1 : 0;
  }
}

void NotationEvidence::add(const NotationEvidence& more) {
  points += more.points;
  commas += more.commas;
  both_marks += more.both_marks;
  point_groups += more.point_groups;
  comma_groups += more.comma_groups;
  numbers += more.numbers;
  others += more.others;
}

}  // namespace weir::tools
