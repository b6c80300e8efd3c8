#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "operators/state/store.hpp"
#include "support/hash.hpp"

namespace weir {

/// A table in a slot, from a word to a value that is not 0, with linear probing. Its user calls
/// grow() to keep it at most half full.
struct WordTable {
  struct Entry {
    std::uint64_t word;
    std::uint64_t value;  ///< 0 in an empty bucket.
  };

  /// The word's entry, or else the empty bucket in which to put it.
  [[nodiscard]] Entry& at(std::uint64_t word) const noexcept {
    std::size_t i = hash_word(word) & (buckets - 1);
    while (entries[i].value != 0 && entries[i].word != word) i = (i + 1) & (buckets - 1);
    return entries[i];
  }

  /// After a value has become 0. The rest of its run may have been placed past its bucket.
  void close_gap(const Entry& gap) const noexcept {
    for (std::size_t i = &gap - entries; entries[i = (i + 1) & (buckets - 1)].value != 0;) {
      const Entry moved = std::exchange(entries[i], {});
      at(moved.word) = moved;
    }
  }

  void grow(Store& store) {
    const std::size_t more = std::max<std::size_t>(8, 2 * buckets);
    const WordTable larger{reinterpret_cast<Entry*>(store.allocate_zeroed(more * sizeof(Entry))),
                           more};
    for (const Entry& entry : std::span(entries, buckets)) {
      if (entry.value != 0) larger.at(entry.word) = entry;
    }
    std::exchange(*this, larger).release(store);
  }
  void release(Store& store) const noexcept { store.free(entries, buckets * sizeof(Entry)); }

  Entry* entries = nullptr;
  std::size_t buckets = 0;
};

}  // namespace weir
