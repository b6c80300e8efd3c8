#pragma once

#include <type_traits>

#include "operators/statistics/statistics.hpp"
#include "operators/windows/row_kernel.hpp"

namespace weir {

/// A statistic's place in each slot of a sliding window, and its share of the stored form.
template <class S>
struct Accumulator : InSlot<S> {
  static constexpr bool kStored = requires { S::field(); };

  static StateId state(Lowering& lowering) {
    return std::is_empty_v<S> ? kNone : lowering.state<S>();
  }
  static Part part(const std::string& window, Field values) {
    Part part(window + ' ' + std::string(S::kName), {std::move(values)});
    if constexpr (kStored) part.fields.push_back(S::field());
    return part;
  }

  void release(Slot slot, Store& store) const noexcept {
    if constexpr (requires(S s) { s.release(store); }) (*this)(slot).release(store);
  }
  void save(Slot slot, RecordWriter& out) const {
    if constexpr (kStored) {
      out.flag(true);
      (*this)(slot).save(out);
    }
  }
  /// After each of the window's values has been added again.
  void load(Slot slot, RecordReader& in) const {
    if constexpr (kStored) {
      if (!in.flag()) refuse_snapshot("a statistic has no accumulators");
      (*this)(slot).load(in);
    }
  }
};

}  // namespace weir
