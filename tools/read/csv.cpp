// RFC 4180, and what people add to it: other delimiters and line ends, and spaces around cells.
// RecordCutter must agree with this file on which quotes open a cell.

#include <fmt/core.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "tools/io/buffer.hpp"
#include "tools/read/lines.hpp"
#include "tools/read/syntax.hpp"
#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"
#include "tools/text/times.hpp"

namespace weir::tools {
namespace {

constexpr std::ptrdiff_t kWindowBytes = 64;
static_assert(kWindowBytes <= Buffer::kPadding);

/// A bit for each of kWindowBytes bytes, set if it is a delimiter or a line end.
std::uint64_t mark_cell_ends(const char* window, char delimiter) noexcept {
  std::uint64_t marks = 0;
#ifdef __SSE2__
  for (int i = 0; i < kWindowBytes; i += sizeof(__m128i)) {
    __m128i bytes;
    std::memcpy(&bytes, window + i, sizeof bytes);
    const auto is = [bytes](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    marks |= static_cast<std::uint64_t>(_mm_movemask_epi8(is(delimiter) | is('\n') | is('\r')))
             << i;
  }
#else
  for (int i = 0; i < kWindowBytes; ++i) {
    marks |= std::uint64_t{window[i] == delimiter || is_line_end(window[i])} << i;
  }
#endif
  return marks;
}

/// Gives the places of a text's delimiters and line ends in turn. They are found a window at a
/// time, so that finding a cell's end need not wait for the cell before it.
class CellEnds {
 public:
  CellEnds(std::string_view text, char delimiter) noexcept
      : window_(text.data()),
        end_(window_ + text.size()),
        delimiter_(delimiter),
        marks_(text.empty() ? 0 : mark_cell_ends(window_, delimiter)) {}

  /// The next that is not before `from`, or else the text's end.
  const char* next(const char* from) noexcept {
    for (;;) {
      while (marks_ == 0) {
        if (end_ - window_ <= kWindowBytes) return end_;
        window_ += kWindowBytes;
        marks_ = mark_cell_ends(window_, delimiter_);
      }
      const char* const found = window_ + std::countr_zero(marks_);
      marks_ &= marks_ - 1;
      if (found >= from) return std::min(found, end_);
    }
  }

 private:
  const char* window_;
  const char* end_;
  char delimiter_;
  std::uint64_t marks_;
};

class CsvCursor final : public Cursor {
 public:
  CsvCursor(char delimiter, std::string_view text)
      : at_(text.data()), end_(at_ + text.size()), delimiter_(delimiter), ends_(text, delimiter) {}

  const Record* next() override {
    while (at_ != end_) {
      split_record();
      const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
      if (!record_.fault.empty() || !std::ranges::all_of(cells_, is_empty)) {
        return &record_;
      }
    }
    return nullptr;
  }

 private:
  void split_record() {
    const char* const begin = at_;
    cells_.clear();
    record_.fault.clear();
    if (!unescaped_.empty()) unescaped_.clear();
    for (;; ++at_) {
      cells_.emplace_back(cell(), Cell::kPlain);
      if (at_ == end_ || *at_ != delimiter_) break;
      if (cells_.size() == kMostCells) {
        if (record_.fault.empty()) record_.fault = too_many_cells();
        cells_.pop_back();
      }
    }
    record_.text = {begin, at_};
    record_.cells = cells_;
    while (at_ != end_ && is_line_end(*at_)) ++at_;
  }

  std::string_view cell() {
    // Spaces and the quote sort below nearly all that a cell begins with.
    if (at_ != end_ && *at_ <= '"') {
      skip_spaces();
      if (at_ != end_ && *at_ == '"') return quoted_cell();
    }
    return plain_cell();
  }

  void skip_spaces() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\t') && *at_ != delimiter_) ++at_;
  }

  std::string_view plain_cell() {
    const char* const begin = at_;
    const char* end = at_ = ends_.next(begin);
    while (end != begin && (end[-1] == ' ' || end[-1] == '\t')) --end;
    return {begin, end};
  }

  std::string_view quoted_cell() {
    const char* const begin = ++at_;
    bool has_doubled_quotes = false;
    for (;; at_ += 2, has_doubled_quotes = true) {
      at_ = static_cast<const char*>(std::memchr(at_, '"', static_cast<std::size_t>(end_ - at_)));
      if (at_ == nullptr) {
        at_ = end_;
        note_fault("opens a quote that is never closed");
        return {};
      }
      if (at_ + 1 == end_ || at_[1] != '"') break;
    }
    const std::string_view text(begin, at_++);
    if (!plain_cell().empty()) {
      note_fault("goes on after its closing quote; a quote inside quotes must be doubled");
    }
    return has_doubled_quotes ? unescape(text) : text;
  }

  std::string_view unescape(std::string_view text) {
    std::string& plain = unescaped_.emplace_back();
    for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
    return plain;
  }

  void note_fault(std::string_view what) {
    if (record_.fault.empty()) record_.fault = fmt::format("column {} {}", cells_.size() + 1, what);
  }

  const char* at_;
  const char* end_;
  char delimiter_;
  CellEnds ends_;

  std::vector<Cell> cells_;
  std::deque<std::string> unescaped_;
  Record record_;
};

/// How well a delimiter explains the first records; greater is better.
struct Fit {
  bool splits_first = false;
  std::size_t rows_as_wide = 0;
  std::size_t width = 0;

  auto operator<=>(const Fit&) const = default;
};

Fit fit_of(char delimiter, std::string_view text) {
  constexpr std::size_t kRecordsToCompare = 50;
  CsvCursor records(delimiter, text);
  Fit fit;
  for (std::size_t i = 0; i < kRecordsToCompare; ++i) {
    const Record* record = records.next();
    if (record == nullptr) break;
    if (i == 0) fit.width = record->cells.size();
    if (record->fault.empty() && record->cells.size() == fit.width) ++fit.rows_as_wide;
  }
  fit.splits_first = fit.width > 1;
  return fit.splits_first ? fit : Fit{};
}

char choose_delimiter(std::string_view text, std::string_view candidates) {
  char best = candidates.back();
  Fit best_fit;
  for (const char candidate : candidates) {
    if (const Fit fit = fit_of(candidate, text); fit > best_fit) {
      best = candidate;
      best_fit = fit;
    }
  }
  return best;
}

/// A first row with a damaged time must be refused as a row, not vanish as a header.
bool is_data(std::span<const Cell> cells) {
  const std::string_view first = trimmed(cells[0].text);
  const auto is_number = [](const Cell& cell) {
    double value = 0;
    return parse_number(cell.text, value);
  };
  return time_form(first) ||
         (std::ranges::any_of(first, is_digit) && cells.size() > 1 && is_number(cells.back()));
}

/// One name alone, over a row that does not begin with a time, is not that row's header.
std::string why_no_header(const Syntax& syntax, std::string_view rows,
                          std::string_view delimiters) {
  const auto is_named = [](const std::string& name) { return !name.empty(); };
  if (std::ranges::count_if(syntax.names, is_named) != 1) return {};
  CsvCursor below(choose_delimiter(rows, delimiters), rows);
  const Record* const second = below.next();
  if (second == nullptr || is_data(second->cells)) return {};
  if (second->cells.size() > 1) {
    return shown(syntax.header) + " looks like a title; remove the lines above the header";
  }
  if (syntax.names.size() > 1 || second->text.find(' ') == std::string_view::npos) return {};
  return shown(syntax.header) +
         " has no comma, semicolon, tab or bar; the header must be the first line, with one of "
         "those between its names";
}

/// Columns without a name are left out of a row, so one that holds values must get a name. The
/// first is the exception: unnamed, it holds the time or the number of the row.
void name_filled_columns(Syntax& syntax, std::string_view rows) {
  std::vector<std::string>& names = syntax.names;
  if (std::find(names.begin() + 1, names.end(), "") == names.end()) return;
  CsvCursor records(syntax.delimiter, rows);
  while (const Record* record = records.next()) {
    for (std::size_t i = 1; i < std::min(names.size(), record->cells.size()); ++i) {
      if (names[i].empty() && !record->cells[i].text.empty())
        names[i] = fmt::format("column{}", i + 1);
    }
  }
}

}  // namespace

std::unique_ptr<Cursor> csv_cursor(char delimiter, std::string_view text) {
  return std::make_unique<CsvCursor>(delimiter, text);
}

Opening open_csv(std::string_view text, std::string_view delimiters) {
  Opening opening;
  Syntax& syntax = opening.syntax;
  syntax.delimiter = choose_delimiter(text, delimiters);
  CsvCursor records(syntax.delimiter, text);
  const Record* const first = records.next();
  if (first == nullptr) return opening;

  if (is_data(first->cells)) {
    syntax.names.emplace_back("time");
    for (std::size_t i = 1; i < first->cells.size(); ++i) {
      syntax.names.push_back(fmt::format("x{}", i - 1));
    }
    return opening;
  }
  if (!first->fault.empty()) opening.fault = "in the header, " + first->fault;
  for (const Cell& cell : first->cells) syntax.names.emplace_back(trimmed(cell.text));
  syntax.header = first->text;
  opening.preamble_bytes =
      static_cast<std::size_t>(first->text.data() - text.data()) + first->text.size();

  const std::string_view rows = text.substr(opening.preamble_bytes);
  if (opening.fault.empty()) opening.fault = why_no_header(syntax, rows, delimiters);
  name_filled_columns(syntax, rows);
  return opening;
}

}  // namespace weir::tools
