#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "operators/stored/part.hpp"
#include "operators/stored/record.hpp"
#include "weir/batch.hpp"

namespace weir {

/// A number, an integer, or text that refers to the reader's bytes.
Value read_value(RecordReader& in, FieldType type);

/// The rows that wait for a lateness, as a snapshot has them: in the order that they will run in,
/// with the columns that the program reads.
struct StoredRows {
  struct Row {
    std::size_t port = 0;
    Time time = 0;
    bool due = false;           ///< Whether it has waited long enough, and has yet to run.
    std::vector<Value> values;  ///< One for each of its port's columns.
  };

  /// The rows' text refers to `bytes`. Throws an Error (kDamaged).
  static StoredRows read(std::string_view bytes);
  /// Empty if there are no rows.
  [[nodiscard]] std::string write() const;

  std::vector<std::vector<Column>> ports;
  std::vector<Row> rows;
};

}  // namespace weir
