#include "operators/state/store.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "operators/base/errors.hpp"
#include "support/pages.hpp"

namespace weir {
namespace {

constexpr std::size_t kFirstSlabBytes = 128 << 10;
constexpr std::size_t kLargestSlabBytes = 16 * kHugePageBytes;

}  // namespace

Store::~Store() {
  for (const auto& [pages, bytes] : mappings_) unmap_pages(pages, bytes);
}

std::byte* Store::map(std::size_t bytes) {
  const std::size_t limit = limits().state_bytes;
  if (bytes > limit ||
      budget_.mapped_bytes.fetch_add(bytes, std::memory_order_relaxed) > limit - bytes) {
    throw limit_error("the state needs more memory", "state_bytes", limit);
  }
  std::byte* pages = map_pages(bytes);
  mappings_.emplace(pages, bytes);
  return pages;
}

void Store::reserve(std::size_t bytes) {
  promised_ += bytes;
  if (promised_ <= left_) return;
  next_ = map(promised_);
  left_ = promised_;
}

std::byte* Store::carve(std::size_t bytes) {
  const std::size_t alignment = std::min(bytes & -bytes, kCacheLineBytes);
  std::size_t gap = -reinterpret_cast<std::uintptr_t>(next_) & (alignment - 1);
  if (gap + bytes > left_) {
    // Small programs stay small; the second slab is already a huge page.
    slab_bytes_ = slab_bytes_ == 0 ? kFirstSlabBytes
                                   : std::clamp(2 * slab_bytes_, kHugePageBytes, kLargestSlabBytes);
    const std::size_t size = std::max(bytes, std::min(slab_bytes_, limits().state_bytes / 16));
    next_ = map(size);
    left_ = size;
    gap = 0;
  }
  std::byte* memory = next_ + gap;
  next_ += gap + bytes;
  left_ -= gap + bytes;
  promised_ -= std::min(promised_, bytes);
  used_bytes_ += gap + bytes;
  return memory;
}

std::size_t Store::block_bytes(std::size_t bytes) noexcept {
  return std::bit_ceil(std::max<std::size_t>(bytes, 16));
}

std::byte* Store::allocate(std::size_t bytes) {
  bytes = block_bytes(bytes);
  if (bytes >= kLargeBlockBytes) {
    std::byte* pages = map(bytes);
    used_bytes_ += bytes;
    return pages;
  }
  Link*& head = free_blocks_[std::countr_zero(bytes)];
  if (head == nullptr) return carve(bytes);
  return reinterpret_cast<std::byte*>(std::exchange(head, head->next));
}

std::byte* Store::allocate_zeroed(std::size_t bytes) {
  std::byte* block = allocate(bytes);
  if (block_bytes(bytes) < kLargeBlockBytes) std::memset(block, 0, bytes);
  return block;
}

void Store::free(void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return;
  bytes = block_bytes(bytes);
  if (bytes >= kLargeBlockBytes) {
    mappings_.erase(static_cast<std::byte*>(block));
    unmap_pages(static_cast<std::byte*>(block), bytes);
    budget_.mapped_bytes.fetch_sub(bytes, std::memory_order_relaxed);
    used_bytes_ -= bytes;
    return;
  }
  Link*& head = free_blocks_[std::countr_zero(bytes)];
  head = new (block) Link{head};
}

// A kept text is a Link, for the list of dropped ones, and then the copy.
Cell Store::keep_text(Cell text) {
  if (!is_long_text(text)) return text;
  return copy_long_text(text, allocate(sizeof(Link) + long_text_bytes(text)) + sizeof(Link));
}

void Store::drop_text(Cell text) noexcept {
  if (!is_long_text(text)) return;
  dropped_ = new (reinterpret_cast<Link*>(long_text_of(text)) - 1) Link{dropped_};
}

void Store::free_dropped() noexcept {
  while (dropped_ != nullptr) {
    Link* block = std::exchange(dropped_, dropped_->next);
    const Cell text = text_cell(*reinterpret_cast<std::string_view*>(block + 1));
    free(block, sizeof(Link) + long_text_bytes(text));
  }
}

void Store::add_key(bool is_new) {
  if (budget_.keys.fetch_add(1, std::memory_order_relaxed) >= limits().keys && is_new) {
    throw limit_error("there are too many keys", "keys", limits().keys);
  }
  keys_ += 1;
}

void Store::remove_key() noexcept {
  budget_.keys.fetch_sub(1, std::memory_order_relaxed);
  keys_ -= 1;
}

}  // namespace weir
