#include "tools/read/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "tools/io/output_file.hpp"
#include "tools/read/fields.hpp"
#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"

namespace weir::tools {
namespace {

/// The mark that some cells show beyond doubt.
DecimalMark shown_mark(const NotationEvidence& cells) {
  if ((cells.points > 0) == (cells.commas > 0)) return DecimalMark::kUnknown;
  if (cells.points > 0) return DecimalMark::kPoint;
  // One mistyped 2,5 must not make thousands of a column of three decimal places.
  const bool stray = cells.both_marks == 0 && cells.point_groups > 4 * cells.commas;
  return stray ? DecimalMark::kUnknown : DecimalMark::kComma;
}

DecimalMark column_mark(const NotationEvidence& column, DecimalMark of_file, bool thousands) {
  if (thousands && column.point_groups > column.points) return DecimalMark::kComma;
  if (thousands && column.comma_groups > column.commas) return DecimalMark::kPoint;
  return column.points + column.commas > 0 ? shown_mark(column) : of_file;
}

bool has_all_cells(const Binding& binding, const Record& row) {
  const bool is_table = binding.syntax.kind != Syntax::kMessages;
  return row.fault.empty() && binding.time_field < row.cells.size() &&
         (!is_table || row.cells.size() == binding.syntax.names.size());
}

/// Shows `visit` the sample's rows until it returns true, and returns whether it did.
bool any_sampled(const Input& input, const Binding& binding,
                 const std::function<bool(const Record&)>& visit) {
  for (const auto rows = cursor(binding.syntax, input.sample());
       const Record* row = rows->next();) {
    if (has_all_cells(binding, *row) && visit(*row)) return true;
  }
  return false;
}

void settle_date_order(const Input& input, Binding& binding) {
  TimeCell cell(binding.syntax, binding.time_field, binding.day_field);
  DateOrder shown_order = DateOrder::kUnknown;
  std::string in_doubt;
  const auto settles = [&](const Record& row) {
    Date date;
    if (!has_all_cells(binding, row)) return false;
    const std::string_view text = cell.plain(row);
    if (!scan_date(text, date)) return false;
    if (date.separator == 0) return in_doubt.empty();
    if (in_doubt.empty()) in_doubt = text;
    shown_order = date.evident_order();
    return shown_order != DateOrder::kUnknown;
  };
  if (!any_sampled(input, binding, settles) && !in_doubt.empty()) {
    look_ahead({&input.path(), 1}, binding.options, binding.syntax, settles);
  }
  DateOrder& order = binding.layout.time.dates;
  if (shown_order != DateOrder::kUnknown) order = shown_order;
  if (order == DateOrder::kUnknown && !in_doubt.empty()) {
    throw run_failure(fmt::format("{}, line {}: {} {}", input.name(), input.first_row_line(),
                                  shown(in_doubt), kDateOrderInDoubt));
  }
}

/// The days from 1982 to 2064. Seconds since midnight look the same, so only a column that is
/// called a date is refused.
void question_serial_dates(const Input& input, const Binding& binding) {
  TimeCell cell(binding.syntax, binding.time_field, binding.day_field);
  std::string first;
  const bool is_other = any_sampled(input, binding, [&](const Record& row) {
    double days = 0;
    if (!parse_number(cell.plain(row), days)) return false;
    if (first.empty()) first = row.cells[binding.time_field].text;
    return days < 30'000 || days > 60'000;
  });
  if (is_other || first.empty()) return;
  const std::string doubt = fmt::format(
      "{}, line {}: {} may be a spreadsheet's count of days; give --dates serial if it is, or "
      "--time-unit if it is not",
      input.name(), input.first_row_line(), shown(first));
  if (folded(binding.layout.time_name).find("date") != std::string::npos) throw run_failure(doubt);
  if (binding.layout.time.form == TimeForm::kSeconds && binding.options.remarks) tell(doubt);
}

}  // namespace

void learn_marks(Syntax& syntax, std::string_view rows, const ReadOptions& options) {
  if (syntax.kind != Syntax::kCsv) return;
  syntax.mark = options.decimal;
  syntax.marks.assign(syntax.names.size(), options.decimal);
  if (options.decimal != DecimalMark::kUnknown) return;

  std::vector<NotationEvidence> columns(syntax.names.size());
  for (const auto records = cursor(syntax, rows); const Record* row = records->next();) {
    for (std::size_t i = 0; row->cells.size() == columns.size() && i < columns.size(); ++i) {
      if (!is_missing(row->cells[i].text)) columns[i].add(trimmed(row->cells[i].text));
    }
  }
  NotationEvidence all;
  for (const NotationEvidence& column : columns) {
    if (column.numbers > column.others) all.add(column);
  }
  syntax.mark = shown_mark(all);
  // Between commas, a quoted "1,2" may well be a list, and says nothing of other columns.
  if (syntax.mark == DecimalMark::kComma && syntax.delimiter == ',' && all.both_marks == 0) {
    syntax.mark = DecimalMark::kUnknown;
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    syntax.marks[i] = column_mark(columns[i], syntax.mark, options.thousands);
  }
}

void settle_dates(const Input& input, Binding& binding) {
  TimeStyle& style = binding.layout.time;
  if (binding.options.dates != DateOrder::kUnknown) {
    style.dates = binding.options.dates;
  } else if (style.form == TimeForm::kDate) {
    settle_date_order(input, binding);
  } else if (binding.options.tick.count() == 0) {
    question_serial_dates(input, binding);
  }
}

}  // namespace weir::tools
