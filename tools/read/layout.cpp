#include "tools/read/layout.hpp"

#include <cmath>

#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"

namespace weir::tools {
namespace {

Kind kind_of(Form form) {
  if (form == Form::kText || form == Form::kMixed) return Kind::kText;
  return form == Form::kInt64 ? Kind::kInt64 : Kind::kNumber;
}

}  // namespace

Schema Layout::schema() const {
  Schema schema;
  schema.tick = time.tick;
  for (const PortLayout& port : ports) {
    std::vector<Column>& columns = schema.ports.emplace_back();
    for (const ColumnLayout& column : port.columns) {
      columns.push_back({column.name, kind_of(column.form)});
    }
  }
  return schema;
}

void ColumnEvidence::add(const Cell& written, DecimalMark mark) {
  if (is_missing(written.text) || written.type == Cell::kNested) return;
  // Beside decimal points, digits with spaces between them are more likely a telephone number.
  const bool may_respell =
      mark == DecimalMark::kComma ||
      (mark == DecimalMark::kPoint && written.text.find(' ') == std::string_view::npos);
  std::string plain;
  Cell cell = written;
  if (may_respell && respell(written.text, mark, plain)) cell.text = plain;
  double value = 0;
  std::int64_t integer = 0;
  const Spelling spelling = classify(cell.text, value);
  // JSON has to quote NaN and the infinities; whatever else it quotes, it means as text.
  const bool quoted = cell.type == Cell::kString && std::isfinite(value);
  const bool is_text = cell.type != Cell::kBoolean && (spelling == Spelling::kText || quoted);
  (is_text ? text_ : numbers_) = true;
  if (spelling == Spelling::kLongInteger) long_integers_ = true;
  if (spelling != Spelling::kText && !parse_integer(cell.text, integer)) beyond_int64_ = true;
}

Form ColumnEvidence::form(Use use, PortType port) const {
  if (!use.key && !use.computed && !use.copied) return Form::kUnread;
  if (use.as_written) return Form::kText;
  if (is_boolean(port)) return Form::kBoolean;
  const bool ids = long_integers_ && !beyond_int64_;
  if (use.computed) return ids && (use.key || use.copied) ? Form::kInt64 : Form::kNumber;
  if (use.key) return Form::kMixed;
  if (text_) return Form::kText;
  if (ids) return Form::kInt64;
  return numbers_ && !long_integers_ ? Form::kNumber : Form::kMixed;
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
  const bool needs_unit = form != TimeForm::kTicks && tick.count() == 0;
  return {form, needs_unit ? std::chrono::nanoseconds(1) : tick, dates};
}

std::string_view TimeCell::plain(const Record& record) {
  const std::string_view text = trimmed(record.cells[field_].text);
  if (!day_field_) return respell(text, mark_, plain_) ? plain_ : text;
  const std::string_view day = trimmed(record.cells[*day_field_].text);
  if (is_missing(day) || is_missing(text)) return {};
  return plain_.assign(day).append(" ").append(text);
}

}  // namespace weir::tools
