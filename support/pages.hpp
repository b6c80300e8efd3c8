#pragma once

#include <cstddef>

namespace weir {

inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

/// Zeroed memory straight from the kernel, which backs a page only when it is first touched. From
/// kHugePageBytes up it is on huge pages, where the system allows. Throws an Error (kSystem).
std::byte* map_pages(std::size_t bytes);
void unmap_pages(std::byte* pages, std::size_t bytes) noexcept;
/// Gives the kernel the memory behind part of a mapping, which then reads as zeros.
void discard_pages(std::byte* pages, std::size_t bytes) noexcept;

}  // namespace weir
