#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "operators/keyed/key_slots.hpp"
#include "operators/keyed/stage_state.hpp"

namespace weir {

/// What a key with a `ttl` knows of its last row.
struct Lifetime {
  Time last_row = 0;
  Time highest_then = 0;    ///< The stream's clock then, or the input row's time if that is later.
  std::uint64_t frame = 0;  ///< The one that it came in.
};

/// Where a key stands with the snapshots.
struct ChangeMark {
  static constexpr std::uint8_t kUnchanged = 2;

  std::uint32_t place = 0;
  std::uint8_t list = kUnchanged;
  bool stored = false;  ///< Whether a snapshot has it, and so must be told when it goes.
};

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

/// The stored form of one KeyedPipeline's keys, and which of them have changed.
///
/// A key is in the list of those changed since the last barrier, in the list of those that the
/// barrier has yet to copy, or in neither. At a barrier the two lists change places. A key that is
/// about to change while it waits to be copied is copied first, so the copy is of the barrier's
/// state.
class KeyRecords {
 public:
  struct Places {
    struct LastTime {
      std::size_t port;
      InSlot<Time> time;
    };
    std::vector<LastTime> last_times;
    std::optional<InSlot<Lifetime>> lifetime;
    std::optional<InSlot<ChangeMark>> mark;  ///< If changes are tracked.
    bool lists_open_bars = false;
    /// Of the key's columns, those that pick its worker.
    std::vector<std::size_t> shard_columns;
  };

  /// `nested` keys lie in their parent's record.
  static Part describe(std::vector<Field> key, bool nested, bool expires);

  KeyRecords(KeySlots& keys, const Part& part, Places places, Store& store);

  [[nodiscard]] const Part& part() const noexcept { return part_; }

  // Nested keys.
  void save_children(Slot parent, RecordWriter& out) const;
  void load_children(Slot parent, RecordReader& in);

  // The others; see StageState.
  [[nodiscard]] std::uint64_t open_bars() const noexcept;
  void collect(Capture& capture) const;
  void begin_copy(Capture& capture);
  bool copy_some();
  void load(std::string_view records, KeyShare share, bool as_changed);

  /// Small enough to copy into registers for a loop.
  struct Watch {
    bool on;
    std::uint8_t list;
    InSlot<ChangeMark> mark;

    /// If so, call touch() before changing the slot.
    [[nodiscard]] bool must_touch(Slot slot) const noexcept {
      return on && mark(slot).list != list;
    }
  };
  [[nodiscard]] const Watch& watch() const noexcept { return watch_; }
  [[gnu::noinline]] void touch(KeyTable::Entry key);
  /// Before a key is removed.
  void forget(KeyTable::Entry key);

 private:
  /// Cuts records into chunks.
  class Chunker {
   public:
    RecordWriter& out() noexcept { return out_; }
    void close_if_full(std::size_t part, std::vector<KeyChunk>& chunks);
    void close(std::size_t part, std::vector<KeyChunk>& chunks);

   private:
    RecordWriter out_;
  };

  void save_key(KeyTable::Entry key, RecordWriter& out) const;
  void save_fields(Slot slot, RecordWriter& out) const;
  void save_record(KeyTable::Entry key, RecordWriter& out) const;
  void copy(KeyTable::Entry key);
  void unlist_changed(Slot slot) noexcept;

  /// Into `loaded_`.
  void load_key(RecordReader& in);
  void load_fields(Slot slot, RecordReader& in);
  [[nodiscard]] bool is_mine(KeyShare share) const noexcept;

  ChangeList& changed() noexcept { return lists_[watch_.list]; }
  ChangeList& uncopied() noexcept { return lists_[1 - watch_.list]; }

  KeySlots& keys_;
  const Part& part_;
  Places places_;
  Store& store_;

  Watch watch_;
  std::array<ChangeList, 2> lists_;
  Capture* capture_ = nullptr;
  Chunker copies_;
  Chunker removals_;
  std::vector<KeyChunk> removed_;

  // One key, as columns of one row.
  std::vector<Cell> loaded_cells_;
  std::vector<std::string_view> loaded_texts_;
  std::vector<KeyColumn> loaded_;
  std::vector<KeyColumn> loaded_shard_key_;
};

}  // namespace weir
