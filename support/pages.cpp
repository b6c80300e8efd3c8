#include "support/pages.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdint>

#include "weir/error.hpp"

namespace weir {
namespace {

std::byte* map(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    throw Error(ErrorCode::kSystem, fmt::format("out of memory: {} bytes were refused", bytes));
  }
  return static_cast<std::byte*>(pages);
}

std::size_t mapped_size(std::size_t bytes) {
  return bytes < kHugePageBytes ? bytes : round_up(bytes, kHugePageBytes);
}

}  // namespace

std::byte* map_pages(std::size_t bytes) {
  bytes = mapped_size(bytes);
  if (bytes < kHugePageBytes) return map(bytes);

  // Only an aligned range gets huge pages: map one too many, and trim both ends.
  std::byte* padded = map(bytes + kHugePageBytes);
  const auto address = reinterpret_cast<std::uintptr_t>(padded);
  const std::size_t before = round_up(address, kHugePageBytes) - address;
  if (before != 0) munmap(padded, before);
  munmap(padded + before + bytes, kHugePageBytes - before);
  madvise(padded + before, bytes, MADV_HUGEPAGE);  // A hint; small pages work too.
  return padded + before;
}

void unmap_pages(std::byte* pages, std::size_t bytes) noexcept {
  munmap(pages, mapped_size(bytes));
}

void discard_pages(std::byte* pages, std::size_t bytes) noexcept {
  madvise(pages, bytes, MADV_DONTNEED);
}

}  // namespace weir
