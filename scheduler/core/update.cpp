// How the Scheduler takes on a configuration, at the start and while it runs.

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/core/scheduler.hpp"
#include "weir/error.hpp"

namespace weir::scheduling {

void Scheduler::update(const PipeConfig& config) {
  const std::shared_ptr<const NodeConfig>& node = node_of(config);
  if (node->capacity != node_->capacity) {
    throw Error(ErrorCode::kUsage, "Capacity cannot change without a restart");
  }
  if (node->out != node_->out) {
    throw Error(ErrorCode::kUsage, "OutLink cannot change without a restart");
  }
  for (const Ruleset* ruleset : by_rank_) {
    const std::uint64_t waiting = ruleset->cached.get() + ruleset->unread.get();
    const auto is_it = [&](const RulesetConfig& rule) {
      return rule.name == ruleset->config->name;
    };
    if (waiting + ruleset->in_flight.get() == 0 || std::ranges::any_of(node->rulesets, is_it)) {
      continue;
    }
    throw Error(ErrorCode::kUsage,
                fmt::format("ruleset '{}' cannot be removed: it has {} in flight and {} waiting",
                            ruleset->config->name, ruleset->in_flight.get(), waiting));
  }
  apply(node);
}

void Scheduler::apply(const std::shared_ptr<const NodeConfig>& node) {
  now_ = clock_.now();
  if (!needs_steady_clock_) {  // Then nobody kept these, and any new Timeout or MaxWait starts now.
    const auto stamp = [&](Envelope* envelope) { envelope->since = now_; };
    unread_.for_each(stamp);
    for (const Ruleset& ruleset : rulesets_) ruleset.for_each(stamp);
  }

  Rules& next = all_rules_.emplace_back(Rules{.node = node});
  for (const RulesetConfig& config : node->rulesets) {
    const std::size_t id = ids_.try_emplace(config.name, ids_.size()).first->second;
    if (id == rulesets_.size()) rulesets_.emplace_back();
    next.by_id.resize(rulesets_.size());
    next.by_id[id] = next.by_index.emplace_back(&rulesets_[id]);
    reconfigure(rulesets_[id], config);
  }
  for (std::size_t id = 0; id < rulesets_.size(); ++id) {
    if (next.by_id[id] == nullptr) rulesets_[id].config = nullptr;
  }
  node_ = node.get();
  nohit_ = next.by_index[NodeConfig::kNohit];

  by_rank_ = next.by_index;
  std::ranges::stable_sort(by_rank_, [](const Ruleset* a, const Ruleset* b) {
    return a->config->priority > b->config->priority;
  });
  backlogged_.assign((by_rank_.size() + 63) / 64, 0);
  throttle_.set_pace(node->pace, now_);
  needs_steady_clock_ = throttle_.active();
  has_max_wait_ = false;
  next_timeout_ = kNever;
  for (std::size_t rank = 0; rank < by_rank_.size(); ++rank) {
    Ruleset& ruleset = *by_rank_[rank];
    ruleset.rank = rank;
    if (ruleset.cached.get() > 0) backlogged_[rank / 64] |= std::uint64_t{1} << rank % 64;
    if (ruleset.config->timeout != kNever) next_timeout_ = now_;
    has_max_wait_ = has_max_wait_ || ruleset.config->max_wait != kNever;
    needs_steady_clock_ = needs_steady_clock_ || ruleset.bucket;
  }
  needs_steady_clock_ = needs_steady_clock_ || has_max_wait_ || next_timeout_ != kNever;
  read_input();

  // Release: publishes `next` and the rulesets that it adds.
  rules_.store(&next, std::memory_order_release);
}

void Scheduler::reconfigure(Ruleset& ruleset, const RulesetConfig& config) {
  const RulesetConfig* old = std::exchange(ruleset.config, &config);
  ruleset.allowance = {};

  if (config.rate == 0) {
    ruleset.bucket.reset();
  } else if (old == nullptr || old->rate != config.rate || old->burst != config.burst) {
    // Changing a limit that is being felt gives no fresh burst.
    const bool was_empty = old != nullptr && ruleset.bucket && !ruleset.bucket->try_take(now_);
    ruleset.bucket.emplace(config.rate, config.burst);
    if (was_empty) static_cast<void>(ruleset.bucket->try_take(now_, config.burst));
  }

  ruleset.present.clear();
  if (!config.drops_duplicates) return;
  const auto count = [&](const Envelope* envelope) {
    if (envelope->ruleset == &ruleset && envelope->keyed) ruleset.count_in(*envelope);
  };
  unread_.for_each(count);
  ruleset.for_each(count);
}

}  // namespace weir::scheduling
