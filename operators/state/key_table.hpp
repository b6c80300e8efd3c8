#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "operators/base/cell.hpp"
#include "operators/state/store.hpp"
#include "operators/state/word_hash.hpp"

namespace weir {

/// Maps a key's word (see key_word.hpp) to its slot, by linear probing.
///
/// It grows without a pause. Lookups always use the current array, which stays complete. Each
/// insert also copies a few of its buckets to a larger one, and when all are there the two change
/// places. Buckets are chosen by the top bits of the hash, so the copy walks both arrays in order
/// and the new pages are touched one at a time.
class KeyTable {
 public:
  struct Entry {
    std::uint64_t word;
    Slot slot;  ///< Null in an empty bucket.
  };

  /// Small enough to copy into registers for a loop. Stale after any change to the table.
  struct View {
    Entry* entries = nullptr;
    std::size_t mask = 0;
    unsigned shift = 0;

    [[nodiscard]] std::size_t home(std::uint64_t word) const noexcept {
      return WordHash::of(word) >> shift;
    }

    /// The slot with this word for which `is_key(slot)` holds, or null.
    template <class IsKey>
    [[nodiscard]] Slot find(std::uint64_t word, std::size_t at, IsKey is_key) const noexcept {
      for (;; at = (at + 1) & mask) {
        const Entry entry = entries[at];
        if (entry.slot == nullptr || (entry.word == word && is_key(entry.slot))) [[likely]] {
          return entry.slot;
        }
      }
    }
  };

  /// Has room for `keys` from the start.
  KeyTable(Store& store, std::size_t keys);

  [[nodiscard]] View view() const noexcept { return current_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The key must be absent.
  void insert(Entry entry);
  /// The entry must be present. Later entries of its run may move back into its bucket.
  void erase(Entry entry) noexcept;

 private:
  View allocate(std::size_t buckets);
  void copy_some() noexcept;
  void discard_some() noexcept;
  [[nodiscard]] bool growing() const noexcept { return larger_.entries != nullptr; }
  [[nodiscard]] bool is_copied(std::uint64_t word) const noexcept {
    return growing() && current_.home(word) < copied_;
  }

  Store& store_;
  View current_;
  View larger_;
  std::size_t copied_ = 0;  // Entries whose home is below this are in both arrays.
  std::size_t size_ = 0;
  std::span<std::byte> spent_;  // The array before the current one, until it has been given back.
  std::size_t inserts_since_ = 0;
};

}  // namespace weir
