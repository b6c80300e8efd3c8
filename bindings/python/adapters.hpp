#pragma once

// Sources that wrap a source, which must outlive them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bindings/python/sources.hpp"

namespace weir::python {

/// Room for a Block's values.
struct BlockBuffer {
  std::vector<double> numbers;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> texts;
  std::vector<std::uint8_t> present;
};

/// A key column. The engine skips a row whose key is missing, so a value stands in for that: NaN,
/// or one of these, which the results give back as missing. Pickles hold them, so they never
/// change.
class Keys final : public Source {
 public:
  /// Both are random bits, and the text is not UTF-8.
  static constexpr std::int64_t kMissingInteger = -0x5A3C'91E7'4B0D'62F9;
  static constexpr std::string_view kMissingText = "\xFF\xC0\x9D\x1B\xE4\x86\xF7\x53";

  explicit Keys(Source& column) : Source(column.size()), column_(column) {}
  Block load(std::size_t first, std::size_t count) override;

 private:
  Source& column_;
  BlockBuffer buffer_;
};

/// Those `rows` of a column, in that order.
class Picked final : public Source {
 public:
  Picked(Source& column, std::span<const std::int64_t> rows);
  Block load(std::size_t first, std::size_t count) override;

 private:
  Source& column_;
  std::span<const std::int64_t> rows_;
  std::optional<Block> whole_;  // Of `column_`, from the first load.
  BlockBuffer buffer_;
};

/// Throws an Error (kUsage) unless the column has all these rows.
void check_rows(const Source& column, std::span<const std::int64_t> rows);

}  // namespace weir::python
