#pragma once

// Where lines and records end. A line ends in LF, CRLF or CR; a record is a line, or several if
// the breaks are inside a quoted cell.

#include <cstddef>
#include <string>
#include <string_view>

#include "io/line_ends.hpp"

namespace weir::io {

/// Finds how much of a growing text is whole records, without splitting them into cells.
class RecordCutter {
 public:
  /// A quote opens a cell at the start of a line or after one of `delimiters`. With none, quotes
  /// mean nothing.
  explicit RecordCutter(std::string delimiters = {}) : delimiters_(std::move(delimiters)) {}

  /// The length of the whole records at the start of `text`. After 0, call again with the same
  /// text grown longer, of which only the new part is scanned; otherwise with the text that
  /// follows.
  [[nodiscard]] std::size_t cut(std::string_view text) noexcept;

  /// Whether the text that gave 0 ends inside a quoted cell.
  [[nodiscard]] bool in_quotes() const noexcept { return in_quotes_; }

 private:
  [[nodiscard]] bool opens_cell(std::string_view before) const noexcept;

  std::string delimiters_;
  std::size_t scanned_ = 0;
  std::size_t after_close_ = 0;  // A quote here is the second of a doubled one.
  bool in_quotes_ = false;
};

}  // namespace weir::io
