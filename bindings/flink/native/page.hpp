#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "weir/batch.hpp"

namespace weir::flink {

/// Rows for Java to read in place, with Result.java. Results, keys and descriptions all go so.
///
/// A row is its size in bytes and its width (32 bits each), its time and its output (64 each), then
/// its cells, then their text. A cell is a byte, 0 if it is missing or else 1 + its Kind, and 64
/// bits: the value, or the text's offset in the page above its length.
class Page {
 public:
  void clear() noexcept { size_ = 0; }
  void add(std::span<const Value> cells, Time time = 0, std::size_t output = 0);
  void add(std::initializer_list<Value> cells) { add(std::span(cells)); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// The rows, and the room after them.
  [[nodiscard]] std::span<std::byte> memory() noexcept { return bytes_; }

 private:
  std::vector<std::byte> bytes_ = std::vector<std::byte>(1024);
  std::size_t size_ = 0;
};

}  // namespace weir::flink
