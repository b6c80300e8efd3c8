#include "operators/keyed/key_records.hpp"

#include <iterator>

#include "support/pages.hpp"
#include "weir/error.hpp"

namespace weir {

Part KeyRecords::describe(std::vector<Field> key, bool nested, bool expires) {
  using enum FieldType;
  std::vector<Field> fields{list_of("last times", {{"port", kInteger}, {"time", kInteger}})};
  if (expires)
    fields.insert(fields.end(), {{"last row", kInteger}, {"highest time then", kInteger}});
  fields.push_back({"state", kSlot});
  if (nested) {
    key.insert(key.end(), fields.begin(), fields.end());
    return Part("keys", {list_of("key", std::move(key))});
  }
  Part part("keys", std::move(fields));
  part.key = std::move(key);
  return part;
}

KeyRecords::KeyRecords(KeySlots& keys, const Part& part, Places places, Store& store)
    : keys_(keys),
      part_(part),
      places_(std::move(places)),
      store_(store),
      watch_{places_.mark.has_value(), 0, places_.mark.value_or(InSlot<ChangeMark>{})},
      loaded_cells_(keys.columns().size()),
      loaded_texts_(keys.columns().size()) {
  for (const KeyColumn& column : keys.columns()) {
    loaded_.push_back({&loaded_cells_[loaded_.size()], column.kind});
  }
  for (const std::size_t column : places_.shard_columns)
    loaded_shard_key_.push_back(loaded_[column]);
}

void KeyRecords::Chunker::close(std::size_t part, std::vector<KeyChunk>& chunks) {
  if (out_.size() != 0) chunks.push_back(KeyChunk::of(part, std::exchange(out_, {})));
}

void KeyRecords::Chunker::close_if_full(std::size_t part, std::vector<KeyChunk>& chunks) {
  if (out_.size() < kChunkBytes) return;
  close(part, chunks);
  out_.reserve(kChunkBytes + kChunkBytes / 16);
}

void KeyRecords::save_key(KeyTable::Entry key, RecordWriter& out) const {
  if (!keys_.stores_keys()) return out.cell(to_cell(key.word));
  const Cell* cells = keys_.stored_key(key.slot);
  for (const KeyColumn& column : keys_.columns()) out.value(*cells++, column.kind);
}

void KeyRecords::save_fields(Slot slot, RecordWriter& out) const {
  out.count(places_.last_times.size());
  for (const auto& [port, time] : places_.last_times) {
    out.integer(static_cast<std::int64_t>(port + 1));
    out.integer(time(slot));
  }
  if (places_.lifetime) {
    out.integer((*places_.lifetime)(slot).last_row);
    out.integer((*places_.lifetime)(slot).highest_then);
  }
  keys_.pool().save(slot, out);
}

void KeyRecords::save_record(KeyTable::Entry key, RecordWriter& out) const {
  out.block([&] { save_key(key, out); });
  out.block([&] { save_fields(key.slot, out); });
}

void KeyRecords::save_children(Slot parent, RecordWriter& out) const {
  std::size_t count = 0;
  for (Slot slot = keys_.first(parent); slot != nullptr; slot = keys_.next(slot)) ++count;
  out.count(count);
  for (Slot slot = keys_.first(parent); slot != nullptr; slot = keys_.next(slot)) {
    save_key({0, slot}, out);
    save_fields(slot, out);
  }
}

std::uint64_t KeyRecords::open_bars() const noexcept {
  std::uint64_t count = 0;
  for (Slot slot = keys_.first(nullptr); slot != nullptr; slot = keys_.next(slot))
    count += keys_.pool().open_bars(slot).count;
  return count;
}

void KeyRecords::collect(Capture& capture) const {
  const KeyTable::View table = keys_.table().view();
  Chunker records;
  for (const KeyTable::Entry& entry : std::span(table.entries, table.mask + 1)) {
    if (entry.slot == nullptr) continue;
    save_record(entry, records.out());
    records.close_if_full(part_.index, capture.chunks);
  }
  records.close(part_.index, capture.chunks);
  capture.keys.emplace_back(part_.index, keys_.table().size());
}

void KeyRecords::begin_copy(Capture& capture) {
  capture_ = &capture;
  watch_.list = 1 - watch_.list;
  capture.keys.emplace_back(part_.index, keys_.table().size());
  capture.has_every_key &= uncopied().size() == keys_.table().size();
  // Before the copies, since a key that went may have come back.
  removals_.close(part_.index, removed_);
  std::ranges::move(std::exchange(removed_, {}), std::back_inserter(capture.chunks));
}

void KeyRecords::copy(KeyTable::Entry key) {
  save_record(key, copies_.out());
  copies_.close_if_full(part_.index, capture_->chunks);
  watch_.mark(key.slot) = {.stored = true};
}

bool KeyRecords::copy_some() {
  constexpr std::size_t kAhead = 8;
  constexpr std::size_t kMostBytes = 64 << 10;
  const std::size_t hinted = std::min(keys_.pool().slot_bytes(), 4 * kCacheLineBytes);
  ChangeList& list = uncopied();
  const std::size_t start = copies_.out().size();
  for (std::size_t left = kFrameRows; list.size() != 0; --left) {
    // A chunk that was closed meanwhile also ends the slice.
    if (left == 0 || copies_.out().size() - start > kMostBytes) return false;
    if (Slot soon = list.size() > kAhead ? list[list.size() - 1 - kAhead].slot : nullptr) {
      for (std::size_t at = 0; at < hinted; at += kCacheLineBytes) __builtin_prefetch(soon + at);
    }
    if (const KeyTable::Entry key = list.pop(); key.slot != nullptr) copy(key);
  }
  copies_.close(part_.index, capture_->chunks);
  return true;
}

void KeyRecords::touch(KeyTable::Entry key) {
  ChangeMark& mark = watch_.mark(key.slot);
  if (mark.list != ChangeMark::kUnchanged) {
    uncopied()[mark.place].slot = nullptr;
    copy(key);
  }
  if (changed().size() > UINT32_MAX) {
    throw Error(ErrorCode::kLimit, "more than 2^32 keys of one worker changed between snapshots");
  }
  mark.place = static_cast<std::uint32_t>(changed().size());
  changed().push(key, store_);
  mark.list = watch_.list;
}

void KeyRecords::unlist_changed(Slot slot) noexcept {
  if (!watch_.on || watch_.mark(slot).list != watch_.list) return;
  const std::uint32_t place = watch_.mark(slot).place;
  const KeyTable::Entry last = changed().pop();
  changed()[place] = last;
  watch_.mark(last.slot).place = place;
}

void KeyRecords::forget(KeyTable::Entry key) {
  if (!watch_.on) return;
  if (watch_.must_touch(key.slot)) touch(key);
  if (watch_.mark(key.slot).stored) {
    RecordWriter& out = removals_.out();
    out.block([&] { save_key(key, out); });
    out.block([] {});
    removals_.close_if_full(part_.index, removed_);
  }
  unlist_changed(key.slot);
}

void KeyRecords::load_key(RecordReader& in) {
  for (std::size_t i = 0; i < loaded_.size(); ++i) {
    loaded_cells_[i] = in.value(loaded_[i].kind, loaded_texts_[i]);
  }
}

void KeyRecords::load_fields(Slot slot, RecordReader& in) {
  for (std::size_t left = in.length(); left > 0; --left) {
    const std::int64_t stored_port = in.integer();
    const Time stored_time = in.integer();
    for (const auto& [port, time] : places_.last_times) {
      if (std::cmp_equal(port + 1, stored_port)) time(slot) = stored_time;
    }
  }
  if (places_.lifetime) (*places_.lifetime)(slot) = {in.integer(), in.integer()};
  keys_.pool().load(slot, in, *part_.source);
  if (places_.lists_open_bars) keys_.list(slot);
}

void KeyRecords::load_children(Slot parent, RecordReader& in) {
  for (std::size_t left = in.length(); left > 0; --left) {
    load_key(in);
    const KeySlots::Key key = keys_.key(loaded_, 0, parent);
    if (keys_.find(key) != nullptr) refuse_snapshot("it has a key twice");
    load_fields(keys_.restore(key), in);
  }
}

bool KeyRecords::is_mine(KeyShare share) const noexcept {
  return share.workers == 1 ||
         worker_of(row_word(loaded_shard_key_, 0), share.workers) == share.worker;
}

void KeyRecords::load(std::string_view records, KeyShare share, bool as_changed) {
  for (RecordReader in(records); !in.done();) {
    RecordReader key_bytes(in.block());
    RecordReader fields(in.block());
    load_key(key_bytes);
    key_bytes.finish();
    if (!is_mine(share)) continue;

    const KeySlots::Key key = keys_.key(loaded_, 0, nullptr);
    if (Slot older = keys_.find(key)) {
      unlist_changed(older);
      keys_.remove({key.word, older});
      keys_.pool().destroy(older);
    }
    if (fields.done()) continue;
    Slot slot = keys_.restore(key);
    load_fields(slot, fields);
    fields.finish();
    if (!watch_.on) continue;
    watch_.mark(slot).stored = !as_changed;
    if (as_changed) touch({key.word, slot});
  }
}

}  // namespace weir
