#include "operators/exec/slot_pool.hpp"

#include "operators/stored/record.hpp"

namespace weir {

void SlotPool::add_owner(Kernel& kernel, const Parts& parts) {
  owners_.push_back(&kernel);
  for (std::size_t i = 0; i < parts.size(); ++i) parts_.push_back({parts[i].get(), &kernel, i});
}

void SlotPool::save_part(std::size_t index, Slot slot, RecordWriter& out) const {
  for (const Part::Plain& field : parts_[index].part->plain) {
    out.bytes(
        {reinterpret_cast<const char*>(slot + field.offset), field.is_flag ? 1 : sizeof(Cell)});
  }
  save_rest(index, slot, out);
}

void SlotPool::load_part(std::size_t index, Slot slot, std::string_view fields) {
  RecordReader in(fields);
  for (const Part::Plain& field : parts_[index].part->plain) {
    if (field.is_flag) {
      InSlot<bool>{field.offset}(slot) = in.flag();
    } else {
      std::memcpy(slot + field.offset, in.bytes(sizeof(Cell)).data(), sizeof(Cell));
    }
  }
  load_rest(index, slot, in);
  in.finish();
}

void SlotPool::save(Slot slot, RecordWriter& out) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) out.block([&] { save_part(i, slot, out); });
}

void SlotPool::load(Slot slot, RecordReader& in, const Part& stored) {
  blocks_.resize(stored.inner.size());
  for (std::string_view& block : blocks_) block = in.block();
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (const Part* source = part(i).source) load_part(i, slot, blocks_[source->index]);
  }
}

}  // namespace weir
