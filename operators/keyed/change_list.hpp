#pragma once

#include <cstddef>
#include <vector>

#include "operators/state/key_table.hpp"
#include "operators/state/store.hpp"

namespace weir {

/// A list of keys that grows a block at a time, so that no push copies it.
class ChangeList {
 public:
  using Entry = KeyTable::Entry;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  Entry& operator[](std::size_t place) const noexcept {
    return blocks_[place / kBlockEntries][place % kBlockEntries];
  }

  void push(Entry entry, Store& store) {
    if (size_ == blocks_.size() * kBlockEntries) [[unlikely]] {
      blocks_.push_back(reinterpret_cast<Entry*>(store.carve(kBlockEntries * sizeof(Entry))));
    }
    (*this)[size_++] = entry;
  }
  Entry pop() noexcept { return (*this)[--size_]; }

 private:
  static constexpr std::size_t kBlockEntries = 1024;

  std::vector<Entry*> blocks_;
  std::size_t size_ = 0;
};

}  // namespace weir
