#include "operators/engine/result_table.hpp"

#include <algorithm>

#include "operators/base/mask.hpp"

namespace weir {
namespace {

template <class T>
void restride(std::vector<T>& columns, std::size_t width, std::size_t rows, std::size_t from,
              std::size_t to) {
  std::vector<T> wider(width * to);
  for (std::size_t i = 0; i < width; ++i) {
    std::copy_n(columns.data() + i * from, rows, wider.data() + i * to);
  }
  columns = std::move(wider);
}

}  // namespace

std::string_view Results::Row::text(std::size_t column) const noexcept {
  return text_of(all_->cells_[at(column)]);
}

ResultTable::ResultTable(std::size_t width, bool several_outputs, std::size_t inlet)
    : width_(width), several_outputs_(several_outputs) {
  results_.inlet_ = inlet;
  skipped_.reserve(kFrameRows);
  grow(kFrameRows);
}

std::size_t ResultTable::bytes() const noexcept {
  return size() * (width_ + 1) * sizeof(Cell) + skipped_.size() * sizeof(Skip) +
         (empty() ? 0 : text_.capacity_bytes());
}

void ResultTable::grow(std::size_t rows) {
  // An odd number of cache lines, so that columns do not compete for the same cache sets.
  const std::size_t stride = round_up(std::max(rows, 2 * results_.stride_), 16) + 8;
  restride(cells_, width_, size(), results_.stride_, stride);
  restride(present_, width_, size(), results_.stride_, stride);
  times_.resize(stride);
  if (several_outputs_) outputs_.resize(stride);

  results_.stride_ = stride;
  results_.times_ = times_.data();
  results_.cells_ = cells_.data();
  if (several_outputs_) results_.outputs_ = outputs_.data();
  if (results_.present_ != nullptr) results_.present_ = present_.data();
}

void ResultTable::mark_present(std::size_t first_row) noexcept {
  for (std::size_t i = 0; i < width_; ++i) {
    std::fill_n(present_.data() + i * results_.stride_ + first_row, size() - first_row, 1);
  }
}

void ResultTable::set_missing(std::size_t index, std::size_t row, Kind kind) noexcept {
  if (results_.present_ == nullptr) {
    plain_ = false;
    results_.present_ = present_.data();
    mark_present(0);
  }
  present_[index * results_.stride_ + row] = 0;
  column(index)[row] = kind == Kind::kNumber ? kNaN : 0.0;
}

void ResultTable::add_skip(Skip skip) {
  plain_ = false;
  skipped_.push_back(skip);
  results_.skipped_ = skipped_;
}

}  // namespace weir
