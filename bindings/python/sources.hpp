#pragma once

// Columns as NumPy and Arrow lay them out, read a block at a time into what a Batch takes.
// Nothing here touches Python, so all of it runs without the GIL.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/batch.hpp"

namespace weir::python {

using Present = ColumnView::Present;

/// Few enough that a block and its results stay in the cache between conversion and use.
inline constexpr std::size_t kBlockRows = 1024;

/// Some rows of a column. Only the values of the column's own kind are set.
struct Block {
  Kind kind;
  Present present;
  std::span<const double> numbers{};
  std::span<const std::int64_t> integers{};
  std::span<const std::string_view> texts{};

  [[nodiscard]] bool has(std::size_t row) const noexcept {
    return present.empty() || present[row] != 0;
  }
  [[nodiscard]] ColumnView view() const noexcept {
    if (kind == Kind::kText) return {texts, present};
    return kind == Kind::kInt64 ? ColumnView(integers, present) : ColumnView(numbers, present);
  }
};

/// A column in memory that outlives it.
class Source {
 public:
  /// `present` is empty, or has a byte for each row.
  explicit Source(std::size_t size, Present present = {});
  virtual ~Source() = default;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// Valid until the next load.
  virtual Block load(std::size_t first, std::size_t count) = 0;
  [[nodiscard]] Present present(std::size_t first, std::size_t count) const noexcept {
    return present_.empty() ? present_ : present_.subspan(first, count);
  }

 private:
  std::size_t size_;
  Present present_;
};

/// NaN is missing.
class Numbers final : public Source {
 public:
  explicit Numbers(std::span<const double> values) : Source(values.size()), values_(values) {}
  Block load(std::size_t first, std::size_t count) override;

 private:
  std::span<const double> values_;
  std::vector<std::uint8_t> flags_;
};

/// What can be a time.
class IntegerSource : public Source {
 public:
  using Source::Source;
  virtual std::span<const std::int64_t> integers(std::size_t first, std::size_t count) = 0;
  Block load(std::size_t first, std::size_t count) final {
    return {
        .kind = Kind::kInt64, .present = present(first, count), .integers = integers(first, count)};
  }
};

/// Each value times `scale`, which the caller has found not to overflow where it is present.
class Integers final : public IntegerSource {
 public:
  Integers(std::span<const std::int64_t> values, Present present, std::uint64_t scale)
      : IntegerSource(values.size(), present), values_(values), scale_(scale) {}
  std::span<const std::int64_t> integers(std::size_t first, std::size_t count) override;

 private:
  std::span<const std::int64_t> values_;
  std::uint64_t scale_;
  std::vector<std::int64_t> scaled_;
};

class RowNumbers final : public IntegerSource {
 public:
  RowNumbers(std::int64_t start, std::size_t size) : IntegerSource(size), start_(start) {}
  std::span<const std::int64_t> integers(std::size_t first, std::size_t count) override;

 private:
  std::int64_t start_;
  std::vector<std::int64_t> numbers_;
};

/// Arrow's layout: row i is the bytes from offsets[i] to offsets[i + 1].
class PackedText final : public Source {
 public:
  PackedText(std::span<const std::int64_t> offsets, std::span<const char> bytes, Present present);
  Block load(std::size_t first, std::size_t count) override;

 private:
  std::span<const std::int64_t> offsets_;
  std::span<const char> bytes_;
  std::vector<std::string_view> texts_;
};

/// NumPy's S (char) and U (char32_t): `width` characters a row, padded with zeros.
template <class Character>
class PaddedText final : public Source {
 public:
  PaddedText(std::span<const Character> characters, std::size_t width, Present present)
      : Source(characters.size() / width, present), characters_(characters), width_(width) {}
  Block load(std::size_t first, std::size_t count) override;

 private:
  std::span<const Character> characters_;
  std::size_t width_;
  std::vector<char> utf8_;
  std::vector<std::string_view> texts_;
};

/// Texts by number.
class Labels {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return offsets_.size() - 1; }
  [[nodiscard]] std::string_view operator[](std::size_t code) const noexcept {
    return {bytes_.data() + offsets_[code], offsets_[code + 1] - offsets_[code]};
  }
  void add(std::string_view text) { offsets_.push_back(bytes_.append(text).size()); }

 private:
  std::string bytes_;
  std::vector<std::size_t> offsets_{0};
};

/// A label's number for each row; any other number is missing.
class CodedText final : public Source {
 public:
  CodedText(Labels labels, std::span<const std::int32_t> codes)
      : Source(codes.size()), labels_(std::move(labels)), codes_(codes) {}
  Block load(std::size_t first, std::size_t count) override;

 private:
  Labels labels_;
  std::span<const std::int32_t> codes_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint8_t> flags_;
};

}  // namespace weir::python
