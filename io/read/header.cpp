// What the first lines of CSV show: the delimiter, the header, and any titles above it.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "io/read/asides.hpp"
#include "io/read/syntax.hpp"
#include "io/text/names.hpp"
#include "io/text/notation.hpp"
#include "io/text/numbers.hpp"
#include "io/text/times.hpp"

namespace weir::io {
namespace {

constexpr std::size_t kRecordsToCompare = 200;

/// A first row with a damaged time must be refused as a row, not vanish as a header.
bool is_data(std::span<const Cell> cells) {
  const std::string_view first = trimmed(cells[0].text);
  return time_form(first) || (std::ranges::any_of(first, is_digit) && cells.size() > 1 &&
                              is_written_number(cells.back().text));
}

/// The first column that has a date both in these cells and in the row below them. A header may
/// have dates for names, but not above dates.
std::optional<std::size_t> column_of_dates(std::span<const Cell> cells, char delimiter,
                                           std::string_view below) {
  const auto rows = csv_cursor(delimiter, below);
  const Record* const second = rows->next();
  for (std::size_t i = 0; second != nullptr && i < std::min(cells.size(), second->cells.size());
       ++i) {
    if (time_form(cells[i].text) == TimeForm::kDate &&
        time_form(second->cells[i].text) == TimeForm::kDate) {
      return i;
    }
  }
  return std::nullopt;
}

/// What one record looks like under some delimiter.
struct Outline {
  std::size_t offset = 0;
  std::size_t width = 0;
  std::size_t filled = 0;
  std::size_t used = 0;      ///< The width without empty cells at the end.
  bool has_value = false;    ///< A number or a time.
  bool is_title = false;     ///< A comment, or words in its first cell alone.
  bool lists_names = false;  ///< A comment that reads as a header, and not as a sentence.
};

bool is_like_a_name(const Cell& cell) {
  const std::string_view name = trimmed(cell.text.substr(cell.text.starts_with('#') ? 1 : 0));
  return std::ranges::count(name, ' ') < 2 && name.find(':') == std::string_view::npos;
}

Outline outline_of(const Record& record, std::string_view text) {
  Outline outline{static_cast<std::size_t>(record.text.data() - text.data()),
                  record.fault.empty() ? record.cells.size() : 0};
  for (const Cell& cell : record.cells) {
    if (cell.text.empty()) continue;
    ++outline.filled;
    outline.used = static_cast<std::size_t>(&cell - record.cells.data()) + 1;
    outline.has_value = outline.has_value || time_form(cell.text) || is_written_number(cell.text);
  }
  const bool words_alone =
      outline.filled == 1 && !record.cells[0].text.empty() && !outline.has_value;
  outline.is_title = record.fault.empty() && (words_alone || record.text.starts_with("# "));
  outline.lists_names = outline.is_title && outline.filled > 1 && !outline.has_value &&
                        std::ranges::all_of(record.cells, is_like_a_name);
  return outline;
}

/// Where only the rows end in a delimiter, the header counts as being as wide as they are.
void widen_header(std::span<Outline> records, std::size_t width) {
  const auto first_row = std::ranges::find(records, width, &Outline::width);
  if (first_row == records.begin() || !first_row->has_value) return;
  Outline& header = first_row[-1];
  const auto fits = [&](const Outline& row) {
    return row.width != width || row.used <= header.width;
  };
  if (!header.has_value && header.width > 1 && header.width < width &&
      std::ranges::all_of(records, fits)) {
    header.width = width;
  }
}

/// The table that one delimiter makes of a text; greater is better.
struct Fit {
  bool starts_as_wide = false;  ///< Its header, or else its first row, has the usual width.
  std::size_t rows_as_wide = 0;
  std::size_t width = 0;
  std::size_t offset = 0;  ///< Of that header or row.

  [[nodiscard]] auto rank() const { return std::tuple(starts_as_wide, rows_as_wide, width); }
};

/// The header is the fullest record of words alone above the first that is plainly a row. Without
/// one, only titles are passed by: anything else may be a row, and must not vanish.
const Outline& table_start(std::span<const Outline> records, std::size_t width) {
  const auto first_row = std::ranges::find_if(records, [width](const Outline& record) {
    return record.width == width && record.has_value && 3 * record.filled > 2 * width &&
           !record.is_title;
  });
  const Outline* header = nullptr;
  for (const Outline& record : std::span(records.begin(), first_row)) {
    if (record.width != width || record.has_value || record.filled < 2) continue;
    if (header == nullptr || record.filled > header->filled ||
        (header->is_title && record.filled == header->filled)) {
      header = &record;
    }
  }
  if (header != nullptr && first_row != records.end()) return *header;
  const auto untitled = std::ranges::find(records, false, &Outline::is_title);
  if (untitled == records.end() || untitled->width != width) return records[0];
  const bool has_comment_header =
      untitled != records.begin() && untitled[-1].lists_names && untitled[-1].width == width;
  return has_comment_header ? untitled[-1] : *untitled;
}

Fit fit_of(char delimiter, std::string_view text) {
  std::vector<Outline> records;
  std::map<std::size_t, std::size_t> count_by_width;
  Fit fit;
  for (const auto all = csv_cursor(delimiter, text); records.size() < kRecordsToCompare;) {
    const Record* const record = all->next();
    if (record == nullptr) break;
    const std::size_t width = records.emplace_back(outline_of(*record, text)).width;
    if (width > 1 && ++count_by_width[width] > fit.rows_as_wide) {
      fit.rows_as_wide = count_by_width[width];
      fit.width = width;
    }
  }
  if (fit.width == 0) return fit;
  widen_header(records, fit.width);
  const Outline& start = table_start(records, fit.width);
  fit.starts_as_wide = start.width == fit.width;
  fit.offset = &start == records.data() ? 0 : start.offset;
  return start.width > 1 ? fit : Fit{};
}

std::string why_no_header(const Syntax& syntax, std::string_view rows) {
  if (syntax.names.size() > 1 || syntax.header.find(' ') == std::string::npos) return {};
  const auto below = csv_cursor(syntax.delimiter, rows);
  const Record* const second = below->next();
  if (second == nullptr || is_data(second->cells)) return {};
  if (second->text.find(' ') == std::string_view::npos) return {};
  return shown(syntax.header) +
         " has no comma, semicolon, tab or bar; the header needs one of those between its names";
}

/// Columns without a name are left out of a row, so one that holds values must get a name. The
/// first is the exception: unnamed, it holds the time or the number of the row.
void name_filled_columns(Syntax& syntax, std::string_view rows) {
  std::vector<std::string>& names = syntax.names;
  if (std::find(names.begin() + 1, names.end(), "") == names.end()) return;
  for (const auto records = csv_cursor(syntax.delimiter, rows);
       const Record* record = records->next();) {
    for (std::size_t i = 1; i < std::min(names.size(), record->cells.size()); ++i) {
      if (names[i].empty() && !record->cells[i].text.empty())
        names[i] = fmt::format("column{}", i + 1);
    }
  }
}

bool may_be_all_heading(char delimiter, std::string_view rows) {
  std::size_t count = 0;
  for (const auto records = csv_cursor(delimiter, rows); const Record* record = records->next();) {
    if (++count > kMostAsides || outline_of(*record, rows).has_value) return false;
  }
  return true;
}

/// Text that was copied from a web page has no-break spaces where there seem to be spaces.
std::string column_name(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string name(cell);
  for (std::size_t at = 0; (at = name.find(kNoBreakSpace, at)) != std::string::npos;) {
    name.replace(at, kNoBreakSpace.size(), 1, ' ');
  }
  return std::string(trimmed(name));
}

}  // namespace

Opening open_csv(std::string_view text, std::string_view delimiters) {
  Opening opening;
  Syntax& syntax = opening.syntax;
  syntax.delimiter = delimiters.back();
  Fit best;
  for (const char candidate : delimiters) {
    if (const Fit fit = fit_of(candidate, text); fit.rank() > best.rank()) {
      syntax.delimiter = candidate;
      best = fit;
    }
  }
  opening.preamble_bytes = opening.title_bytes = best.offset;
  const auto records = csv_cursor(syntax.delimiter, text.substr(best.offset));
  const Record* const first = records->next();
  if (first == nullptr) return opening;

  const auto first_end =
      static_cast<std::size_t>(first->text.data() - text.data()) + first->text.size();
  const std::string_view rows = text.substr(first_end);
  const std::optional<std::size_t> dates = column_of_dates(first->cells, syntax.delimiter, rows);
  if (dates || is_data(first->cells)) {
    for (std::size_t i = 1; i < first->cells.size(); ++i) {
      syntax.names.push_back(fmt::format("x{}", i - 1));
    }
    const std::size_t time = time_form(first->cells[0].text) ? 0 : dates.value_or(0);
    syntax.names.emplace(syntax.names.begin() + static_cast<std::ptrdiff_t>(time), "time");
    return opening;
  }
  if (!first->fault.empty()) opening.fault = "in the header, " + first->fault;
  for (const Cell& cell : first->cells) syntax.names.push_back(column_name(cell.text));
  // NumPy and gnuplot write their headers as comments.
  if (first->text.starts_with("# ")) syntax.names[0] = column_name(syntax.names[0].substr(1));
  syntax.header = first->text;
  opening.preamble_bytes = first_end;
  opening.may_be_all_heading = may_be_all_heading(syntax.delimiter, rows);
  if (opening.fault.empty()) opening.fault = why_no_header(syntax, rows);
  name_filled_columns(syntax, rows);
  return opening;
}

}  // namespace weir::io
