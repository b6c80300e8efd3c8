#include <array>

#include "operators/kernels/vector_math.hpp"
#include "operators/keyed/key_kernel.hpp"

namespace weir {
namespace {

/// A key's slot never changes, so a whole frame is looked up before any row is settled: short
/// loops that call nothing, in which the processor overlaps many rows' misses.
///
/// Numbers are looked up by their bits. Those that are not their key's word (-0 and most NaNs) are
/// in no bucket, and so take the same path as new keys.
template <KeyOrder kOrder, bool kTracked>
class FindLastingKeys final : public KeyKernel {
 public:
  explicit FindLastingKeys(Binding& binding) : KeyKernel(binding) {
    if (!checks_.empty()) last_time_ = checks_.front().last;
  }

  void run(std::size_t rows) override {
    if (rows != 1) return run_frame(rows);
    if (mask_.words[0] == 0) return;
    const KeyTable::View table = keys_.table().view();
    const std::uint64_t word = bits_of(*cells_);
    Slot slot = is_long(*cells_) ? nullptr : probe(table, word, table.home(word));
    *slots_ = to_cell(slot);
    if (!usual().settle(0)) return settle_any(0);
    // Otherwise each kernel would wait for its own part in turn.
    for (std::size_t at = kCacheLineBytes; at < fetched_bytes_; at += kCacheLineBytes)
      __builtin_prefetch(slot + at);
  }

 private:
  /// A known key with a later time.
  struct Usual {
    [[nodiscard, gnu::always_inline]] bool settle(std::size_t row) const noexcept {
      Slot slot = slot_of(slots[row]);
      if (slot == nullptr || (kTracked && watch.mark(slot).list != watch.list)) [[unlikely]] {
        return false;
      }
      if (kOrder == KeyOrder::kUnchecked) return true;
      const Time time = int_of(times[row]);
      if (kOrder == KeyOrder::kLater ? time <= last_time(slot) : time < last_time(slot))
          [[unlikely]] {
        return false;
      }
      last_time(slot) = time;
      return true;
    }

    const Cell* times;
    const Cell* slots;
    InSlot<Time> last_time;
    KeyRecords::Watch watch;
  };

  [[nodiscard]] Usual usual() const noexcept {
    return {times_, slots_, last_time_, records_.watch()};
  }
  [[nodiscard]] bool is_long(const Cell& cell) const noexcept {
    return kind_ == Kind::kText && is_long_text(cell);
  }

  [[gnu::always_inline]] static Slot probe(const KeyTable::View& table, std::uint64_t word,
                                           std::size_t home) noexcept {
    // An empty bucket's word is 0 and its slot is null, so a match needs no second test.
    const KeyTable::Entry& first = table.entries[home];
    if (first.word == word) [[likely]] {
      return first.slot;
    }
    return table.find(word, home, [](Slot) { return true; });
  }

  /// The frame's words: its cells, unless some are long text.
  const Cell* words(std::size_t rows) noexcept {
    has_long_text_ = false;
    if (kind_ != Kind::kText) return cells_;
    for (std::size_t row = 0; row < rows; ++row) {
      has_long_text_ |= is_long_text(cells_[row]);
      words_.cells[row] = to_cell(cell_word(cells_[row], Kind::kText));
    }
    return words_.cells;
  }

  /// Leaves null where settle_any() must look.
  [[gnu::noinline]] void look_up(std::size_t rows) noexcept {
    const KeyTable::View table = keys_.table().view();
    const Cell* const wanted = words(rows);
    Cell* const slots = slots_;
    alignas(64) std::array<std::uint64_t, kFrameRows> homes;
    moves_.hash_words(wanted, rows, table.shift, homes.data());
    if (store_.outgrew_cache()) {
      for (std::size_t row = 0; row < rows; ++row) prefetch_line(&table.entries[homes[row]]);
      for (std::size_t row = 0; row < rows; ++row) {
        Slot slot = probe(table, bits_of(wanted[row]), homes[row]);
        slots[row] = to_cell(slot);
        if (slot != nullptr) prefetch_slot(slot);
      }
    } else {
#pragma GCC unroll 4
      for (std::size_t row = 0; row < rows; ++row)
        slots[row] = to_cell(probe(table, bits_of(wanted[row]), homes[row]));
    }
    if (!has_long_text_) return;
    // Long text is known only by a hash so far.
    for (std::size_t row = 0; row < rows; ++row) {
      Slot slot = slot_of(slots[row]);
      if (slot != nullptr && !same_key_cell(cells_[row], *keys_.stored_key(slot), Kind::kText))
        slots[row] = to_cell(Slot{});
    }
  }

  /// Returns the first row from `row` on that is not usual.
  [[gnu::noinline]] std::size_t settle_run(std::size_t row, std::size_t rows) const noexcept {
    const Usual fast = usual();
#pragma GCC unroll 4
    for (; row < rows; ++row) {
      if (!fast.settle(row)) break;
    }
    return row;
  }

  [[gnu::noinline]] void run_frame(std::size_t rows) {
    look_up(rows);
    if (!mask_.all(rows)) {
      const Usual fast = usual();
      return mask_.for_each(rows, [&](std::size_t row) {
        if (!fast.settle(row)) settle_any(row);
      });
    }
    for (std::size_t row = 0; (row = settle_run(row, rows)) < rows; ++row) settle_any(row);
  }

  [[gnu::noinline]] void settle_any(std::size_t row) try {
    const KeySlots::Key key{keys_.columns().data(), row, nullptr, cell_word(cells_[row], kind_)};
    Slot slot = keys_.find(key);
    if (slot == nullptr) slot = keys_.create(key);
    if (records_.watch().must_touch(slot)) records_.touch({key.word, slot});
    slots_[row] = to_cell(slot);
    if (!checks_.empty() && !checks_.front().admit(slot, int_of(times_[row]))) refuse_late(row);
  } catch (...) {
    throw RowFailure{row, std::current_exception()};
  }

  const Cell* cells_ = keys_.columns().front().cells;
  Kind kind_ = keys_.columns().front().kind;
  // How much of its slot a single row prefetches.
  std::size_t fetched_bytes_ = std::min(keys_.pool().slot_bytes(), 8 * kCacheLineBytes);
  bool has_long_text_ = false;
  InSlot<Time> last_time_;
  const VectorCode& moves_ = vector_code();
  Frame::Storage words_{};
};

template <KeyOrder kOrder>
std::unique_ptr<Kernel> make_in_order(Binding& binding) {
  if (binding.node().states[kMark] == kNone)
    return std::make_unique<FindLastingKeys<kOrder, false>>(binding);
  return std::make_unique<FindLastingKeys<kOrder, true>>(binding);
}

}  // namespace

std::unique_ptr<Kernel> make_lasting_keys(Binding& binding, const KeySettings& settings) {
  const auto& checks = settings.request.checks;
  if (checks.empty()) return make_in_order<KeyOrder::kUnchecked>(binding);
  return checks.front().order == KeyOrder::kLater ? make_in_order<KeyOrder::kLater>(binding)
                                                  : make_in_order<KeyOrder::kNotEarlier>(binding);
}

}  // namespace weir
