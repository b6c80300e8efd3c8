#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "load/replay/meter.hpp"

namespace weir::load {

/// What has been sent and awaits its answer. Answers come in order.
class InFlight {
 public:
  /// In place of a due time, for a line that is answered but ends no row.
  static constexpr Nanos kNoRow{-1};

  void add(Nanos due) { waiting_.push_back(due); }
  [[nodiscard]] std::size_t size() const noexcept { return waiting_.size(); }
  [[nodiscard]] bool empty() const noexcept { return waiting_.empty(); }

  /// The oldest `count` are done now.
  void answer(std::size_t count, Meter& meter) {
    if (count == 0) return;
    const Nanos now = meter.now();
    done_.clear();
    for (; count > 0 && !waiting_.empty(); --count) {
      if (waiting_.front() != kNoRow) done_.push_back(waiting_.front());
      waiting_.pop_front();
    }
    meter.done(done_, now);
    meter.note_surplus(count);
  }

 private:
  std::deque<Nanos> waiting_;
  std::vector<Nanos> done_;
};

}  // namespace weir::load
