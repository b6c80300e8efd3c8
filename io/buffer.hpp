#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>

namespace weir::io {

/// Bytes that are written in place: ask for room(), fill some of it, then say where they end.
class Buffer {
 public:
  /// So many bytes past the end may be read, which lets parsers load whole vectors.
  static constexpr std::size_t kPadding = 64;

  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.get(), size_}; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// The end, with at least `count` writable bytes after it. Earlier views may become invalid.
  [[nodiscard]] char* room(std::size_t count) {
    if (capacity_ - size_ <= count) grow(count);
    return bytes_.get() + size_;
  }
  void end_at(const char* end) noexcept { size_ = static_cast<std::size_t>(end - bytes_.get()); }

  void append(std::string_view text) {
    end_at(std::copy_n(text.data(), text.size(), room(text.size())));
  }
  void append(char byte) {
    *room(1) = byte;
    ++size_;
  }

  void truncate(std::size_t size) noexcept { size_ = size; }
  void clear() noexcept { size_ = 0; }
  void drop_front(std::size_t count) noexcept {
    if (count == 0) return;
    size_ -= count;
    std::memmove(bytes_.get(), bytes_.get() + count, size_);
  }

 private:
  void grow(std::size_t count) {
    const std::size_t capacity = std::max(2 * capacity_, size_ + count + 1);
    auto bytes = std::make_unique_for_overwrite<char[]>(capacity + kPadding);
    std::copy_n(bytes_.get(), size_, bytes.get());
    bytes_ = std::move(bytes);
    capacity_ = capacity;
  }

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace weir::io
