#pragma once

#include <algorithm>
#include <cstddef>

#include "operators/state/store.hpp"
#include "operators/stored/part.hpp"

namespace weir {

/// The KeyedPipelines among some parts, at any depth.
struct KeyedParts {
  static KeyedParts of(const Parts& parts) {
    KeyedParts found;
    found.add(parts, false);
    return found;
  }

  std::size_t count = 0;
  bool keys_end = false;  ///< Whether any key can expire, or go with a segment that it is in.

 private:
  void add(const Parts& parts, bool in_passing_slot) {
    for (const auto& part : parts) {
      if (part->ttl) {
        ++count;
        keys_end |= *part->ttl != 0 || in_passing_slot;
      }
      add(part->inner, in_passing_slot || !part->ttl);
    }
  }
};

/// Makes Limits::keys trip at one row, whatever the batches and workers.
///
/// Kernels count keys in no fixed order, and free those that have ended at leisure. That does not
/// show while the rows under way cannot reach the limit between them. So only that many are let
/// in, and when that is none, a row runs alone after every key that has ended is swept away.
class KeyAllowance {
 public:
  KeyAllowance(const Parts& parts, const StoreBudget& budget)
      : keyed_(KeyedParts::of(parts)), budget_(budget) {}

  /// Whether a row that runs alone needs a sweep first.
  [[nodiscard]] bool keys_end() const noexcept { return keyed_.keys_end; }

  /// How many rows may follow those that are under way. Count those first: the keys of all other
  /// rows are then known here.
  [[nodiscard]] std::size_t rows(std::size_t under_way = 0) const noexcept {
    const std::size_t keys = budget_.keys.load(std::memory_order_relaxed);
    const std::size_t limit = budget_.limits.keys;
    // At the limit for good, every new key fails, and the first of them counts.
    if (keyed_.count == 0 || (keys >= limit && !keyed_.keys_end)) return SIZE_MAX;
    const std::size_t spare = (limit - std::min(keys, limit)) / keyed_.count;
    return spare - std::min(spare, under_way);
  }

 private:
  KeyedParts keyed_;
  const StoreBudget& budget_;
};

}  // namespace weir
