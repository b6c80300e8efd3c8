#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "support/pages.hpp"

namespace weir {

/// Into the second-level cache, which can wait for several times as many lines as the first.
inline void prefetch_line(const void* address) noexcept {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");  // GCC drops a call to a function that does nothing but prefetch.
}

/// Takes the lines from whichever core read them last. Stores alone would ask for only a few at
/// once.
inline void prefetch_to_write(void* start, std::size_t bytes) noexcept {
  for (std::size_t at = 0; at < bytes; at += kCacheLineBytes) {
    const std::byte* line = static_cast<std::byte*>(start) + at;
#if defined(__x86_64__)
    asm volatile("prefetchw %0" : : "m"(*line));  // The builtin gives it only with -mprfchw.
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

/// Beyond a few lines, the processor's own prefetcher has caught on.
inline void prefetch_bytes(const void* start, std::size_t bytes) noexcept {
  const auto* first = static_cast<const std::byte*>(start);
  const std::byte* end = first + std::min(bytes, 8 * kCacheLineBytes);
  first -= reinterpret_cast<std::uintptr_t>(first) % kCacheLineBytes;
  for (; first < end; first += kCacheLineBytes) prefetch_line(first);
}

}  // namespace weir
