#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "operators/exec/runner.hpp"
#include "operators/state/key_table.hpp"
#include "operators/state/key_word.hpp"
#include "weir/batch.hpp"

namespace weir {

/// A slot's place in a list: of its parent's keys, or of the keys that may have open bars.
struct KeyLinks {
  Slot previous = nullptr;
  Slot next = nullptr;
  Slot parent = nullptr;
  bool listed = false;
};

/// The keys of one KeyedPipeline on one thread, and their slots.
///
/// If the KeyedPipeline is inside another composite, the outer slot is the key's parent and a part
/// of it, so one table serves all parents.
class KeySlots {
 public:
  struct Layout {
    std::string operator_id;
    bool nested = false;
    bool announces = true;  ///< Whether its keys are counted and reported.
    bool stores_keys = false;
    bool has_links = false;
    InSlot<Cell> keys;
    InSlot<KeyLinks> links;
    InSlot<Slot> children;  ///< In the parent.
  };

  /// One row of some columns.
  struct Key {
    const KeyColumn* columns;
    std::size_t row;
    Slot parent;
    std::uint64_t word;

    const Cell& operator[](std::size_t column) const noexcept { return columns[column].cells[row]; }
  };

  KeySlots(Binding& binding, Layout layout, std::vector<KeyColumn> columns);

  [[nodiscard]] std::span<const KeyColumn> columns() const noexcept { return columns_; }
  [[nodiscard]] const KeyTable& table() const noexcept { return table_; }
  [[nodiscard]] SlotPool& pool() const noexcept { return pool_; }
  [[nodiscard]] bool stores_keys() const noexcept { return layout_.stores_keys; }
  [[nodiscard]] const Cell* stored_key(Slot slot) const noexcept {
    return layout_.keys.array(slot);
  }

  [[nodiscard]] Key key(std::span<const KeyColumn> columns, std::size_t row,
                        Slot parent) const noexcept {
    return {columns.data(), row, parent, with_parent(row_word(columns, row), parent)};
  }
  /// Null if the key is new.
  [[nodiscard]] Slot find(const Key& key) const noexcept;
  Slot create(const Key& key) { return add(key, true); }
  /// The same, but it is not reported as new.
  Slot restore(const Key& key) { return add(key, false); }
  /// If it stores its keys.
  [[nodiscard]] KeyTable::Entry entry_of(Slot slot) const noexcept;

  /// Forgets the key. Frames may still refer to its slot, which the caller destroys later.
  void remove(KeyTable::Entry key) noexcept;

  // The lists. With a null parent: of the keys that list() was called for.
  void list(Slot slot) noexcept;
  void unlist(Slot slot) noexcept;
  [[nodiscard]] Slot first(Slot parent) const noexcept {
    return parent != nullptr ? layout_.children(parent) : listed_;
  }
  [[nodiscard]] Slot next(Slot slot) const noexcept { return layout_.links(slot).next; }

 private:
  [[nodiscard]] std::uint64_t with_parent(std::uint64_t word, Slot parent) const noexcept {
    return layout_.nested ? hash_pair(word, reinterpret_cast<std::uint64_t>(parent)) : word;
  }
  [[nodiscard]] Slot& head(Slot parent) noexcept {
    return parent != nullptr ? layout_.children(parent) : listed_;
  }
  Slot add(const Key& key, bool is_new);
  void announce(std::size_t row);

  Layout layout_;
  std::vector<KeyColumn> columns_;
  Store& store_;
  SlotPool& pool_;
  KeyTable table_;
  Slot listed_ = nullptr;
  std::vector<Value> announced_;
};

}  // namespace weir
