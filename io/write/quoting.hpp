#pragma once

#include <string>
#include <string_view>

#include "io/buffer.hpp"

namespace weir::io {

struct CsvStyle {
  char delimiter = ',';
  /// Whether to leave off the `'` that keeps a spreadsheet from running a cell as a formula.
  bool raw_text = false;
};

/// Appends a cell, in quotes if it would not otherwise read back the same.
void append_csv_text(Buffer& out, std::string_view text, CsvStyle style);

/// Appends a JSON string. A byte that is no part of a character becomes U+FFFD.
void append_json_text(Buffer& out, std::string_view text);
[[nodiscard]] std::string json_text(std::string_view text);

}  // namespace weir::io
