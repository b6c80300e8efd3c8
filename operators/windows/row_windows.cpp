#include "operators/state/key_word.hpp"
#include "operators/state/word_table.hpp"
#include "operators/windows/moment_lanes.hpp"
#include "operators/windows/windows.hpp"

namespace weir {
namespace {

// The places of the moments node's states after the ring's, and of its results.
constexpr std::size_t kSumState = 2;
constexpr std::size_t kSpreadState = 3;
enum MomentsResult : std::uint8_t { kReady, kSums, kMeans, kDeviations };

/// The result of the moments node that is the statistic; kReady if none is.
template <class S>
constexpr MomentsResult kMomentOf = std::is_same_v<S, statistics::Sum>         ? kSums
                                    : std::is_same_v<S, statistics::Mean>      ? kMeans
                                    : std::is_same_v<S, statistics::Deviation> ? kDeviations
                                                                               : kReady;

Field stored_values() { return list_of("values", {{"value"}}); }

/// Steps a fresh slot through the stored values.
template <class Op>
void load_by_replay(const Op& op, Slot slot, RecordReader& in) {
  double unused = 0;
  op.ring.replay(in, [&](double x) { op.step(slot, x, unused); });
}

/// The last so many values, for any statistic.
template <class S>
struct RowWindow {
  static constexpr bool kWarmsUp = true;

  bool step(Slot slot, double x, double& y) const {
    if (ring.full(slot)) [[likely]] {
      statistic(slot).remove(ring.replace(slot, x), ring.store());
    } else {
      ring.append(slot, x);
    }
    statistic(slot).add(x, ring.store());
    y = 0;
    if (!ring.full(slot)) return false;
    const std::span<const Cell> cells(ring.cells(slot), ring.size());
    const std::size_t oldest = ring.cursor(slot).next;
    y = statistic(slot).result(
        {static_cast<double>(ring.size()), x, {{cells.subspan(oldest), cells.first(oldest)}}});
    return true;
  }

  void prefetch(Slot slot) const noexcept { ring.prefetch(slot); }
  void release(Slot slot) const noexcept {
    ring.release(slot);
    statistic.release(slot, ring.store());
  }
  void save(Slot slot, RecordWriter& out) const {
    ring.save(slot, out);
    statistic.save(slot, out);
  }
  void load(Slot slot, RecordReader& in) const {
    load_by_replay(*this, slot, in);
    statistic.load(slot, in);
  }

  Binding& binding;
  Ring ring{binding};
  Accumulator<S> statistic{binding.state<S>(2)};
};

/// The sum, the mean and the deviation of one window, which share its ring and step several keys at
/// once.
template <bool kWithSum, bool kWithSpread>
class Moments final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  [[gnu::flatten]] void run(std::size_t rows) override {
    if (rows != 1 || mask_.words[0] == 0 || !window_.try_first_row()) return run_frame(rows);
    ready_.words[0] = 1;
  }

  void release(Slot slot) noexcept override {
    window_.ring.release(slot);
    if (kWithSum) window_.sum(slot).release(window_.ring.store());
  }

  void save(std::size_t /*part*/, Slot slot, RecordWriter& out) const override {
    window_.ring.save(slot, out);
    const bool has_spread = kWithSpread && window_.ring.full(slot);
    out.flag(has_spread);
    if (!has_spread) return;
    // A restart adds the values up in the ring's order.
    out.integer(window_.ring.cursor(slot).next);
    window_.spread(slot).save(out);
  }

  void load(std::size_t /*part*/, Slot slot, RecordReader& in) override {
    const Ring& ring = window_.ring;
    ring.replay(in, [&](double x) {
      ring.append(slot, x);
      if (kWithSum) window_.sum(slot).replace(x, 0, ring.store());
    });
    if (!in.flag()) {
      if (kWithSpread && ring.full(slot))
        window_.spread(slot).restart(window_.size, window_.values(slot));
      return;
    }
    const auto oldest = static_cast<std::uint64_t>(in.integer());
    if (!ring.full(slot) || oldest >= ring.size())
      refuse_snapshot("a window starts outside itself");
    ring.turn_to(slot, static_cast<std::uint32_t>(oldest));
    SlidingSpread spread;
    spread.load(in);
    if (kWithSpread) window_.spread(slot) = spread;
  }

 private:
  [[gnu::noinline, gnu::flatten]] void run_frame(std::size_t rows) {
    if (window_.ring.store().outgrew_cache()) {
      for_rows(mask_, rows, [ring = window_.ring, slots = window_.slots](std::size_t row) {
        ring.prefetch(slot_of(slots[row]));
      });
    }
    ready_.assign(mask_, rows);
    std::size_t row = 0;
    try {
      // Where lanes keep failing, as with few keys, they are tried ever less often.
      for (std::size_t alone = kMomentLanes; row < rows;) {
        const std::size_t from = row;
        if (lanes_ != nullptr) row = lanes_(window_, mask_, row, rows);
        alone = row - from >= 4 * kMomentLanes ? kMomentLanes : 2 * alone;
        for (const std::size_t end = std::min(row + alone, rows); row < end; ++row) {
          if (mask_.test(row) && !window_.step(row)) ready_.reset(row);
        }
      }
    } catch (...) {
      throw RowFailure{row, std::current_exception()};
    }
  }

  struct Window : MomentColumns {
    [[gnu::always_inline]] bool step(std::size_t row) const {
      Slot slot = slot_of(slots[row]);
      const double x = in[row];
      if (!ring.full(slot)) [[unlikely]] {
        return warm_up(row, slot, x);
      }
      const double old = ring.replace(slot, x);
      if constexpr (kWithSum) total(row, slot, x, old, count);
      if constexpr (kWithSpread) {
        deviations[row] = spread(slot).replace(x, old, size, [&] { return values(slot); });
      }
      return true;
    }

    /// The usual step, or none. As it calls nothing, it has no registers to save.
    [[nodiscard]] bool try_first_row() const noexcept {
      Slot slot = slot_of(*slots);
      if (!ring.full(slot)) return false;
      const double x = *in;
      Cell& oldest = *ring.oldest(slot);
      SlidingSum new_sum;
      SlidingSum::Totals totals{};
      if constexpr (kWithSum) {
        new_sum = sum(slot);
        if (!new_sum.try_replace(x, oldest) || !new_sum.try_totals(count, x, totals)) return false;
      }
      if constexpr (kWithSpread) {
        SlidingSpread new_spread = spread(slot);
        if (!new_spread.try_replace(x, oldest, size, *deviations)) return false;
        spread(slot) = new_spread;
      }
      if constexpr (kWithSum) {
        sum(slot) = new_sum;
        *sums = totals.sum;
        *means = totals.mean;
      }
      oldest = x;
      ring.turn(slot);
      return true;
    }

    [[gnu::noinline]] bool warm_up(std::size_t row, Slot slot, double x) const {
      ring.append(slot, x);
      if constexpr (kWithSum) total(row, slot, x, 0, ring.cursor(slot).count);
      const bool full = ring.full(slot);
      if constexpr (kWithSpread)
        deviations[row] = full ? spread(slot).restart(size, values(slot)) : 0;
      return full;
    }

    [[gnu::always_inline]] void total(std::size_t row, Slot slot, double x, double old,
                                      double values_held) const {
      sum(slot).replace(x, old, ring.store());
      const SlidingSum::Totals totals = sum(slot).totals(values_held, x);
      sums[row] = totals.sum;
      means[row] = totals.mean;
    }

    [[nodiscard]] WindowValues values(Slot slot) const noexcept {
      return {{{ring.cells(slot), ring.size()}}};
    }
  };

  double size_ = static_cast<double>(binding_.parameter<std::size_t>("rows"));
  Window window_{{Ring(binding_), binding_.state<SlidingSum>(kSumState),
                  binding_.state<SlidingSpread>(kSpreadState), size_, SlidingSpread::Size(size_),
                  binding_.in(1), binding_.in(2), binding_.out(kSums), binding_.out(kMeans),
                  binding_.out(kDeviations)}};
  const Mask& mask_ = *binding_.in_mask(0);
  Mask& ready_ = *binding_.out_mask(kReady);
  MomentLanes lanes_ = best_moment_lanes(kWithSum, kWithSpread);
};

std::unique_ptr<Kernel> bind_moments(Binding& binding) {
  const std::vector<StateId>& states = binding.node().states;
  if (states[kSpreadState] == kNone) return std::make_unique<Moments<true, false>>(binding);
  if (states[kSumState] == kNone) return std::make_unique<Moments<false, true>>(binding);
  return std::make_unique<Moments<true, true>>(binding);
}

Computed moments(Lowering& lowering, MomentsResult result, ValueId mask, ValueId x,
                 std::size_t size) {
  Field accumulators = statistics::Spreading::field();
  accumulators.fields.insert(accumulators.fields.begin(), {"oldest at", FieldType::kInteger});
  using enum ValueClass;
  Node& node =
      lowering.find_or_add(lowering.stateful({"moments", {{"rows", size}}, bind_moments},
                                             Part("window", {stored_values(), accumulators}), mask,
                                             {x}, Ring::states(lowering, size)),
                           {kMask, kNumber, kNumber, kNumber});
  node.states.resize(kSpreadState + 1, kNone);

  // The node may be an earlier operator's, which asked for less.
  const bool spread = result == kDeviations;
  StateId& state = node.states[spread ? kSpreadState : kSumState];
  if (state == kNone)
    state = spread ? lowering.state<SlidingSpread>() : lowering.state<SlidingSum>();

  lowering.declare_within(node.writes[kReady], mask);
  return {node.writes[result], node.writes[kReady]};
}

/// Van Herk's method. Each time round the ring, its values are replaced by the extreme of each and
/// all newer ones; the window's extreme is then one of those, or that of the values since.
template <class S>
struct PickingWindow {
  static constexpr bool kWarmsUp = true;

  bool step(Slot slot, double x, double& y) const {
    if (ring.full(slot)) [[likely]] {
      ring.replace(slot, x);
    } else {
      ring.append(slot, x);
      y = 0;
      if (!ring.full(slot)) return false;
    }
    Cell* cells = ring.cells(slot);
    const std::uint32_t oldest = ring.cursor(slot).next;
    if (oldest != 0) [[likely]] {
      recent(slot) = S::pick(recent(slot), x);
      y = S::pick(cells[oldest], recent(slot));
      return true;
    }
    double best = x;
    for (std::size_t i = ring.size() - 1; i-- > 0;) cells[i] = best = S::pick(cells[i], best);
    recent(slot) = kNaN;
    y = best;
    return true;
  }

  void prefetch(Slot slot) const noexcept { ring.prefetch(slot); }
  void release(Slot slot) const noexcept { ring.release(slot); }
  /// A value that has been replaced could never again have been the extreme.
  void save(Slot slot, RecordWriter& out) const { ring.save(slot, out); }
  void load(Slot slot, RecordReader& in) const { load_by_replay(*this, slot, in); }

  Binding& binding;
  Ring ring{binding};
  InSlot<double> recent = binding.state<double>(2);
};

/// Scans a short window. A long one has a table of counts.
struct EqualCount {
  static constexpr bool kWarmsUp = false;
  static constexpr std::size_t kLongestScan = 64;

  bool step(Slot slot, double x, double& y) const {
    const std::uint64_t word = number_word(x);
    const bool scans = ring.size() <= kLongestScan;
    if (!ring.full(slot)) {
      ring.append(slot, to_cell(word));
      if (!scans && 2 * std::size_t{ring.cursor(slot).count} > table(slot).buckets)
        table(slot).grow(ring.store());
    } else if (const Cell old = ring.replace(slot, to_cell(word)); !scans) {
      WordTable::Entry& leaving = table(slot).at(bits_of(old));
      if (--leaving.value == 0) table(slot).close_gap(leaving);
    }
    if (scans) {
      const Cell* cells = ring.cells(slot);
      const auto is_equal = [word](Cell cell) { return bits_of(cell) == word; };
      y = static_cast<double>(std::count_if(cells, cells + ring.cursor(slot).count, is_equal));
    } else {
      WordTable::Entry& entry = table(slot).at(word);
      entry.word = word;
      y = static_cast<double>(++entry.value);
    }
    return true;
  }

  void prefetch(Slot slot) const noexcept { ring.prefetch(slot); }

  void release(Slot slot) const noexcept {
    ring.release(slot);
    if (ring.size() > kLongestScan) table(slot).release(ring.store());
  }

  void save(Slot slot, RecordWriter& out) const { ring.save(slot, out); }
  void load(Slot slot, RecordReader& in) const { load_by_replay(*this, slot, in); }

  Binding& binding;
  Ring ring{binding};
  InSlot<WordTable> table = binding.state<WordTable>(2);
};

}  // namespace

Computed row_window(Lowering& lowering, ValueId mask, ValueId x, const Statistic& statistic,
                    std::size_t size) {
  const auto add = [&]<class S>(const S&) -> Computed {
    if constexpr (std::is_same_v<S, statistics::Count>) {
      const ValueId count = cumulative_window(lowering, mask, x, statistic).value;
      const ValueId full = lowering.constant(static_cast<double>(size));
      return {full, lowering.where(mask, lowering.math(Math::kGreaterEqual, count, full))};
    } else if constexpr (kMomentOf<S> != kReady) {
      return moments(lowering, kMomentOf<S>, mask, x, size);
    } else {
      std::vector<StateId> states = Ring::states(lowering, size);
      states.push_back(statistics::Picks<S> ? lowering.state(kNaN)
                                            : Accumulator<S>::state(lowering));
      using Op = std::conditional_t<statistics::Picks<S>, PickingWindow<S>, RowWindow<S>>;
      const Part part = Accumulator<S>::part("window", stored_values());
      return add_row_kernel<Op>(lowering, mask, {x}, {part.kind, {{"rows", size}}, part, states});
    }
  };
  return std::visit(add, statistic);
}

Computed equal_count(Lowering& lowering, ValueId mask, ValueId x, std::size_t size) {
  std::vector<StateId> states = Ring::states(lowering, size);
  states.push_back(size > EqualCount::kLongestScan ? lowering.state<WordTable>() : kNone);
  const Part part("window of equals", {stored_values()});
  return add_row_kernel<EqualCount>(lowering, mask, {x},
                                    {part.kind, {{"rows", size}}, part, states});
}

}  // namespace weir
