#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/buffer.hpp"
#include "io/read/layout.hpp"
#include "io/write/quoting.hpp"
#include "io/write/result_buffer.hpp"
#include "weir/schema.hpp"

namespace weir::io {

/// The results that a run will give.
struct ResultShape {
  Layout layout;  ///< Of the input, whose times and copied cells come back as they were written.
  std::vector<Output> outputs;
  /// By output and column: the form of the input column that it copies, or else Form::kUnread.
  std::vector<std::vector<Form>> sources;
};

/// Turns results into text. Any number of threads may use one at once.
class Formatter {
 public:
  virtual ~Formatter() = default;

  /// What comes before the first row.
  [[nodiscard]] virtual std::string header() const = 0;
  virtual void append(const ResultBuffer& results, Buffer& out) const = 0;
};

[[nodiscard]] std::unique_ptr<Formatter> csv_formatter(const ResultShape& shape, CsvStyle style);
[[nodiscard]] std::unique_ptr<Formatter> json_lines_formatter(const ResultShape& shape);

}  // namespace weir::io
