#pragma once

// A PipeNode configuration once it is loaded. It never changes, so any thread may read it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/clock.hpp"
#include "scheduler/config/active_time.hpp"
#include "scheduler/config/key_rule.hpp"
#include "scheduler/config/selector.hpp"
#include "weir/pipe.hpp"

namespace weir::scheduling {

struct Display {
  std::int64_t mask = 0;
  std::vector<Property> properties;  ///< The keys of StringProperty.
};

struct RulesetConfig {
  [[nodiscard]] Allowance allowance(const TimeZone& zone, std::int64_t ms) const {
    return allowance_at(active_time, threshold, zone, ms);
  }

  std::string name;
  std::int64_t priority = 0;
  std::int64_t threshold = 1;
  std::vector<ActiveEntry> active_time;
  Selector selector;
  std::optional<KeyRule> key;
  Display display;

  double rate = 0;  ///< Zero for no limit.
  std::uint64_t burst = 1;
  Nanos timeout = kNever;
  Nanos max_wait = kNever;
  bool drops_duplicates = false;
};

struct OutLink {
  bool operator==(const OutLink&) const = default;

  std::string name;
  std::uint64_t first_slot = 0;
  std::uint64_t slots = 1;
};

/// What Throughput and Heartbeat ask for.
struct Pace {
  enum class Mode : std::uint8_t { kNone, kSessions, kRandomIntervals, kOriginalIntervals };

  bool operator==(const Pace&) const = default;

  Mode mode = Mode::kNone;
  std::uint64_t per_session = 0;  ///< Zero for no limit.
  Nanos heartbeat{0};
};

struct NodeConfig {
  static constexpr std::size_t kNohit = 0;

  /// Returns the index of the ruleset that takes the message.
  [[nodiscard]] std::size_t classify(Subject& subject) const {
    for (std::size_t index = 1; index < rulesets.size(); ++index) {
      if (rulesets[index].selector.selects(subject)) return index;
    }
    return kNohit;
  }

  /// The names that its rules look up, with "body" if they search that.
  [[nodiscard]] std::set<std::string> properties_read() const;

  std::string name;
  std::uint64_t capacity = 1;
  OutLink out;
  bool cache_enabled = true;
  /// nohit, which has the node's Display, and then the others in the file's order.
  std::vector<RulesetConfig> rulesets;

  Pace pace;
  std::string stats_log;
  std::optional<KeyRule> timestamp;
  std::optional<DatePattern> time_pattern;

  std::vector<std::string> warnings;
};

}  // namespace weir::scheduling

namespace weir {

const std::shared_ptr<const scheduling::NodeConfig>& node_of(const PipeConfig& config) noexcept;

}  // namespace weir
