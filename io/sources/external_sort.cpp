#include "io/sources/external_sort.hpp"

#include <algorithm>
#include <tuple>

#include "io/row_codec.hpp"

namespace weir::io {

void ExternalSort::add(Key key, std::string_view item) {
  slots_.push_back({key.time, key.rank, static_cast<std::uint32_t>(items_.size())});
  put_text(items_, item);
  if (items_.size() + slots_.size() * sizeof(Slot) >= memory_bytes_) write_run();
}

std::string_view ExternalSort::item_at(std::size_t slot) const {
  constexpr std::size_t kAhead = 8;  // Items lie all over memory, but it is known which come next.
  const std::string_view all = items_.view();
  if (slot + kAhead < slots_.size()) __builtin_prefetch(&all[slots_[slot + kAhead].offset]);
  return ByteReader(all.substr(slots_[slot].offset)).text();
}

void ExternalSort::write_run() {
  constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
  if (!file_) file_ = PrivateFile::temporary();
  const std::uint64_t begin = file_->size();
  std::ranges::sort(slots_);
  Buffer bytes;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    put_word(bytes, slots_[i].time);
    put_count(bytes, slots_[i].rank);
    put_text(bytes, item_at(i));
    if (bytes.size() < kWriteBytes && i + 1 < slots_.size()) continue;
    file_->append(bytes.view());
    bytes.clear();
  }
  runs_.push_back({begin, file_->size()});
  items_.clear();
  slots_.clear();
}

void ExternalSort::start_reading() {
  is_reading_ = true;
  if (runs_.empty()) {
    std::ranges::sort(slots_);
    return;
  }
  write_run();
  items_ = {};
  slots_ = std::vector<Slot>();
  for (Run& run : runs_) {
    if (advance(run)) heap_.push_back(&run);
  }
}

std::optional<ExternalSort::Item> ExternalSort::next() {
  // Of equal keys, that of the earlier run comes first.
  const auto comes_after = [](const Run* a, const Run* b) {
    return std::tie(a->key, a) > std::tie(b->key, b);
  };
  if (!is_reading_) {
    start_reading();
    std::ranges::make_heap(heap_, comes_after);
  } else if (!heap_.empty()) {
    std::ranges::pop_heap(heap_, comes_after);
    if (advance(*heap_.back())) {
      std::ranges::push_heap(heap_, comes_after);
    } else {
      heap_.pop_back();
    }
  }
  if (!heap_.empty()) return Item{heap_.front()->key, heap_.front()->item};
  if (given_ == slots_.size()) return std::nullopt;
  return Item{{slots_[given_].time, slots_[given_].rank}, item_at(given_++)};
}

bool ExternalSort::advance(Run& run) {
  constexpr std::size_t kMostHeadBytes = sizeof(Time) + 5 + 10;
  read_at_least(kMostHeadBytes, run);
  if (run.used == run.bytes.size()) return false;
  ByteReader head(run.bytes.view().substr(run.used));
  run.key = {head.word<Time>(), static_cast<std::uint32_t>(head.count())};
  const std::size_t size = head.count();
  run.used = run.bytes.size() - head.rest().size();
  read_at_least(size, run);
  run.item = run.bytes.view().substr(run.used, size);
  run.used += run.item.size();
  return true;
}

void ExternalSort::read_at_least(std::size_t count, Run& run) {
  constexpr std::size_t kMostReadBytes = std::size_t{256} << 10;
  if (run.bytes.size() - run.used >= count || run.begin == run.end) return;
  run.bytes.drop_front(std::exchange(run.used, 0));
  const std::size_t usual =
      std::clamp(memory_bytes_ / 2 / runs_.size(), kLeastReadBytes, kMostReadBytes);
  const std::size_t wanted =
      std::min<std::uint64_t>(std::max(usual, count) - run.bytes.size(), run.end - run.begin);
  file_->read(run.begin, wanted, run.bytes);
  run.begin += wanted;
}

}  // namespace weir::io
