#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "operators/base/cell.hpp"
#include "operators/base/text_buffer.hpp"
#include "weir/results.hpp"

namespace weir {

/// The memory behind a Results. It keeps its capacity when cleared.
class ResultTable {
 public:
  ResultTable(std::size_t width, bool several_outputs, std::size_t inlet = 0);
  ResultTable(const ResultTable&) = delete;
  ResultTable& operator=(const ResultTable&) = delete;

  [[nodiscard]] const Results& results() const noexcept { return results_; }
  [[nodiscard]] std::size_t size() const noexcept { return results_.size_; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0 && skipped_.empty(); }
  [[nodiscard]] std::size_t bytes() const noexcept;

  void clear() noexcept {
    results_.size_ = 0;
    if (plain_) [[likely]] {
      return;
    }
    plain_ = true;
    results_.present_ = nullptr;
    results_.skipped_ = {};
    skipped_.clear();
    text_.clear();
  }

  /// Makes room for `rows` more, which the caller must fill, and returns the first.
  std::size_t extend(std::size_t rows) {
    const std::size_t first = size();
    if (first + rows > results_.stride_) [[unlikely]] {
      grow(first + rows);
    }
    results_.size_ += rows;
    if (results_.present_ != nullptr) [[unlikely]] {
      mark_present(first);
    }
    return first;
  }

  /// Whether add_plain_row() will do for extend(1): there is room, and no cell is missing.
  [[nodiscard]] bool has_plain_room() const noexcept {
    return size() < stride() && results_.present_ == nullptr;
  }
  std::size_t add_plain_row(Time time) noexcept {
    times_[size()] = time;
    return results_.size_++;
  }

  [[nodiscard]] std::size_t stride() const noexcept { return results_.stride_; }
  [[nodiscard]] Time* times() noexcept { return times_.data(); }
  [[nodiscard]] std::uint32_t* outputs() noexcept { return outputs_.data(); }
  [[nodiscard]] Cell* column(std::size_t index) noexcept {
    return cells_.data() + index * results_.stride_;
  }
  [[nodiscard]] Cell keep_text(Cell text) {
    if (is_long_text(text)) plain_ = false;
    return text_.keep(text);
  }
  void set_missing(std::size_t index, std::size_t row, Kind kind) noexcept;
  void add_skip(Skip skip);

 private:
  void grow(std::size_t rows);
  void mark_present(std::size_t first_row) noexcept;

  std::size_t width_;
  bool several_outputs_;
  bool plain_ = true;  // Nothing is missing, skipped or long text.
  Results results_;
  std::vector<Time> times_;
  std::vector<Cell> cells_;
  std::vector<std::uint8_t> present_;  // Kept up only from the first missing cell.
  std::vector<std::uint32_t> outputs_;
  std::vector<Skip> skipped_;
  TextBuffer text_;
};

}  // namespace weir
