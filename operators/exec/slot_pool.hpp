#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "operators/base/kernel.hpp"
#include "operators/state/store.hpp"
#include "operators/stored/part.hpp"

namespace weir {

/// The slots of one scope on one thread, and the kernels whose state is in them.
class SlotPool {
 public:
  /// `image` is a fresh slot, and at least a pointer long.
  SlotPool(std::span<const std::byte> image, Store& store) noexcept
      : image_(image), store_(store) {}

  void add_owner(Kernel& kernel, const Parts& parts);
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

  // The stored form. What is loaded into must be fresh.
  void save(Slot slot, RecordWriter& out) const;
  /// `stored` is the part that the slot was saved in.
  void load(Slot slot, RecordReader& in, const Part& stored);

  // The same, a part at a time.
  [[nodiscard]] std::size_t part_count() const noexcept { return parts_.size(); }
  [[nodiscard]] const Part& part(std::size_t index) const noexcept { return *parts_[index].part; }
  void save_part(std::size_t index, Slot slot, RecordWriter& out) const;
  void load_part(std::size_t index, Slot slot, std::string_view fields);
  /// Only its fields that are not plain.
  void save_rest(std::size_t index, Slot slot, RecordWriter& out) const {
    parts_[index].kernel->save(parts_[index].among_kernels, slot, out);
  }
  void load_rest(std::size_t index, Slot slot, RecordReader& in) const {
    parts_[index].kernel->load(parts_[index].among_kernels, slot, in);
  }

 private:
  struct KeptPart {
    const Part* part;
    Kernel* kernel;
    std::size_t among_kernels;
  };
  std::span<const std::byte> image_;
  Store& store_;
  Slot free_ = nullptr;
  std::vector<Kernel*> owners_;
  std::vector<KeptPart> parts_;
  std::vector<std::string_view> blocks_;
};

}  // namespace weir
