#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <span>
#include <utility>

namespace weir::python {

/// Memory that grows without being copied or cleared, and then becomes a NumPy array as it is.
class Array {
 public:
  Array() = default;
  Array(Array&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  ~Array() { std::free(data_); }

  [[nodiscard]] std::span<std::uint8_t> bytes() const noexcept { return {data_, size_}; }

  /// Pages that are never written cost nothing.
  void reserve(std::size_t bytes) {
    if (bytes <= capacity_) return;
    reallocate(bytes);
    if (bytes < kLarge) return;
    // As NumPy does: faults on small pages would take longer than the program.
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(data_) % getpagesize();
    madvise(data_ - lead, lead + bytes, MADV_HUGEPAGE);
  }

  /// Room for `count` more values, to be written by the caller.
  template <class T>
  std::span<T> extend(std::size_t count) {
    const std::size_t size = size_ + count * sizeof(T);
    if (size > capacity_) reserve(std::max(size, 2 * capacity_));
    return {reinterpret_cast<T*>(data_ + std::exchange(size_, size)), count};
  }

  void shrink_to_fit() { reallocate(std::max<std::size_t>(size_, 1)); }

 private:
  static constexpr std::size_t kLarge = std::size_t{4} << 20;

  void reallocate(std::size_t capacity) {
    void* data = std::realloc(data_, capacity);
    if (data == nullptr) throw std::bad_alloc();
    data_ = static_cast<std::uint8_t*>(data);
    capacity_ = capacity;
  }

  std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace weir::python
