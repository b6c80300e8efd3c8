#include <algorithm>
#include <array>
#include <utility>

#include "operators/exec/expansion.hpp"
#include "operators/keyed/key_kernel.hpp"

namespace weir {
namespace {

class FindAnyKeys final : public KeyKernel {
 public:
  explicit FindAnyKeys(Binding& binding) : KeyKernel(binding) {
    retired_.reserve(kFrameRows);
    if (ttl_ != 0) binding.store().on_sweep([this] { sweep(); });
    if (!settings_.request.closes_bars) return;
    horizons_ = binding.column(settings_.advance.columns.front().value);
    for (const ValueId id : settings_.found.due_key) due_key_.push_back(binding.out_column(id));
  }

  void run(std::size_t rows) override {
    if (++frame_number_ == 1) resume_reclaiming();
    if (ttl_ != 0) reclaim();
    if (rows > 1 && store_.outgrew_cache()) prefetch(rows);
    if (expansion_ == nullptr) {
      for_rows(mask_, rows, [&](std::size_t row) { slots_[row] = to_cell(find(row)); });
      return;
    }
    Mask all = mask_;
    if (advances_ != nullptr) all.add(*advances_, rows);
    for_rows(all, rows, [&](std::size_t row) {
      if (mask_.test(row)) {
        Slot slot = find(row);
        keys_.list(slot);
        slots_[expansion_->first_row(row)] = to_cell(slot);
      }
      if (advances_ != nullptr && advances_->test(row)) add_due_rows(row);
    });
  }

  void release(Slot parent) noexcept override {
    while (Slot slot = keys_.first(parent)) {
      keys_.remove(keys_.entry_of(slot));
      keys_.pool().destroy(slot);
    }
  }

  [[nodiscard]] OpenBars open_bars(Slot parent) const noexcept override {
    OpenBars bars;
    for (Slot slot = keys_.first(parent); has_bars_ && slot != nullptr; slot = keys_.next(slot)) {
      bars.add(keys_.pool().open_bars(slot));
    }
    return bars;
  }

 private:
  [[nodiscard]] Slot parent(std::size_t row) const noexcept {
    return parents_ != nullptr ? slot_of(parents_[row]) : nullptr;
  }
  [[nodiscard]] KeySlots::Key key(std::size_t row) const noexcept {
    return keys_.key(keys_.columns(), row, parent(row));
  }

  /// Overlaps the misses of a whole frame: first those of the buckets, then those of the slots. It
  /// only hints; the rows are still looked up in order.
  void prefetch(std::size_t rows) const noexcept {
    const KeyTable::View table = keys_.table().view();
    std::array<std::uint64_t, kFrameRows> words;
    std::array<std::size_t, kFrameRows> homes;
    std::size_t count = 0;
    mask_.for_each(rows, [&](std::size_t row) {
      words[count] = key(row).word;
      homes[count] = table.home(words[count]);
      prefetch_line(&table.entries[homes[count++]]);
    });
    for (std::size_t i = 0; i < count; ++i) {
      if (Slot slot = table.find(words[i], homes[i], [](Slot) { return true; }))
        prefetch_slot(slot);
    }
  }

  void expire(KeyTable::Entry key) {
    records_.forget(key);
    keys_.remove(key);
  }

  [[nodiscard]] bool outlived(Time since, Time now) const noexcept {
    return ticks_between(since, now) > static_cast<std::uint64_t>(ttl_);
  }
  [[nodiscard]] bool has_open_bars(Slot slot) const noexcept {
    return has_bars_ && keys_.pool().open_bars(slot).any;
  }

  Slot find(std::size_t row) {
    const KeySlots::Key wanted = key(row);
    Slot slot = keys_.find(wanted);
    if (slot != nullptr && ttl_ != 0 && starts_afresh(slot, row)) {
      retired_.push_back(slot);
      expire({wanted.word, std::exchange(slot, nullptr)});
    }
    if (slot == nullptr) {
      slot = keys_.create(wanted);
      ++created_;
    }
    if (records_.watch().must_touch(slot)) records_.touch({wanted.word, slot});
    for (const OrderCheck& check : checks_) {
      if (!check.mask->test(row) || check.admit(slot, int_of(times_[row]))) continue;
      refuse_late(row);
      return slot;
    }
    if (ttl_ != 0) lifetime_(slot) = {int_of(times_[row]), int_of(highest_[row]), frame_number_};
    return slot;
  }

  bool starts_afresh(Slot slot, std::size_t row) {
    const Lifetime life = lifetime_(slot);
    if (!outlived(life.last_row, int_of(times_[row])) &&
        !outlived(life.highest_then, int_of(highest_[row]))) {
      return false;
    }
    // Its last row may still be on its way to opening a bar.
    if (expansion_ != nullptr && life.frame == frame_number_) expansion_->flush_before(row);
    return !has_open_bars(slot);
  }

  /// After a restore. The last run never paid for its last frame, and a hand that always began at
  /// the same bucket would, in short runs, never reach the others.
  void resume_reclaiming() noexcept {
    if (keys_.table().size() == 0) return;
    created_ = kFrameRows;
    hand_ = hash_pair(keys_.table().size(), static_cast<std::uint64_t>(store_.clock()));
  }

  void free_retired() noexcept {
    for (Slot slot : retired_) keys_.pool().destroy(slot);
    retired_.clear();
  }

  /// Frees the key in a bucket if it has expired. Another key may then move into the bucket.
  bool free_if_expired(KeyTable::Entry key) {
    if (key.slot == nullptr || !outlived(lifetime_(key.slot).highest_then, store_.clock()) ||
        has_open_bars(key.slot)) {
      return false;
    }
    expire(key);
    keys_.pool().destroy(key.slot);
    return true;
  }

  /// Frees every key that has expired, unless none can have since the last time.
  void sweep() {
    free_retired();
    if (!outlived(oldest_, store_.clock())) return;
    oldest_ = store_.clock();
    const KeyTable::View table = keys_.table().view();
    for (const KeyTable::Entry& key : std::span(table.entries, table.mask + 1)) {
      while (free_if_expired(key)) {
      }
      if (key.slot == nullptr) continue;
      // One that an open bar keeps is looked at again when bars close.
      const Time then = lifetime_(key.slot).highest_then;
      if (!outlived(then, store_.clock())) oldest_ = std::min(oldest_, then);
    }
  }

  /// Frees what the last frame retired, and looks at a few keys for each that it created. Any key
  /// freed here would have started afresh at its next row, so when that happens does not show.
  void reclaim() {
    free_retired();
    // The parents of other keys may be waiting for a snapshot to copy them.
    if (parents_ != nullptr && store_.frozen()) return;

    constexpr std::size_t kKeysPerNewKey = 4;
    constexpr std::size_t kBucketsPerNewKey = 32;
    std::size_t visits = kKeysPerNewKey * created_;
    std::size_t buckets = kBucketsPerNewKey * std::exchange(created_, 0);
    const KeyTable::View table = keys_.table().view();
    for (; visits > 0 && buckets > 0; --buckets) {
      const KeyTable::Entry key = table.entries[hand_ & table.mask];
      if (free_if_expired(key)) continue;
      if (key.slot != nullptr) --visits;
      // A large odd step: emptying the buckets in order would crowd those ahead of the hand.
      hand_ += (hand_ + 1) % kRunBuckets == 0 ? kRunStep * kRunBuckets + 1 : 1;
    }
  }

  void add_due_rows(std::size_t row) {
    expansion_->flush_before(row);
    due_.clear();
    for (Slot slot = keys_.first(parent(row)); slot != nullptr;) {
      Slot next = keys_.next(slot);
      const OpenBars bars = keys_.pool().open_bars(slot);
      if (bars.any && bars.end <= int_of(horizons_[row])) due_.emplace_back(bars.start, slot);
      // The row itself may be about to open one.
      if (!bars.any && parents_ == nullptr && !mask_.test(row)) keys_.unlist(slot);
      slot = next;
    }
    if (!due_.empty()) oldest_ = kEarliest;
    std::ranges::sort(due_, [&](const auto& a, const auto& b) {
      std::weak_ordering order = a.first <=> b.first;
      for (std::size_t i = 0; order == 0 && i < due_key_.size(); ++i) {
        order = compare_key_cells(keys_.stored_key(a.second)[i], keys_.stored_key(b.second)[i],
                                  keys_.columns()[i].kind);
      }
      return order < 0;
    });

    // A row that also brings a message, from bars further up, has gone with the flush above. Such a
    // pipeline is not sharded, so no merge looks for the row's start.
    if (!mask_.test(row)) due_starts_[expansion_->first_row(row)] = to_cell(kEarliest);
    for (const auto& [start, slot] : due_) {
      if (records_.watch().must_touch(slot)) records_.touch(keys_.entry_of(slot));
      const std::size_t at = expansion_->extra_row(row);
      due_rows_->set(at);
      slots_[at] = to_cell(slot);
      due_starts_[at] = to_cell(start);
      for (std::size_t i = 0; i < due_key_.size(); ++i) due_key_[i][at] = keys_.stored_key(slot)[i];
    }
  }

  static constexpr std::size_t kRunBuckets = 8;
  static constexpr std::size_t kRunStep = 0x9E3779B8;  // Even, so that a run and a step are odd.

  const Cell* parents_ = binding_.column(settings_.parents);
  const Cell* highest_ = binding_.column(settings_.highest_time);
  Time ttl_ = settings_.request.ttl;
  InSlot<Lifetime> lifetime_ = binding_.state<Lifetime>(kLifetime);
  Time oldest_ = kEarliest;  // No key that sweep() could free has an earlier `highest_then`.
  std::uint64_t frame_number_ = 0;
  std::size_t created_ = 0;
  std::size_t hand_ = 0;
  std::vector<Slot> retired_;

  bool has_bars_ = settings_.request.has_bars;
  Expansion* expansion_ = binding_.expansion();
  const Mask* advances_ = binding_.mask(settings_.advance.mask);
  const Cell* horizons_ = nullptr;
  Mask* due_rows_ = binding_.new_mask(settings_.found.due);
  Cell* due_starts_ = binding_.out_column(settings_.due_start);
  std::vector<Cell*> due_key_;
  std::vector<std::pair<Time, Slot>> due_;
};

}  // namespace

std::unique_ptr<Kernel> make_any_keys(Binding& binding) {
  return std::make_unique<FindAnyKeys>(binding);
}

}  // namespace weir
