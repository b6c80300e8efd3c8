#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "support/pages.hpp"

namespace weir {

/// Into the second-level cache, which can wait for several times as many lines as the first.
inline void prefetch_line(const void* address) noexcept { __builtin_prefetch(address, 0, 2); }

/// Beyond a few lines, the processor's own prefetcher has caught on.
inline void prefetch_bytes(const void* start, std::size_t bytes) noexcept {
  const auto* first = static_cast<const std::byte*>(start);
  const std::byte* end = first + std::min(bytes, 8 * kCacheLineBytes);
  first -= reinterpret_cast<std::uintptr_t>(first) % kCacheLineBytes;
  for (; first < end; first += kCacheLineBytes) prefetch_line(first);
}

}  // namespace weir
