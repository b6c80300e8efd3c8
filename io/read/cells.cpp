#include "io/read/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/text/names.hpp"

namespace weir::io {
namespace {

constexpr std::string_view kRounds =
    "would lose digits, as it is beyond 2^53 and the program computes with it";

/// Whether a double holds all the digits of an integer that `text` spells.
bool keeps_digits(std::string_view text, double value) {
  std::int64_t id = 0;
  return std::abs(value) < kExactIntegers || !parse_integer(text, id) ||
         fmt::format("{:.0f}", value) == text;
}

/// Beside decimal points, digits with spaces between them are more likely a telephone number.
bool has_marks_to_rewrite(std::string_view text, DecimalMark mark) {
  if (mark == DecimalMark::kComma)
    return !std::ranges::all_of(text, is_digit) && !may_be_address(text);
  return std::ranges::any_of(text, [](char c) { return c == ',' || c == '\'' || c == '\x99'; });
}

const char* read_boolean(std::string_view text, double& value) {
  const bool read =
      parse_boolean(text, value) || (parse_number(text, value) && (value == 0 || value == 1));
  return read ? nullptr : "is not true, false, 1 or 0";
}

}  // namespace

ColumnParser::ColumnParser(Block& block, std::size_t port, std::size_t column)
    : block_(block),
      binding_(*block.binding),
      column_(binding_.layout.ports[port].columns[column]),
      rows_(block.ports[port].columns[column]),
      text_(block.text.view()),
      field_(binding_.fields[column]),
      mark_(binding_.syntax.mark_of(field_)),
      takes_plain_numbers_(column_.form == Form::kNumber && column_.use.computed &&
                           mark_ != DecimalMark::kComma && column_.currency.empty() &&
                           column_.type != ColumnType::kPercent),
      takes_plain_keys_(column_.use.key && column_.holds_text() &&
                        column_.type == ColumnType::kUnstated),
      zone_(binding_.options.zone) {}

const char* ColumnParser::add_any(const Cell& cell, std::size_t row) {
  if (cell.type == Cell::kNested) return "begins an array or object, where a value should be";
  if (column_.holds_text()) {
    if (column_.use.key) return add_key(cell);
    add_copy(cell, row);
    return nullptr;
  }
  const std::string_view text = trimmed(cell.text);
  const bool is_double = column_.form == Form::kNumber || column_.form == Form::kBoolean;
  if (column_.use.key && text.empty()) {
    if (!is_double) return "is an empty key, but this column holds 64-bit integers or times";
    rows_.numbers.push_back(NAN);  // All NaNs are one key.
    return nullptr;
  }
  const bool missing = !column_.use.key && stands_for_nothing(text);
  if (missing) rows_.set_missing(row);
  if (is_double) {
    double& value = rows_.numbers.emplace_back();
    if (missing) return nullptr;
    return column_.form == Form::kNumber ? read_number(text, value) : read_boolean(text, value);
  }
  std::int64_t& value = rows_.integers.emplace_back();
  if (missing) return nullptr;
  return column_.form == Form::kInt64 ? read_integer(text, value) : read_time(text, value);
}

bool ColumnParser::stands_for_nothing(std::string_view text) const {
  return is_missing(text) && !(binding_.syntax.kind == Syntax::kMessages && is_nan(text));
}

const char* ColumnParser::add_key(const Cell& cell) {
  if (!column_.is_stated_numeric() || cell.text.empty()) {
    add_text(cell.text);
    return nullptr;
  }
  std::array<char, kNumberBytes> digits;
  const char* cause = nullptr;
  if (std::int64_t integer = 0; column_.type == ColumnType::kInteger) {
    cause = read_integer(trimmed(cell.text), integer);
    add_text({digits.data(), write_integer(digits.data(), integer)});
  } else {
    double number = 0;
    cause = read_number(trimmed(cell.text), number);
    add_text({digits.data(), write_number(digits.data(), number == 0 ? 0.0 : number)});
  }
  return cause;
}

void ColumnParser::add_copy(const Cell& cell, std::size_t row) {
  std::string_view text = cell.text;
  if (cell.type == Cell::kString) {
    if (column_.form == Form::kCopy && is_json_literal(text)) {
      text = plain_.assign(1, kTextMark).append(text);
    }
  } else if (text.empty()) {
    rows_.set_missing(row);
  } else if (column_.form != Form::kText && has_marks_to_rewrite(text, mark_) &&
             respell(text, mark_, plain_)) {
    text = plain_;
  }
  add_text(text);
}

// A message's values are doubles by definition, and so is a number written with a point. For the
// time, `number` would mean seconds.
bool ColumnParser::would_round(std::string_view text) const {
  const bool is_time = column_.type == ColumnType::kTime ||
                       (binding_.layout.has_time() && field_ == binding_.time_field);
  double ignored = 0;
  return column_.use.computed && column_.type != ColumnType::kNumber && !is_time &&
         binding_.syntax.kind != Syntax::kMessages && text.find('.') == std::string_view::npos &&
         classify(text, ignored) == Spelling::kLongInteger;
}

const char* ColumnParser::strip_units(std::string_view& text) {
  if (column_.type == ColumnType::kPercent) {
    text = without_percent(text);
    return nullptr;
  }
  const std::string_view currency = split_currency(text, amount_);
  const bool is_stated = column_.type != ColumnType::kUnstated;
  if (currency == column_.currency ||
      (is_stated && (currency.empty() || column_.currency.empty()))) {
    if (!currency.empty()) text = amount_;
    return nullptr;
  }
  if (!is_written_number(text)) return why_no_number(text);
  if (currency.empty()) {
    return advise(fmt::format("lacks the {} of the column's first amount", column_.currency),
                  "number");
  }
  if (column_.currency.empty()) {
    return advise("has a currency sign that the column's first amount has not", "number");
  }
  cause_ = fmt::format("is in another currency than the column's first amount, which is in {}",
                       column_.currency);
  return cause_.c_str();
}

const char* ColumnParser::read_number(std::string_view text, double& value) {
  if (const char* cause = strip_units(text)) return cause;
  if (mark_ == DecimalMark::kUnknown && !column_.currency.empty() &&
      binding_.syntax.delimiter != ',') {
    NotationEvidence amount;
    amount.add(text);
    if (amount.point_groups > 0) {
      return "may have a decimal point or a separator of thousands; give --decimal point for the "
             "one, or --thousands for the other";
    }
  }
  if (respell(text, mark_, plain_)) {
    // Moving the point is exact, where a division would round a second time.
    const bool moves =
        column_.type == ColumnType::kPercent && plain_.find_first_of("eE") == plain_.npos;
    if (!parse_number(moves ? plain_ + "e-2" : plain_, value)) return "is too large for a number";
    if (column_.type == ColumnType::kPercent && !moves) value /= 100;
    text = plain_;
  } else if (!parse_number(text, value) || std::isfinite(value)) {
    return parse_boolean(text, value) ? nullptr : why_no_number(text);
  }
  if (would_round(text)) return advise(kRounds, "number");
  const bool may_round = column_.use.computed && column_.type == ColumnType::kNumber;
  if ((column_.use.key || column_.use.copied) && !may_round && !keeps_digits(text, value)) {
    return advise("would lose digits, as it is beyond 2^53", "integer");
  }
  const bool is_only_copied = !column_.use.computed && column_.type == ColumnType::kUnstated;
  double ignored = 0;
  return is_only_copied && classify(text, ignored) == Spelling::kText
             ? "is text, but the state holds this column as numbers"
             : nullptr;
}

const char* ColumnParser::read_integer(std::string_view text, std::int64_t& value) {
  if (const char* cause = strip_units(text)) return cause;
  if (respell(text, mark_, plain_) && parse_integer(key_text(plain_), value)) {
    return would_round(plain_) ? advise(kRounds, "number") : nullptr;
  }
  if (const char* advice = notation_advice(text, mark_)) return advice;
  return column_.type == ColumnType::kInteger
             ? "is not a 64-bit integer, as --types says it is"
             : advise("is not a 64-bit integer, as this column's first cells were", "number");
}

const char* ColumnParser::read_time(std::string_view text, Time& time) {
  const char* const cause =
      TimeParser(binding_.layout.style_of(column_.form), zone_).parse(text, time);
  return cause == kRepeatedHour ? "happened twice in that time zone; write it with its offset"
                                : cause;
}

const char* ColumnParser::why_no_number(std::string_view text) {
  if (const char* advice = notation_advice(text, mark_)) return advice;
  if (text.starts_with('#') && text.ends_with('!')) return "is a spreadsheet's error, not a number";
  if (text == "None" || text == "-" || text == "?") {
    return "is not a number; a missing value is written as an empty cell, NA or null";
  }
  if (text.ends_with('%') && is_written_number(text)) {
    return advise("is a percentage, and may stand for its number or a hundredth of that",
                  "percent");
  }
  if (time_form(text) >= TimeForm::kDate) return advise("is a time, not a number", "time");
  if (column_.type != ColumnType::kUnstated) return "is not a number, as --types says it is";
  return column_.use.computed ? "is not a number, and the program computes with this column "
                                "(--columns picks the columns)"
                              : "is not a number, but the state holds this column as numbers";
}

const char* ColumnParser::advise(std::string_view cause, std::string_view type) {
  cause_ = fmt::format("{}; give --types {} to read it as {}", cause,
                       shown(fmt::format("{}={}", column_.name, type)),
                       type == "percent"   ? "the hundredth"
                       : type == "integer" ? "an integer"
                       : type == "time"    ? "ticks"
                                           : "a number");
  return cause_.c_str();
}

}  // namespace weir::io
