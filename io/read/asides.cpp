#include "io/read/asides.hpp"

#include <algorithm>
#include <array>

#include "io/read/block.hpp"
#include "io/read/fields.hpp"
#include "io/text/scanner.hpp"

namespace weir::io {
namespace {

/// Whether a cell may be a damaged time of the column whose first is `model`.
bool begins_like(std::string_view cell, std::string_view model) {
  if (time_form(cell)) return true;
  Scanner in(cell);
  while (in.take_space() || in.take('\0')) continue;
  in.take_any("+-.'");
  if (in.take_digits().empty()) return begins_with_date_word(model) && begins_with_date_word(cell);
  // Among dates, "3 rows" and "20d" part from them right after their number.
  const std::size_t separator = model.find_first_not_of("0123456789");
  const bool parts = time_form(model) == TimeForm::kDate && separator != 0 && !in.done() &&
                     in.rest()[0] != model[separator];
  return !(parts && std::ranges::none_of(in.rest(), is_digit));
}

bool is_word_for_total(const Cell& cell) {
  constexpr std::array<std::string_view, 9> kWords{
      "total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "totaal"};
  std::string_view text = trimmed(cell.text);
  if (text.ends_with(':')) text.remove_suffix(1);
  return std::ranges::any_of(kWords, [&](std::string_view word) { return same_name(text, word); });
}

bool is_number_cell(const Cell& cell) { return is_written_number(trimmed(cell.text)); }

/// Whether a whole line has, beside its time, a cell wherever the first row has one, and a number
/// wherever that has a number.
bool is_as_full_as_a_row(const Binding& binding, const Record& record) {
  for (std::size_t field = 0; field < binding.first_row.size(); ++field) {
    const std::string& model = binding.first_row[field];
    if (field == binding.time_field || field == binding.day_field || is_missing(model)) continue;
    const Cell& cell = record.cells[field];
    if (cell.text.empty()) return false;
    if (is_written_number(model) && !is_number_cell(cell) && !is_missing(cell.text)) return false;
  }
  return true;
}

/// Whether a line has what only a row would. A total belongs to no one key, and JSON Lines have no
/// totals among the rows' own fields.
bool is_like_a_row(const Binding& binding, const Record& record) {
  const auto& columns = binding.layout.ports[binding.options.port.value_or(0)].columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].form == Form::kUnread) continue;
    const Cell& cell = record.cells[binding.fields[i]];
    if (cell.text.empty()) continue;
    const bool is_copied_text = columns[i].use.copied && !is_number_cell(cell);
    if (binding.syntax.kind == Syntax::kObjects || columns[i].use.key || is_copied_text)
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

bool is_called_total(const Record& record) {
  return std::ranges::any_of(record.cells, is_word_for_total);
}

std::optional<std::size_t> label_of_total(const Binding& binding, const Record& record) {
  if (binding.syntax.kind != Syntax::kCsv || binding.options.depth != Depth::kValues) return {};
  const auto label =
      std::ranges::find_if(record.cells, [](const Cell& cell) { return !cell.text.empty(); });
  if (label == record.cells.end() || !is_word_for_total(*label)) return {};
  const auto field = static_cast<std::size_t>(label - record.cells.begin());
  const bool is_total =
      field < binding.syntax.names.size() && std::ranges::any_of(record.cells, is_number_cell) &&
      stated_type(binding.options, binding.syntax.names, field) != ColumnType::kText;
  return is_total ? std::optional(field) : std::nullopt;
}

AsidePlaces aside_places(const Binding& binding, const Record& record) {
  const Syntax& syntax = binding.syntax;
  if (!record.fault.empty() || syntax.kind == Syntax::kMessages) return {};
  if (repeats_header(syntax, record)) return {.anywhere = true};
  if (!binding.layout.has_time()) {
    return {.below = label_of_total(binding, record) && !binding.options.growing};
  }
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
  const bool lacks_time = is_whole && is_missing_time(text_of(start));
  if (lacks_time && !text_of(start).empty()) return {};  // No total or unit is called NA.
  const bool is_total = syntax.kind == Syntax::kCsv
                            ? is_called_total(record)
                            : is_whole && is_word_for_total(record.cells[start]);
  if (is_whole && !is_total) {
    if (is_as_full_as_a_row(binding, record)) return {};
    if (has_number && binding.layout.time_is_guess && !lacks_time) return {};
  }
  if (is_whole && !is_total && is_like_a_row(binding, record)) {
    return {.above = !has_number, .below = !has_number && !lacks_time && !binding.options.growing};
  }
  return {.above = !(lacks_time && has_number), .below = !binding.options.growing};
}

}  // namespace weir::io
