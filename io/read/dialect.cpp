#include "io/read/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "io/read/fields.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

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

void settle_date_order(Input& input, Binding& binding, TimeCell cell) {
  DateOrder& order = binding.layout.time.dates;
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
  while (!any_sampled(input, binding, settles) && !in_doubt.empty()) {
    if (!input.sample_may_grow() || order != DateOrder::kUnknown) {
      look_ahead({&input.path(), 1}, binding.options, binding.syntax, settles);
      break;
    }
    input.extend_sample("the order of day and month in " + shown(in_doubt), "--dates");
  }
  if (shown_order != DateOrder::kUnknown) order = shown_order;
  if (order == DateOrder::kUnknown && !in_doubt.empty()) {
    throw run_failure(fmt::format("{}, line {}: {} {}", input.name(), input.first_row_line(),
                                  shown(in_doubt), kDateOrderInDoubt));
  }
}

}  // namespace

void settle_dates(Input& input, Binding& binding) {
  TimeStyle& style = binding.layout.time;
  if (binding.options.dates != DateOrder::kUnknown) {
    style.dates = binding.options.dates;
    return;
  }
  if (style.form == TimeForm::kDate) {
    settle_date_order(input, binding, {binding.syntax, binding.time_field, binding.day_field});
  }
  const auto& columns = binding.layout.ports[binding.options.port.value_or(0)].columns;
  for (std::size_t i = 0; i < columns.size() && binding.syntax.kind != Syntax::kMessages; ++i) {
    if (columns[i].form != Form::kDate || style.dates != DateOrder::kUnknown) continue;
    settle_date_order(input, binding, {binding.syntax, binding.fields[i], std::nullopt});
  }
}

}  // namespace weir::io
