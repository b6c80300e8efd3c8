#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "operators/exec/kernel.hpp"
#include "operators/state/store.hpp"

namespace weir {

/// The slots of one scope on one thread, and the kernels whose state is in them.
class SlotPool {
 public:
  /// `image` is a fresh slot, and at least a pointer long.
  SlotPool(std::span<const std::byte> image, Store& store) noexcept
      : image_(image), store_(store) {}

  void add_owner(Kernel& kernel) { owners_.push_back(&kernel); }
  [[nodiscard]] std::size_t slot_bytes() const noexcept { return image_.size(); }

  Slot create() {
    Slot slot = free_;
    if (slot == nullptr) {
      slot = store_.carve(image_.size());
    } else {
      std::memcpy(static_cast<void*>(&free_), slot, sizeof free_);
    }
    std::memcpy(slot, image_.data(), image_.size());
    return slot;
  }

  void destroy(Slot slot) noexcept {
    release(slot);
    std::memcpy(slot, static_cast<const void*>(&free_), sizeof free_);
    free_ = slot;
  }

  /// Frees what the slot holds elsewhere, and leaves it to the caller.
  void release(Slot slot) noexcept {
    for (Kernel* owner : owners_) owner->release(slot);
  }

  void reset(Slot slot) noexcept {
    release(slot);
    std::memcpy(slot, image_.data(), image_.size());
  }

  [[nodiscard]] OpenBars open_bars(Slot slot) const noexcept {
    OpenBars bars;
    for (const Kernel* owner : owners_) bars.add(owner->open_bars(slot));
    return bars;
  }

 private:
  std::span<const std::byte> image_;
  Store& store_;
  Slot free_ = nullptr;
  std::vector<Kernel*> owners_;
};

}  // namespace weir
