#include "operators/keyed/stage_state.hpp"

#include "operators/exec/runner.hpp"
#include "operators/keyed/key_records.hpp"
#include "support/float_mode.hpp"

namespace weir {

void Capture::add_to(Manifest& manifest) const {
  for (const auto& [part, value] : values) manifest.values[part] = value;
  for (const auto& [part, count] : keys) manifest.keys[part] += count;
}

StageState::StageState(Runner& runner) : runner_(runner), keyed_(runner.detached_keys()) {}

void StageState::save_values(Capture& capture) const {
  const SlotPool& pool = runner_.root_slots();
  for (std::size_t i = 0; i < pool.part_count(); ++i) {
    RecordWriter out;
    pool.save_part(i, runner_.root_slot(), out);
    capture.values.emplace_back(pool.part(i).index, out.view());
  }
}

std::uint64_t StageState::open_bars() const noexcept {
  Slot root = runner_.root_slot();
  std::uint64_t count = root != nullptr ? runner_.root_slots().open_bars(root).count : 0;
  for (const KeyRecords* keys : keyed_) count += keys->open_bars();
  return count;
}

void StageState::sweep(Time clock) {
  while (copying_) copy_some();
  runner_.store().set_clock(clock);
  runner_.store().sweep();
}

Capture StageState::collect() const {
  Capture capture;
  save_values(capture);
  for (const KeyRecords* keys : keyed_) keys->collect(capture);
  return capture;
}

void StageState::begin() {
  save_values(capture_);
  for (KeyRecords* keys : keyed_) keys->begin_copy(capture_);
  copying_ = true;
  runner_.store().set_frozen(true);
}

bool StageState::copy_some() {
  for (KeyRecords* keys : keyed_) {
    if (!keys->copy_some()) return false;
  }
  copying_ = false;
  runner_.store().set_frozen(false);
  return true;
}

void StageState::load_values(const Manifest& manifest) {
  const StandardFloatMode mode;
  SlotPool& pool = runner_.root_slots();
  for (std::size_t i = 0; i < pool.part_count(); ++i) {
    const Part* source = pool.part(i).source;
    if (source != nullptr) pool.load_part(i, runner_.root_slot(), manifest.values[source->index]);
  }
}

void StageState::load_keys(const KeyChunk& chunk, KeyShare share, bool as_changed) {
  const StandardFloatMode mode;
  for (KeyRecords* keys : keyed_) {
    const Part* source = keys->part().source;
    if (source != nullptr && source->index == chunk.part)
      keys->load(chunk.records, share, as_changed);
  }
  runner_.store().collect();
}

}  // namespace weir
