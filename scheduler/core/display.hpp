#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/core/scheduler.hpp"

namespace weir::scheduling {

/// What the DisplayMask of a dispatched message's ruleset asks for, as one line.
std::string display_line(const std::string& node, const Envelope& envelope, const Clock& clock);

/// Gives that line to the Scheduler's on_display, if both are wanted. Any thread may call it.
inline void display(const Scheduler& scheduler, const Envelope& envelope) {
  if (envelope.dispatched_under->display.mask <= 0 || !scheduler.options().on_display) return;
  scheduler.options().on_display(
      display_line(scheduler.rules().node->name, envelope, scheduler.clock()));
}

/// A copy of what is in flight and cached, to be written out at leisure.
class PendingList {
 public:
  explicit PendingList(const Scheduler& scheduler);

  [[nodiscard]] std::string format(PendingFormat format) const;

 private:
  struct Row {
    std::uint32_t cell;
    const char* status;
    std::string rule;
    std::string out_link;
    std::int64_t time;
    std::string summary;
  };

  std::vector<Row> rows_;
};

}  // namespace weir::scheduling
