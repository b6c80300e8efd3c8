#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "operators/base/kernel.hpp"
#include "operators/machine/arithmetic.hpp"
#include "operators/machine/message.hpp"

namespace weir {

/// The usual cycle: an operator joins a stream with its own last result, which comes back through
/// a chain of others. While just that result is waiting, a row goes round with no queue at all.
struct FeedbackLoop {
  struct Stage {
    Arithmetic* arithmetic;
    Arithmetic::Output result;
    const StreamAccess* exit;  ///< Null if its messages do not leave the machine.
  };

  /// Takes the row round without changing anything. Returns false if it needs the general step.
  [[nodiscard]] bool compute(Slot state, std::size_t row) noexcept {
    const MessageRing& ring = returned(state);
    if (ring.size != 1 || unmatched(state).size != 0) return false;
    const Cell* last = ring.cells + ring.head * kScalarCells;
    Cell fed[kScalarCells];
    feed->read_scalar(row, fed);
    if (time_of(fed) != time_of(last) || (one_clock && tag_of(fed) != tag_of(last))) return false;
    tag = to_cell(std::max({tag_of(fed), tag_of(last), std::int64_t{0}}));

    Cell time = fed[kTimeCell];
    Cell value = feed_port == 0 ? fed[kValueCell] : last[kValueCell];
    stages.front().arithmetic->set_input(1, feed_port == 0 ? last[kValueCell] : fed[kValueCell]);
    for (const Stage& stage : stages) {
      stage.arithmetic->set_input(0, value);
      if (!stage.arithmetic->compute(time) || *stage.result.mask == 0) return false;
      time = *stage.result.time;
      value = *stage.result.value;
    }
    return true;
  }

  /// After compute().
  void commit(Slot state, std::size_t out_row) const noexcept {
    for (const Stage& stage : stages) {
      if (stage.exit != nullptr)
        stage.exit->write_scalar(*stage.result.time, tag, *stage.result.value, out_row);
    }
    const MessageRing& ring = returned(state);
    Cell* last = ring.cells + ring.head * kScalarCells;
    last[kTimeCell] = *stages.back().result.time;
    last[kTagCell] = tag;
    last[kValueCell] = *stages.back().result.value;
  }

  std::vector<Stage> stages;  ///< The join first.
  const StreamAccess* feed = nullptr;
  std::size_t feed_port = 0;
  std::vector<const Mask*>
      other_events;  ///< Such as the seed. A row with any takes the general step.
  InSlot<MessageRing> unmatched;
  InSlot<MessageRing> returned;
  bool one_clock = false;
  std::size_t messages = 0;  ///< That one round counts for.
  Cell tag = 0;
};

}  // namespace weir
