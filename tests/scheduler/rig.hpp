#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/scheduler.hpp"

namespace weir::test {

/// A configuration with a name, an outlink of `slots`, a Capacity of 100 and the given members. In
/// them ' stands for ".
PipeConfig pipe_node(std::string members, int slots = 100);

/// A message with the properties R and K.
PipeMessage pipe_message(std::string body, std::string rule = "", std::string key = "");

/// The start of a ruleset that takes the messages whose R is its name.
std::string ruleset_named(const std::string& name);

/// A Scheduler on a virtual clock. Messages go by their bodies.
class Rig {
 public:
  explicit Rig(const PipeConfig& config, std::int64_t start_ms = 0, std::string zone = "UTC");
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// Each word is a body. Its first letter is R, and its second K.
  void offer(std::string_view words);
  /// Dispatches all that is eligible, and returns the bodies between spaces.
  std::string take();
  void done(std::string_view body);
  /// Moves the clock from event to event, with feedback at once, until nothing waits. Returns
  /// "body@ms" for each.
  std::string play();

  [[nodiscard]] RulesetCounters counters(std::string_view name) const;

  VirtualClock clock;
  std::vector<std::string> warnings;
  scheduling::Scheduler scheduler;
  std::vector<scheduling::Envelope*> flying;
};

}  // namespace weir::test
