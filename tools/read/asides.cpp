#include "tools/read/asides.hpp"

#include <algorithm>

#include "tools/read/block.hpp"
#include "tools/text/scanner.hpp"

namespace weir::tools {
namespace {

/// Whether a cell may be a damaged time of the column whose first is `model`.
bool begins_like(std::string_view cell, std::string_view model) {
  if (time_form(cell)) return true;
  Scanner in(cell);
  in.take_any("+-.'");
  if (in.take_digits().empty()) return begins_with_date_word(model) && begins_with_date_word(cell);
  // Among dates, "3 rows" and "20d" part from them right after their number.
  const std::size_t separator = model.find_first_not_of("0123456789");
  const bool parts = time_form(model) == TimeForm::kDate && separator != 0 && !in.done() &&
                     in.rest()[0] != model[separator];
  return !(parts && std::ranges::none_of(in.rest(), is_digit));
}

bool is_label(std::string_view cell) {
  const std::string text = folded(cell);
  return text.find("total") != std::string::npos || text.starts_with("sum") || text == "all";
}

/// Whether a line has what only a row would. A total belongs to no one key, and JSON Lines have no
/// totals among the rows' own fields.
bool is_like_a_row(const Binding& binding, const Record& record) {
  const auto& columns = binding.layout.ports[binding.options.port.value_or(0)].columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].form == Form::kUnread) continue;
    const std::string_view text = record.cells[binding.fields[i]].text;
    if (text.empty()) continue;
    if (binding.syntax.kind == Syntax::kObjects || (columns[i].use.key && !is_label(text)))
      return true;
  }
  return false;
}

}  // namespace

bool repeats_header(const Syntax& syntax, const Record& record) {
  return !syntax.header.empty() &&
         (record.text == syntax.header ||
          std::ranges::equal(record.cells, syntax.names, {}, &Cell::text));
}

AsidePlaces aside_places(const Binding& binding, const Record& record) {
  const Syntax& syntax = binding.syntax;
  if (!record.fault.empty() || syntax.kind == Syntax::kMessages) return {};
  if (repeats_header(syntax, record)) return {.anywhere = true};
  if (binding.first_time.empty()) return {};

  const auto text_of = [&](std::size_t field) {
    return field < record.cells.size() ? trimmed(record.cells[field].text) : std::string_view();
  };
  const std::size_t start = binding.day_field.value_or(binding.time_field);
  // Cells that are too few or too many may have moved the time to another's place.
  const bool is_whole = record.cells.size() == syntax.names.size();
  const bool may_have_moved = !is_whole && start > 0;
  bool has_number = false;
  for (std::size_t field = 0; field < record.cells.size(); ++field) {
    const std::string_view text = text_of(field);
    const bool is_time = field == start || field == binding.time_field;
    if ((is_time || may_have_moved) && begins_like(text, binding.first_time)) return {};
    // It is the header of a file whose columns are in another order.
    if (!is_time && !text.empty() && text == syntax.names[binding.time_field]) return {};
    has_number = has_number || is_written_number(text);
  }
  const bool lacks_time = is_whole && is_missing(text_of(start));
  if (is_whole && !is_label(text_of(start)) && is_like_a_row(binding, record)) {
    return {.above = !has_number, .below = !has_number && !lacks_time && !binding.options.growing};
  }
  if (lacks_time && has_number && !text_of(start).empty()) return {};  // No total is called NA.
  return {.above = !(lacks_time && has_number), .below = !binding.options.growing};
}

}  // namespace weir::tools
