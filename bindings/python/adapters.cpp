#include "bindings/python/adapters.hpp"

#include <algorithm>
#include <limits>

#include "weir/error.hpp"

namespace weir::python {
namespace {

template <class T>
std::span<const T> filled(std::span<const T> values, Present present, T stand_in,
                          std::vector<T>& buffer) {
  buffer.resize(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    buffer[i] = present[i] != 0 ? values[i] : stand_in;
  return buffer;
}

/// Nothing, if there are no `values`.
template <class T>
std::span<const T> picked(std::span<const T> values, std::span<const std::int64_t> rows,
                          std::vector<T>& buffer) {
  if (values.empty()) return {};
  buffer.resize(rows.size());
  std::ranges::transform(rows, buffer.begin(), [&](std::int64_t row) { return values[row]; });
  return buffer;
}

}  // namespace

Block Keys::load(std::size_t first, std::size_t count) {
  const Block block = column_.load(first, count);
  if (std::ranges::count(block.present, 0) == 0) return block;
  return {block.kind,
          {},
          filled(block.numbers, block.present, std::numeric_limits<double>::quiet_NaN(),
                 buffer_.numbers),
          filled(block.integers, block.present, kMissingInteger, buffer_.integers),
          filled(block.texts, block.present, kMissingText, buffer_.texts)};
}

Picked::Picked(Source& column, std::span<const std::int64_t> rows)
    : Source(rows.size()), column_(column), rows_(rows) {
  check_rows(column, rows);
}

Block Picked::load(std::size_t first, std::size_t count) {
  if (!whole_) whole_ = column_.load(0, column_.size());
  const auto rows = rows_.subspan(first, count);
  return {whole_->kind, picked(whole_->present, rows, buffer_.present),
          picked(whole_->numbers, rows, buffer_.numbers),
          picked(whole_->integers, rows, buffer_.integers),
          picked(whole_->texts, rows, buffer_.texts)};
}

void check_rows(const Source& column, std::span<const std::int64_t> rows) {
  const auto is_within = [&](std::int64_t row) {
    return static_cast<std::size_t>(row) < column.size();
  };
  if (!std::ranges::all_of(rows, is_within)) {
    throw Error(ErrorCode::kUsage, "a row is not within its column");
  }
}

}  // namespace weir::python
