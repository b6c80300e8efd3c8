#include "operators/keyed/key_slots.hpp"

#include <utility>

namespace weir {

KeySlots::KeySlots(Binding& binding, Layout layout, std::vector<KeyColumn> columns)
    : layout_(std::move(layout)),
      columns_(std::move(columns)),
      store_(binding.store()),
      pool_(binding.opened_slots()),
      table_(store_, store_.reserve_keys()) {
  constexpr std::size_t kReservedTextBytes = 64;
  std::size_t bytes = pool_.slot_bytes();
  for (const KeyColumn& column : columns_) {
    if (column.kind == Kind::kText) bytes += 2 * kReservedTextBytes;  // With its alignment.
  }
  store_.reserve(store_.reserve_keys() * bytes);
  announced_.reserve(columns_.size());
}

Slot KeySlots::find(const Key& key) const noexcept {
  const KeyTable::View view = table_.view();
  return view.find(key.word, view.home(key.word), [&](Slot slot) {
    if (!layout_.stores_keys) return true;
    if (layout_.nested && layout_.links(slot).parent != key.parent) return false;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!same_key_cell(stored_key(slot)[i], key[i], columns_[i].kind)) return false;
    }
    return true;
  });
}

Slot KeySlots::add(const Key& key, bool is_new) {
  if (layout_.announces) {
    store_.add_key(is_new);
    if (is_new && store_.budget().on_new_key) announce(key.row);
  }
  Slot slot = pool_.create();
  for (std::size_t i = 0; layout_.stores_keys && i < columns_.size(); ++i) {
    // Equal keys get equal cells, whichever row came first.
    const Kind kind = columns_[i].kind;
    layout_.keys.array(slot)[i] =
        kind == Kind::kText ? store_.keep_text(key[i]) : to_cell(cell_word(key[i], kind));
  }
  table_.insert({key.word, slot});
  if (layout_.nested) {
    layout_.links(slot).parent = key.parent;
    list(slot);
  }
  return slot;
}

void KeySlots::announce(std::size_t row) {
  constexpr double kRtBotPrime = 1000003;
  double hash = 0;
  announced_.clear();
  for (const auto [cells, kind] : columns_) {
    announced_.push_back(value_of_cell(cells[row], kind));
    hash = hash * kRtBotPrime + (kind == Kind::kText ? kNaN : number_of(cells[row], kind));
  }
  store_.budget().on_new_key({layout_.operator_id, announced_, hash});
}

KeyTable::Entry KeySlots::entry_of(Slot slot) const noexcept {
  const Cell* key = stored_key(slot);
  Slot parent = layout_.nested ? layout_.links(slot).parent : nullptr;
  return {with_parent(key_word(columns_, [&](std::size_t i) { return key[i]; }), parent), slot};
}

void KeySlots::remove(KeyTable::Entry key) noexcept {
  table_.erase(key);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].kind == Kind::kText) store_.drop_text(stored_key(key.slot)[i]);
  }
  if (layout_.has_links) unlist(key.slot);
  if (layout_.announces) store_.remove_key();
}

void KeySlots::list(Slot slot) noexcept {
  KeyLinks& links = layout_.links(slot);
  if (std::exchange(links.listed, true)) return;
  links.previous = nullptr;
  links.next = std::exchange(head(links.parent), slot);
  if (links.next != nullptr) layout_.links(links.next).previous = slot;
}

void KeySlots::unlist(Slot slot) noexcept {
  KeyLinks& links = layout_.links(slot);
  if (!std::exchange(links.listed, false)) return;
  (links.previous != nullptr ? layout_.links(links.previous).next : head(links.parent)) =
      links.next;
  if (links.next != nullptr) layout_.links(links.next).previous = links.previous;
}

}  // namespace weir
