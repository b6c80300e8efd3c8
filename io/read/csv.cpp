// RFC 4180, and what people add to it: other delimiters and line ends, and spaces around cells.
// RecordCutter must agree with this file on which quotes open a cell.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "io/read/cell_ends.hpp"
#include "io/read/lines.hpp"
#include "io/read/syntax.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

class CsvCursor final : public Cursor {
 public:
  CsvCursor(char delimiter, std::string_view text, std::span<const std::string> names = {})
      : at_(text.data()),
        end_(at_ + text.size()),
        delimiter_(delimiter),
        ends_(text, delimiter),
        width_(names.size()),
        named_width_(width_) {
    while (named_width_ > 0 && names[named_width_ - 1].empty()) --named_width_;
  }

  const Record* next() override {
    while (at_ != end_) {
      split_record();
      if (!record_.fault.empty() || !std::ranges::all_of(cells_, is_empty)) return &record_;
      // A table of one column has no other way to write an empty cell.
      if (width_ == 1 && trimmed(record_.text) == R"("")") return &record_;
    }
    return nullptr;
  }

 private:
  static bool is_empty(const Cell& cell) { return cell.text.empty(); }

  void split_record() {
    // Files that are joined end to end may each begin with one.
    if (*at_ == kByteOrderMark[0] && std::string_view(at_, end_).starts_with(kByteOrderMark)) {
      at_ += kByteOrderMark.size();
    }
    const char* const begin = at_;
    record_.fault.clear();
    if (are_plain_ && split_plain_record()) [[likely]] {
      return end_record(begin);
    }
    are_plain_ = cells_.empty();  // A table with one quote is likely to have more.
    cells_.clear();
    if (!unescaped_.empty()) unescaped_.clear();
    for (;; ++at_) {
      cells_.emplace_back(cell(), Cell::kPlain);
      if (at_ == end_ || *at_ != delimiter_) break;
      if (cells_.size() == kMostCells) {
        if (record_.fault.empty()) record_.fault = too_many_cells();
        cells_.pop_back();
      }
    }
    if (cells_.size() != width_) [[unlikely]] {
      fit_width();
    }
    end_record(begin);
  }

  /// For a record as wide as the last, whose cells have no quotes or spaces around them. It works
  /// on copies, which stay in registers, and changes no member but the cells unless it succeeds.
  bool split_plain_record() {
    CellEnds ends = ends_;
    const char* at = at_;
    for (std::size_t left = cells_.size(); Cell & cell : cells_) {
      const char* const end = ends.next(at);
      const bool is_last = end == end_ || *end != delimiter_;
      if (is_last != (--left == 0) || (at != end && (*at <= '"' || end[-1] <= ' '))) return false;
      cell.text = {at, end};
      at = end + (is_last ? 0 : 1);
    }
    if (at == at_ || cells_.size() != width_) return false;
    at_ = at;
    ends_ = ends;
    return true;
  }

  void end_record(const char* begin) {
    record_.text = {begin, at_};
    record_.cells = cells_;
    while (at_ != end_ && is_line_end(*at_)) ++at_;
  }

  /// Drops empty cells beyond the last column, and adds them for last columns that have no name.
  void fit_width() {
    if (width_ == 0 || cells_.size() < named_width_) return;
    if (std::ranges::all_of(std::span(cells_).subspan(std::min(width_, cells_.size())), is_empty)) {
      cells_.resize(width_, {"", Cell::kPlain});
    }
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
  std::size_t width_;  // Zero if it is not known.
  std::size_t named_width_;
  bool are_plain_ = true;

  std::vector<Cell> cells_;
  std::deque<std::string> unescaped_;
  Record record_;
};

}  // namespace

std::unique_ptr<Cursor> csv_cursor(char delimiter, std::string_view text) {
  return std::make_unique<CsvCursor>(delimiter, text);
}

std::unique_ptr<Cursor> csv_cursor(const Syntax& syntax, std::string_view text) {
  return std::make_unique<CsvCursor>(syntax.delimiter, text, syntax.names);
}

}  // namespace weir::io
