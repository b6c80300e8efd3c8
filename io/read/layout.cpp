#include "io/read/layout.hpp"

#include <algorithm>

#include "io/text/names.hpp"
#include "io/text/numbers.hpp"

namespace weir::io {
namespace {

Kind kind_of(const ColumnLayout& column) {
  if (column.holds_text()) return Kind::kText;
  const Form form = column.form;
  return form == Form::kInt64 || form == Form::kDate || form == Form::kClock ? Kind::kInt64
                                                                             : Kind::kNumber;
}

}  // namespace

Schema Layout::schema() const {
  Schema schema;
  schema.tick = time.tick;
  for (const PortLayout& port : ports) {
    std::vector<Column>& columns = schema.ports.emplace_back();
    for (const ColumnLayout& column : port.columns) {
      columns.push_back({column.name, kind_of(column)});
    }
  }
  return schema;
}

TimeStyle Layout::style_of(Form form) const {
  return {form == Form::kClock ? TimeForm::kClock : TimeForm::kDate,
          std::max(time.tick, std::chrono::nanoseconds(1)), time.dates};
}

bool is_nan(std::string_view text) noexcept {
  return same_name(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0), "nan");
}

bool is_missing(std::string_view text) noexcept {
  if (!text.empty() && is_digit(text[0])) return false;
  return text.empty() || text == "NA" || text == "null" || text == "NULL" || text == "n/a" ||
         text == "N/A" || text == "#N/A" || is_nan(text);
}

bool is_missing_time(std::string_view text) noexcept {
  // A spreadsheet fills a cell with # if its date does not fit.
  return is_missing(text) || text == "NaT" || text == "None" || text == "\\N" ||
         text.find_first_not_of('#') == std::string_view::npos;
}

void ColumnEvidence::add(const Cell& cell, Syntax::Kind syntax, bool may_choose_text) {
  is_csv_ = syntax == Syntax::kCsv;
  const std::string_view text = trimmed(cell.text);
  if (is_missing(text) || cell.type == Cell::kNested) return;
  double value = 0;
  std::int64_t integer = 0;
  const Spelling spelling = classify(text, value);
  if (spelling == Spelling::kLongInteger) long_integers_ = true;
  if (spelling != Spelling::kText && !parse_integer(text, integer)) beyond_int64_ = true;

  if (may_choose_text && !text_ && is_csv_) {
    std::string plain;
    const auto fits = [&](DecimalMark mark) {
      return respell(text, mark, plain) && classify(plain, value) != Spelling::kText;
    };
    // Infinity is a number under either mark.
    if (spelling == Spelling::kText || std::ranges::any_of(text, is_digit)) {
      fits_point_ = fits_point_ && fits(DecimalMark::kPoint);
      fits_comma_ = fits_comma_ && fits(DecimalMark::kComma);
    }
    text_ = !(fits_point_ || fits_comma_) || may_be_address(text);
  }
  if (!first_.empty()) return;
  first_ = text;
  // JSON has to quote NaN and the infinities; whatever else it quotes, it means as text.
  if (may_choose_text && cell.type == Cell::kString) text_ = !text.ends_with("Infinity");
}

void ColumnEvidence::settle(ColumnLayout& column, PortType port) const {
  const Use use = column.use;
  if (!use.key && !use.computed && !use.copied) return;
  column.form = is_boolean(port) && !use.as_written ? Form::kBoolean : form(column);
  std::string amount;
  if (column.may_hold_numbers()) column.currency = split_currency(first_, amount);
}

Form ColumnEvidence::form(const ColumnLayout& column) const {
  const Use use = column.use;
  const bool is_bare_key = use.key && !use.computed;
  if (column.type == ColumnType::kText || use.as_written) return Form::kText;
  if (column.type == ColumnType::kInteger) return is_bare_key ? Form::kKey : Form::kInt64;
  if (column.is_stated_numeric()) return is_bare_key ? Form::kMixed : Form::kNumber;
  if (column.type == ColumnType::kTime) {
    if (Date date; scan_time_of_day(first_, date)) return Form::kClock;
    Date date;
    const bool is_ticks = time_form(first_) == TimeForm::kTicks && !scan_date(first_, date);
    return is_ticks ? Form::kInt64 : Form::kDate;
  }
  const bool ids = long_integers_ && !beyond_int64_;
  if (use.computed) return ids && (use.key || use.copied) ? Form::kInt64 : Form::kNumber;
  if (use.key && is_csv_) return Form::kKey;
  if (use.key || use.is_property) return text_ ? Form::kText : Form::kMixed;
  return text_ && is_csv_ ? Form::kText : Form::kCopy;
}

bool TimeEvidence::add(std::string_view text) {
  const std::optional<TimeForm> form = time_form(text);
  // Whole seconds are often written without their point.
  if (!form_ || (form_ == TimeForm::kTicks && form == TimeForm::kSeconds)) form_ = form;
  beyond_seconds_ = beyond_seconds_ || is_beyond_seconds(text);
  return form.has_value();
}

TimeStyle TimeEvidence::style(std::chrono::nanoseconds tick, DateOrder dates) const {
  const bool numbers_are_dates = dates == DateOrder::kSerial || dates == DateOrder::kYearFirst;
  TimeForm form = numbers_are_dates ? TimeForm::kDate : form_.value_or(TimeForm::kTicks);
  if (form == TimeForm::kSeconds && beyond_seconds_ && tick != std::chrono::seconds(1)) {
    form = TimeForm::kTicks;
  }
  form = stated_.value_or(form);
  if (form == TimeForm::kNone) return {form, {}, dates};
  const bool needs_unit = form != TimeForm::kTicks && tick.count() == 0;
  return {form, needs_unit ? std::chrono::nanoseconds(1) : tick, dates};
}

std::string_view TimeCell::plain(const Record& record) {
  const std::string_view text = trimmed(record.cells[field_].text);
  if (!day_field_) return respell(text, mark_, plain_) ? plain_ : text;
  const std::string_view day = trimmed(record.cells[*day_field_].text);
  if (is_missing_time(day) || is_missing_time(text)) return {};
  join_day_and_clock(day, text, plain_);
  return plain_;
}

}  // namespace weir::io
