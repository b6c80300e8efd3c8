#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "operators/engine/ingress.hpp"
#include "operators/stored/record.hpp"
#include "weir/pipe.hpp"

namespace weir {

/// A copy of a row, with its text.
class HeldRow {
 public:
  explicit HeldRow(const SingleRow& row);

  [[nodiscard]] SingleRow view() const noexcept { return {port_, time_, values_}; }

 private:
  Port port_;
  Time time_;
  std::vector<Value> values_;
  std::unique_ptr<char[]> text_;
};

/// What the pipe in front of a program needs to know of its rows.
class RowTranslator {
 public:
  /// Throws an Error (kUsage) if a key's results could depend on how the keys interleave.
  explicit RowTranslator(const CompiledProgram& program);

  /// Its columns are the properties, and one called `body` is also the body.
  [[nodiscard]] PipeMessage message_for(const SingleRow& row) const;

  /// Equal for rows of one key, which must therefore keep their order. Other keys may share it.
  [[nodiscard]] std::uint64_t strand_of(const SingleRow& row) const noexcept;

  /// Cells are stored by name, so that a later run may have its columns in another order.
  void write(const SingleRow& row, RecordWriter& out) const;
  /// Throws an Error (kDamaged).
  [[nodiscard]] HeldRow read(RecordReader& in) const;

 private:
  /// Null if the row does not fit its port; the Ingress will skip it.
  [[nodiscard]] const std::vector<Column>* columns_of(const SingleRow& row) const noexcept;

  const CompiledProgram& program_;
  std::vector<std::vector<std::size_t>> key_columns_;  // By port.
};

}  // namespace weir
