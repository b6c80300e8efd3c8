#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "weir/schema.hpp"

namespace weir {

/// An input port; `Port{0}` is i1.
enum class Port : std::uint32_t {};

/// One cell of a row that is pushed by itself. Text is viewed, not owned.
/// An integer fits a number column too, if a double holds it exactly.
class Value {
 public:
  Value(std::nullopt_t /*missing*/) noexcept : missing_(true) {}
  Value(double value) noexcept : number_(value) {}
  /// An unsigned id beyond 2^63 keeps its bits, and so stays a key of its own.
  template <std::integral Integer>
  Value(Integer value) noexcept : int64_(static_cast<std::int64_t>(value)), kind_(Kind::kInt64) {}
  Value(std::string_view value) noexcept : text_(value), kind_(Kind::kText) {}
  Value(const char* value) noexcept : Value(std::string_view(value)) {}
  Value(const std::string& value) noexcept : Value(std::string_view(value)) {}
  template <class T>
  Value(const std::optional<T>& value) noexcept
      : Value(value ? Value(*value) : Value(std::nullopt)) {}

  [[nodiscard]] bool missing() const noexcept { return missing_; }
  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// Each of these only for its own kind().
  [[nodiscard]] double number() const noexcept { return number_; }
  [[nodiscard]] std::int64_t int64() const noexcept { return int64_; }
  [[nodiscard]] const std::string_view& text() const noexcept { return text_; }

 private:
  union {
    double number_ = 0;
    std::int64_t int64_;
    std::string_view text_;
  };
  Kind kind_ = Kind::kNumber;
  bool missing_ = false;
};

/// One column of a Batch, in the caller's memory. `present`, if given, has a byte for each row:
/// zero where the value is missing.
class ColumnView {
 public:
  using Present = std::span<const std::uint8_t>;

  /// A column that is missing in every row. It fits any kind.
  ColumnView() noexcept = default;
  ColumnView(std::span<const double> values, Present present = {}) noexcept
      : values_(values.data()), size_(values.size()), present_(present) {}
  ColumnView(std::span<const std::int64_t> values, Present present = {}) noexcept
      : values_(values.data()), size_(values.size()), present_(present), kind_(Kind::kInt64) {}
  ColumnView(std::span<const std::string_view> values, Present present = {}) noexcept
      : values_(values.data()), size_(values.size()), present_(present), kind_(Kind::kText) {}
  /// From a vector or array of one of those.
  template <class Container>
    requires requires(const Container& values) { std::span(values.data(), values.size()); }
  ColumnView(const Container& values, Present present = {}) noexcept
      : ColumnView(std::span<const typename Container::value_type>(values), present) {}

 private:
  friend class BatchReader;

  const void* values_ = nullptr;
  std::size_t size_ = 0;
  Present present_;
  Kind kind_ = Kind::kNumber;
};

/// Rows for one input port. It only views the caller's memory, which is free again once the push
/// returns. Arrays whose lengths disagree are an Error (kUsage) when pushed.
class Batch {
 public:
  /// One array for each column of the schema.
  Batch(std::span<const Time> times, std::span<const ColumnView> columns, Port port = {}) noexcept
      : times_(times), columns_(columns), end_(times.size()), port_(port) {}

  /// Rows of numbers, one after another.
  Batch(std::span<const Time> times, std::span<const double> row_major, Port port = {}) noexcept
      : times_(times), row_major_(row_major), end_(times.size()), port_(port) {}

  [[nodiscard]] std::size_t size() const noexcept { return end_ - begin_; }

  /// Up to `count` rows from `first`; `slice(n)` is what remains after a push that took n.
  [[nodiscard]] Batch slice(std::size_t first, std::size_t count = SIZE_MAX) const noexcept {
    Batch part = *this;
    part.begin_ += first < size() ? first : size();
    if (count < part.size()) part.end_ = part.begin_ + count;
    return part;
  }

 private:
  friend class BatchReader;

  std::span<const Time> times_;
  std::span<const ColumnView> columns_;
  std::span<const double> row_major_;
  std::size_t begin_ = 0;
  std::size_t end_;
  Port port_;
};

}  // namespace weir
