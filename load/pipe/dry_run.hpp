#pragma once

// What a pipe would do with some messages, without running any.

#include <functional>
#include <string>

#include "io/read/messages.hpp"
#include "io/write/line_writer.hpp"
#include "weir/pipe.hpp"

namespace weir::load {

struct DryRun {
  const PipeConfig& config;
  std::string time_zone;  ///< Empty for the process's.
  io::MessageReader& messages;
  io::LineWriter& output;  ///< It gets a line of JSON for each message, and is finished.
  io::Notes notes;
  io::StopToken stop;
};

/// Gives each message's ruleset, key and threshold.
void explain_messages(const DryRun& run);

/// Gives when each is dispatched, on a virtual clock. `summary` is given a table of the rulesets'
/// waits, also if the simulation then throws.
void simulate_messages(const DryRun& run, const std::function<void(const std::string&)>& summary);

}  // namespace weir::load
