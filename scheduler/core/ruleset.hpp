#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "scheduler/config/node.hpp"
#include "scheduler/core/backlog.hpp"
#include "support/counter.hpp"
#include "weir/token_bucket.hpp"

namespace weir::scheduling {

/// The state of the ruleset of one name. It outlives updates, even one that removes it. Other
/// threads may read the counters, and nothing else.
struct Ruleset {
  /// Visits the cached messages and those in flight.
  template <class Visit>
  void for_each(Visit&& visit) const {
    flying.for_each(visit);
    backlog.for_each(visit);
  }

  void count_in(const Envelope& envelope) { ++present[std::string(envelope.key.view())]; }
  /// The same, unless its key is present.
  [[gnu::noinline]] bool count_in_first(const Envelope& envelope) {
    return present.try_emplace(std::string(envelope.key.view()), 1).second;
  }
  [[gnu::noinline]] void count_out(const Envelope& envelope) {
    const auto found = present.find(std::string(envelope.key.view()));
    if (--found->second == 0) present.erase(found);
  }

  const RulesetConfig* config = nullptr;  ///< Null while it is removed.
  std::size_t rank = 0;                   ///< By priority, from the highest.
  Allowance allowance;
  Backlog backlog;
  EnvelopeQueue flying;  ///< In order of dispatch.
  std::optional<TokenBucket> bucket;
  /// Only if it drops duplicates: how many messages of each key wait or are in flight.
  std::unordered_map<std::string, std::uint64_t> present;

  Counter in_flight, cached, unread, completed, failed, timed_out, dropped;
  /// Relaxed: it publishes nothing.
  std::atomic<std::int64_t> last_change{0};
};

/// A configuration and the rulesets that serve it. It never changes, so any thread may read it.
struct Rules {
  std::shared_ptr<const NodeConfig> node;
  std::vector<Ruleset*> by_index;  ///< As in `node`.
  std::vector<Ruleset*> by_id;     ///< Null for one that is removed.
};

}  // namespace weir::scheduling
