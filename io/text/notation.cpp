#include "io/text/notation.hpp"

#include "io/text/scanner.hpp"

namespace weir::io {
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
  if (in.take('+')) {
    plain += '+';
  } else if (in.take('-') || in.take("\u2212")) {
    plain += '-';
  }
  if (!take_whole_part(in, decimal_mark == '.' ? ',' : '.', plain)) return false;
  if (in.take(decimal_mark)) (plain += '.') += in.take_digits();
  if (std::ranges::none_of(plain, is_digit)) return false;
  if (const char letter = in.take_any("eE")) {
    plain += letter;
    if (const char sign = in.take_any("+-")) plain += sign;
    plain += in.take_digits();
  }
  return in.done() && (is_digit(plain.back()) || plain.back() == '.');
}

bool has(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

/// Unicode's currency signs in common use. A few capitals may say whose dollar it is.
std::string_view take_currency(Scanner& in) {
  Scanner ahead = in;
  const std::string_view start = in.rest();
  const std::size_t capitals = ahead.take_while([](char c) { return c >= 'A' && c <= 'Z'; }).size();
  bool is_sign = capitals <= 3 && ahead.take('$');
  if (!is_sign && capitals == 0) {
    const std::string_view next = start.substr(0, 3);
    is_sign = ahead.take("¢") || ahead.take("£") || ahead.take("¥") || ahead.take("฿") ||
              ahead.take("￥") || (next >= "\u20A0" && next <= "\u20CF" && ahead.take(next));
  }
  if (!is_sign) return {};
  in = ahead;
  return start.substr(0, start.size() - in.rest().size());
}

std::string_view without_last_space(std::string_view text) {
  for (const std::string_view space : {" ", "\u00A0", "\u202F"}) {
    if (text.ends_with(space)) return text.substr(0, text.size() - space.size());
  }
  return text;
}

/// The number within `$5` or `5%`. It may view `scratch`.
std::string_view without_unit(std::string_view text, std::string& scratch) {
  return split_currency(text, scratch).empty() ? without_percent(text) : scratch;
}

}  // namespace

std::string_view split_currency(std::string_view text, std::string& amount) {
  Scanner in(text);
  const bool is_signed = in.take_any("+-") != 0 || in.take("\u2212");
  const std::string_view sign = text.substr(0, is_signed ? text.size() - in.rest().size() : 0);
  if (const std::string_view currency = take_currency(in); !currency.empty()) {
    in.take_space();
    amount.assign(sign).append(in.rest());
    return currency;
  }
  const std::size_t digits_end = text.find_last_of("0123456789") + 1;
  in = Scanner(text.substr(digits_end));
  in.take_space();
  const std::string_view currency = take_currency(in);
  if (currency.empty() || !in.done()) return {};
  amount = text.substr(0, digits_end);
  return currency;
}

std::string_view without_percent(std::string_view text) {
  return text.ends_with('%') ? without_last_space(text.substr(0, text.size() - 1)) : text;
}

bool is_written_number(std::string_view text) {
  NotationEvidence cell;
  cell.add(text);
  return cell.numbers > 0;
}

bool may_be_address(std::string_view text) {
  Scanner in(text);
  for (int i = 0; i < 4; ++i) {
    int group = 0;
    if ((i > 0 && !in.take('.')) || !in.take_number(1, 3, group) || group > 255) return false;
  }
  return in.done();
}

bool respell(std::string_view text, DecimalMark mark, std::string& plain) {
  if (mark == DecimalMark::kUnknown && has(text, ',') && respell_with(text, ',', plain)) {
    return false;
  }
  return respell_with(text, mark == DecimalMark::kComma ? ',' : '.', plain);
}

const char* notation_advice(std::string_view text, DecimalMark mark) {
  std::string plain;
  if (respell(text, mark, plain)) return nullptr;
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
  if (!text.empty() && std::ranges::all_of(text, is_digit)) {
    ++numbers;
    return;
  }
  std::string amount;
  text = without_unit(text, amount);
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

}  // namespace weir::io
