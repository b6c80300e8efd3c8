#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

#include "weir/schema.hpp"

namespace weir {

/// Why a row was turned away on entry. Such a row changes no state.
enum class SkipReason : std::uint8_t {
  kLate,         ///< Behind its key's or port's last row, an advance(), or the lateness.
  kMissingKey,   ///< A column that is a key has no value.
  kWrongKind,    ///< A value is not of its column's kind.
  kWrongWidth,   ///< Not as many values as the port has columns.
  kUnknownPort,  ///< The program has no such input.
};

struct Skip {
  /// Waiting rows that a snapshot brought back are numbered from here, in the order they run in.
  static constexpr std::uint64_t kFirstRestoredRow = std::uint64_t{1} << 63;

  /// The row's number, from 0, among all that its Engine or Inlet has accepted.
  std::uint64_t row;
  SkipReason reason;
};

/// Result rows in the order of the input rows that caused them, and the input rows that were
/// skipped. Each output's rows are in the order of their emission.
///
/// It is a view, text included: valid until the next push or poll, or until the sink returns.
class Results {
 public:
  /// Columns count from 0, and must exist in the row's Output and be read as their own Kind.
  class Row {
   public:
    [[nodiscard]] Time time() const noexcept { return all_->times_[index_]; }
    /// Which of outputs() this row belongs to.
    [[nodiscard]] std::size_t output() const noexcept {
      return all_->outputs_ != nullptr ? all_->outputs_[index_] : 0;
    }
    /// False where a missing input was copied through. It then reads as NaN, 0 or "".
    [[nodiscard]] bool has(std::size_t column) const noexcept {
      return all_->present_ == nullptr || all_->present_[at(column)] != 0;
    }
    [[nodiscard]] double number(std::size_t column) const noexcept {
      return all_->cells_[at(column)];
    }
    [[nodiscard]] std::int64_t int64(std::size_t column) const noexcept {
      return std::bit_cast<std::int64_t>(all_->cells_[at(column)]);
    }
    [[nodiscard]] std::string_view text(std::size_t column) const noexcept;

   private:
    friend class Results;
    Row(const Results* all, std::size_t index) noexcept : all_(all), index_(index) {}
    [[nodiscard]] std::size_t at(std::size_t column) const noexcept {
      return column * all_->stride_ + index_;
    }

    const Results* all_;
    std::size_t index_;
  };

  class Iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    Iterator() noexcept = default;
    Row operator*() const noexcept { return (*all_)[index_]; }
    Iterator& operator++() noexcept { return ++index_, *this; }
    Iterator operator++(int) noexcept { return {all_, index_++}; }
    bool operator==(const Iterator&) const noexcept = default;

   private:
    friend class Results;
    Iterator(const Results* all, std::size_t index) noexcept : all_(all), index_(index) {}

    const Results* all_ = nullptr;
    std::size_t index_ = 0;
  };

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] Row operator[](std::size_t index) const noexcept { return {this, index}; }
  [[nodiscard]] Iterator begin() const noexcept { return {this, 0}; }
  [[nodiscard]] Iterator end() const noexcept { return {this, size_}; }

  /// Whole columns, for programs with one output.
  [[nodiscard]] std::span<const Time> times() const noexcept { return {times_, size_}; }
  [[nodiscard]] std::span<const double> numbers(std::size_t column) const noexcept {
    return {cells_ + column * stride_, size_};
  }

  [[nodiscard]] std::span<const Skip> skipped() const noexcept { return skipped_; }
  /// The Inlet::index() that all these rows came from; 0 for an Engine.
  [[nodiscard]] std::size_t inlet() const noexcept { return inlet_; }

 private:
  friend class ResultTable;

  std::size_t size_ = 0;
  std::size_t stride_ = 0;
  const Time* times_ = nullptr;
  const double* cells_ = nullptr;
  const std::uint8_t* present_ = nullptr;
  const std::uint32_t* outputs_ = nullptr;
  std::span<const Skip> skipped_;
  std::size_t inlet_ = 0;
};

}  // namespace weir
