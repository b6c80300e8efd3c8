#include "io/read/lines.hpp"

#include <algorithm>
#include <cstdint>

#include "io/read/syntax.hpp"

namespace weir::io {
namespace {

class LineCursor final : public Cursor {
 public:
  explicit LineCursor(std::string_view text) : rest_(text) {}

  const Record* next() override {
    if (rest_.empty()) return nullptr;
    record_.text = {rest_.begin(), std::ranges::find_if(rest_, is_line_end)};
    rest_.remove_prefix(record_.text.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    return &record_;
  }

 private:
  std::string_view rest_;
  Record record_;
};

}  // namespace

std::unique_ptr<Cursor> line_cursor(std::string_view text) {
  return std::make_unique<LineCursor>(text);
}

std::size_t RecordCutter::cut(std::string_view text) noexcept {
  std::size_t whole = 0;
  while (scanned_ < text.size()) {
    const std::size_t quote =
        delimiters_.empty() ? text.size() : std::min(text.find('"', scanned_), text.size());
    if (!in_quotes_) {
      std::size_t end = quote;
      while (end > scanned_ && !is_line_end(text[end - 1])) --end;
      if (end > scanned_) whole = end;
    }
    scanned_ = quote;
    if (quote == text.size()) break;
    ++scanned_;
    if (in_quotes_) {
      in_quotes_ = false;
      after_close_ = scanned_;
    } else {
      in_quotes_ = quote == after_close_ || opens_cell(text.substr(0, quote));
    }
  }
  if (whole > 0) {
    scanned_ = after_close_ = 0;
    in_quotes_ = false;
  }
  return whole;
}

bool RecordCutter::opens_cell(std::string_view before) const noexcept {
  for (; !before.empty(); before.remove_suffix(1)) {
    const char c = before.back();
    if (is_line_end(c) || std::ranges::find(delimiters_, c) != delimiters_.end()) {
      return true;
    }
    if (c != ' ' && c != '\t') return false;
  }
  return true;
}

}  // namespace weir::io
