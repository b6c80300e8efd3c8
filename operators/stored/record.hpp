#pragma once

// The bytes of the stored form; docs/state.md describes them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

#include "operators/base/cell.hpp"

namespace weir {

/// Throws an Error (kDamaged).
[[noreturn]] void refuse_snapshot(std::string_view cause);

class RecordWriter {
 public:
  /// A number, or the bits of an integer.
  void cell(Cell value) { std::memcpy(extend(sizeof value), &value, sizeof value); }
  void cells(std::span<const Cell> values) {
    bytes({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  void integer(std::int64_t value) { cell(to_cell(value)); }
  void flag(bool value) { *extend(1) = value ? 1 : 0; }
  /// Seven bits a byte, lowest first.
  void count(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) *extend(1) = static_cast<char>(value | 0x80);
    *extend(1) = static_cast<char>(value);
  }
  void text(std::string_view value) {
    count(value.size());
    bytes(value);
  }
  void value(const Cell& value, Kind kind) {
    kind == Kind::kText ? text(text_of(value)) : cell(value);
  }
  void bytes(std::string_view value) {
    if (!value.empty()) std::memcpy(extend(value.size()), value.data(), value.size());
  }

  /// What `write` adds, after its length, so that a reader can pass it by.
  template <class Write>
  void block(Write write) {
    extend(sizeof(std::uint32_t));
    const std::size_t start = size_;
    write();
    if (size_ - start > UINT32_MAX) refuse_block();
    const auto length = static_cast<std::uint32_t>(size_ - start);
    std::memcpy(data_.get() + start - sizeof length, &length, sizeof length);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::string_view view() const noexcept { return {data_.get(), size_}; }
  void reserve(std::size_t bytes);

 private:
  char* extend(std::size_t bytes) {
    if (bytes > capacity_ - size_) [[unlikely]] {
      reserve(2 * (size_ + bytes));
    }
    size_ += bytes;
    return data_.get() + size_ - bytes;
  }
  [[noreturn]] static void refuse_block();

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Trusts nothing: whatever does not fit is an Error (kDamaged).
class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) noexcept : rest_(bytes) {}

  Cell cell() { return fixed<Cell>(); }
  std::int64_t integer() { return fixed<std::int64_t>(); }
  bool flag() {
    const auto value = fixed<std::uint8_t>();
    if (value > 1) refuse_snapshot("a flag is neither 0 nor 1");
    return value != 0;
  }
  std::uint64_t count() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    refuse_snapshot("a count is too long");
  }
  /// The length of a list, each of whose items takes a byte or more.
  std::size_t length(std::size_t most = SIZE_MAX) {
    const std::uint64_t items = count();
    if (items > std::min(most, rest_.size())) refuse_snapshot("a list is too long");
    return items;
  }
  std::string_view text() { return bytes(count()); }
  /// A cell of long text refers to `holder`.
  Cell value(Kind kind, std::string_view& holder) {
    return kind == Kind::kText ? text_cell(holder = text()) : cell();
  }
  std::string_view block() { return bytes(fixed<std::uint32_t>()); }
  std::string_view bytes(std::size_t size) {
    if (size > rest_.size()) refuse_snapshot("it ends too soon");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }
  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }
  void finish() const {
    if (!done()) refuse_snapshot("a record has bytes to spare");
  }

 private:
  template <class T>
  T fixed() {
    T value;
    const std::string_view stored = bytes(sizeof value);
    std::memcpy(&value, stored.data(), stored.size());
    return value;
  }

  std::string_view rest_;
};

}  // namespace weir
