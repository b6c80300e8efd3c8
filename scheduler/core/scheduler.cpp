// A message's way through: admission, the choice of the next one, and feedback.

#include "scheduler/core/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "support/hash.hpp"
#include "weir/error.hpp"

namespace weir::scheduling {
namespace {

constexpr std::size_t kMostSpareEnvelopes = 1024;

[[noreturn, gnu::noinline]] void refuse_route() {
  throw Error(ErrorCode::kUsage, "the route names no ruleset of this pipe");
}

void sort_by_arrival(std::vector<Envelope*>& envelopes) {
  std::ranges::sort(envelopes,
                    [](const Envelope* a, const Envelope* b) { return a->sequence < b->sequence; });
}

}  // namespace

Scheduler::Scheduler(const PipeConfig& config, const Clock& clock, Options options)
    : clock_(clock),
      options_(std::move(options)),
      zone_(options_.pipe.time_zone),
      throttle_(options_.seed) {
  apply(node_of(config));
}

Scheduler::~Scheduler() {
  std::vector<Envelope*> all;
  while (spare_ != nullptr) all.push_back(take_spare());
  const auto add = [&](Envelope* envelope) { all.push_back(envelope); };
  unread_.for_each(add);
  for (const Ruleset& ruleset : rulesets_) ruleset.for_each(add);
  for (const Envelope* envelope : all) delete envelope;
}

[[gnu::noinline]] Address Scheduler::classify(const PipeMessage& message,
                                              std::string& scratch) const {
  const Rules& current = rules();
  Subject subject(message, clock_);
  const std::size_t index = current.node->classify(subject);
  const std::optional<KeyRule>& rule = current.node->rulesets[index].key;
  const std::string* key = rule ? rule->make(subject, scratch) : nullptr;
  if (subject.was_cut_off()) warn(subject.describe_cut_off());
  if (key == nullptr) return {current.by_index[index]};
  return {current.by_index[index], true, *key, hash_bytes(*key)};
}

[[gnu::flatten]] Address Scheduler::address_of(const Route& route) const {
  const std::vector<Ruleset*>& by_id = rules().by_id;
  const auto id = static_cast<std::size_t>(route.ruleset);
  if (id >= by_id.size()) refuse_route();
  if (!route.key || id == NodeConfig::kNohit) return {by_id[id]};
  const std::string_view key(route.key->data(), route.key->size());  // Not one wide load.
  return {by_id[id], true, key, hash_bytes(key)};
}

// Reading the steady clock costs as much as all the rest, so it is left unread unless needed.
inline void Scheduler::read_clock() noexcept {
  rough_ms_ = clock_.rough_wall_ms();
  if (needs_steady_clock_) now_ = clock_.now();
}

inline void Scheduler::touch(Ruleset& ruleset) const noexcept {
  ruleset.last_change.store(rough_ms_, std::memory_order_relaxed);
}

const Ruleset* Scheduler::admit(PipeMessage&& message) {
  std::string scratch;
  const Address address = classify(message, scratch);
  Envelope* envelope = make_envelope();
  envelope->address_to(address);
  envelope->message = std::move(message);
  return admit(envelope) ? address.ruleset : nullptr;
}

/// For an offer that an update has overtaken.
[[gnu::noinline, gnu::cold]] void Scheduler::readdress(Envelope& envelope) const {
  std::string scratch;
  envelope.address_to(classify(envelope.message, scratch));
}

bool Scheduler::admit(Envelope* envelope) {
  if (envelope->ruleset->config == nullptr) readdress(*envelope);
  Ruleset& ruleset = *envelope->ruleset;
  read_clock();
  touch(ruleset);
  envelope->sequence = arrived_++;
  if (ruleset.config->drops_duplicates && envelope->keyed && !ruleset.count_in_first(*envelope)) {
    ruleset.dropped += 1;
    departed_ += 1;
    recycle(envelope);
    return false;
  }
  envelope->state = Envelope::State::kWaiting;
  envelope->since = now_;
  envelope->cell = cells_.take();
  ++waiting_;
  if (node_->cache_enabled && unread_.empty() && &ruleset != nohit_) {
    cache(envelope);
  } else {
    unread_.push(envelope);
    ruleset.unread += 1;
  }
  return true;
}

inline void Scheduler::cache(Envelope* envelope) noexcept {
  Ruleset& ruleset = *envelope->ruleset;
  ruleset.backlog.push(envelope);
  ruleset.cached += 1;
  ++cached_;
  backlogged_[ruleset.rank / 64] |= std::uint64_t{1} << ruleset.rank % 64;
}

void Scheduler::read_input() noexcept {
  while (node_->cache_enabled && !unread_.empty() && unread_.front()->ruleset != nohit_) {
    unread_.front()->ruleset->unread -= 1;
    cache(unread_.pop());
  }
}

inline bool Scheduler::is_below_threshold(Ruleset& ruleset) {
  Allowance& allowance = ruleset.allowance;
  if (rough_ms_ < allowance.from_ms || rough_ms_ + Clock::kRoughnessMs >= allowance.until_ms)
      [[unlikely]] {
    const std::int64_t ms = clock_.wall_ms();
    if (ms < allowance.from_ms || ms >= allowance.until_ms) {
      allowance = ruleset.config->allowance(zone_, ms);
    }
  }
  return std::cmp_less(ruleset.in_flight.get(), allowance.threshold);
}

inline bool Scheduler::take_token(Ruleset& ruleset) {
  return !ruleset.bucket || ruleset.bucket->try_take(now_);
}

/// The first by priority of the rulesets that have messages cached and are `wanted`.
template <class Wanted>
Ruleset* Scheduler::find_backlogged(Wanted wanted) {
  for (std::size_t word = 0; word < backlogged_.size(); ++word) {
    for (std::uint64_t bits = backlogged_[word]; bits != 0; bits &= bits - 1) {
      Ruleset* ruleset = by_rank_[word * 64 + std::countr_zero(bits)];
      if (wanted(*ruleset)) return ruleset;
    }
  }
  return nullptr;
}

[[gnu::noinline]] Ruleset* Scheduler::longest_overdue() {
  const Envelope* oldest = nullptr;
  find_backlogged([&](Ruleset& ruleset) {
    if (ruleset.config->max_wait == kNever || !is_below_threshold(ruleset)) return false;
    const Envelope* front = ruleset.backlog.front();
    if (front == nullptr || now_ - front->since < ruleset.config->max_wait) return false;
    if (ruleset.bucket && ruleset.bucket->wait_time(now_) > Nanos::zero()) return false;
    if (oldest == nullptr || front->sequence < oldest->sequence) oldest = front;
    return false;
  });
  return oldest != nullptr ? oldest->ruleset : nullptr;
}

inline Envelope* Scheduler::take_cached() {
  Envelope* envelope = nullptr;
  const auto can_go = [&](Ruleset& ruleset) {
    return is_below_threshold(ruleset) && (envelope = ruleset.backlog.front()) != nullptr &&
           take_token(ruleset);
  };
  Ruleset* ruleset = has_max_wait_ ? longest_overdue() : nullptr;
  if (ruleset == nullptr || !can_go(*ruleset)) ruleset = find_backlogged(can_go);
  if (ruleset == nullptr) return nullptr;

  ruleset->backlog.pop();
  ruleset->cached -= 1;
  --cached_;
  if (ruleset->cached.get() == 0) {
    backlogged_[ruleset->rank / 64] &= ~(std::uint64_t{1} << ruleset->rank % 64);
  }
  return envelope;
}

[[gnu::noinline]] Envelope* Scheduler::take_unread() {
  Envelope* envelope = unread_.front();
  Ruleset& ruleset = *envelope->ruleset;
  if (!is_below_threshold(ruleset) || ruleset.backlog.is_claimed(*envelope)) return nullptr;
  if (throttle_.needs_timestamp()) throttle_.expect(timestamp_of(envelope->message));
  if (throttle_.active() ? !throttle_.try_pass(now_) : !take_token(ruleset)) return nullptr;

  unread_.pop();
  ruleset.unread -= 1;
  ruleset.backlog.claim(*envelope);
  read_input();
  return envelope;
}

void Scheduler::advance() {
  read_clock();
  if (now_ >= next_timeout_) reclaim_timed_out();
  if (now_ >= throttle_.session_end()) end_sessions();
}

[[gnu::flatten]] Envelope* Scheduler::dispatch() {
  advance();
  if (waiting_ == 0 || in_flight() >= node_->out.slots) return nullptr;
  // What was cached before the cache was turned off is older than what is unread.
  const bool reads = node_->cache_enabled ? !unread_.empty() : cached_ == 0;
  Envelope* envelope = reads ? take_unread() : take_cached();
  if (envelope == nullptr) return nullptr;

  Ruleset& ruleset = *envelope->ruleset;
  --waiting_;
  envelope->state = Envelope::State::kInFlight;
  envelope->since = now_;
  envelope->slot = slots_.take();
  envelope->dispatched_under = ruleset.config;
  envelope->dispatched_ms = rough_ms_;
  ruleset.flying.link(envelope);
  ruleset.in_flight += 1;
  touch(ruleset);
  if (ruleset.config->timeout != kNever && options().reclaim_on_timeout) {
    next_timeout_ = std::min(next_timeout_, later(now_, ruleset.config->timeout));
  }
  return envelope;
}

[[gnu::flatten]] void Scheduler::settle(Envelope* envelope, bool succeeded) {
  const bool overdue = std::exchange(envelope->overdue, false);
  if (envelope->state == Envelope::State::kInFlight) {
    rough_ms_ = clock_.rough_wall_ms();
    if (!succeeded) (overdue ? envelope->ruleset->timed_out : envelope->ruleset->failed) += 1;
    land(envelope);
  }
  recycle(envelope);
}

void Scheduler::land(Envelope* envelope) {
  Ruleset& ruleset = *envelope->ruleset;
  ruleset.flying.unlink(envelope);
  ruleset.backlog.release(*envelope);
  ruleset.in_flight -= 1;
  ruleset.completed += 1;
  slots_.give_back(envelope->slot);
  forget(*envelope);
}

/// Gives up what a message has held since it was admitted.
inline void Scheduler::forget(const Envelope& envelope) noexcept {
  Ruleset& ruleset = *envelope.ruleset;
  if (ruleset.config->drops_duplicates && envelope.keyed) ruleset.count_out(envelope);
  cells_.give_back(envelope.cell);
  departed_ += 1;
  touch(ruleset);
}

Envelope* Scheduler::take_spare() noexcept {
  --spares_;
  return std::exchange(spare_, spare_->next);
}

void Scheduler::recycle(Envelope* envelope) noexcept {
  if (spares_ == kMostSpareEnvelopes) [[unlikely]] {
    delete envelope;
    return;
  }
  // Assigning would keep the body's memory.
  std::destroy_at(&envelope->message);
  std::construct_at(&envelope->message);
  envelope->next = std::exchange(spare_, envelope);
  ++spares_;
}

/// When time alone may let a ruleset that has a message waiting dispatch it.
Nanos Scheduler::opening_of(Ruleset& ruleset) {
  if (is_below_threshold(ruleset)) {
    return ruleset.bucket ? later(now_, ruleset.bucket->wait_time(now_)) : now_;
  }
  if (ruleset.config->active_time.empty()) return kNever;
  const std::int64_t ms = std::max<std::int64_t>(ruleset.allowance.until_ms - clock_.wall_ms(), 0);
  return later(now_, std::chrono::milliseconds(ms));
}

Nanos Scheduler::next_event() {
  now_ = clock_.now();
  rough_ms_ = clock_.rough_wall_ms();
  Nanos next = next_timer();
  if (in_flight() >= node_->out.slots) return next;
  find_backlogged([&](Ruleset& ruleset) {
    if (ruleset.backlog.front() != nullptr) next = std::min(next, opening_of(ruleset));
    return false;
  });
  if (cached_ > 0 || unread_.empty()) return next;
  Ruleset& ruleset = *unread_.front()->ruleset;
  if (ruleset.backlog.is_claimed(*unread_.front())) return next;
  return std::min(next, throttle_.active() ? throttle_.due() : opening_of(ruleset));
}

std::vector<PipeMessage> Scheduler::withdraw() {
  std::vector<Envelope*> envelopes = cached();
  std::exchange(unread_, {}).for_each([&](Envelope* envelope) { envelopes.push_back(envelope); });
  for (Ruleset& ruleset : rulesets_) {
    ruleset.backlog.clear();
    ruleset.cached -= ruleset.cached.get();
    ruleset.unread -= ruleset.unread.get();
  }
  std::ranges::fill(backlogged_, 0);
  waiting_ = cached_ = 0;

  std::vector<PipeMessage> messages;
  messages.reserve(envelopes.size());
  for (Envelope* envelope : envelopes) {
    forget(*envelope);
    messages.push_back(std::move(envelope->message));
    recycle(envelope);
  }
  return messages;
}

std::vector<Envelope*> Scheduler::flying() const {
  std::vector<Envelope*> envelopes;
  for (const Ruleset& ruleset : rulesets_) {
    ruleset.flying.for_each([&](Envelope* envelope) { envelopes.push_back(envelope); });
  }
  sort_by_arrival(envelopes);
  return envelopes;
}

std::vector<Envelope*> Scheduler::cached() const {
  std::vector<Envelope*> envelopes;
  for (const Ruleset& ruleset : rulesets_) {
    ruleset.backlog.for_each([&](Envelope* envelope) { envelopes.push_back(envelope); });
  }
  sort_by_arrival(envelopes);
  return envelopes;
}

std::vector<RulesetCounters> Scheduler::counters() const {
  const Rules& current = rules();
  std::vector<RulesetCounters> all;
  for (const Ruleset* ruleset : current.by_index) {
    const std::uint64_t cached = ruleset->cached.get();
    all.push_back({.name = current.node->rulesets[all.size()].name,
                   .in_flight = ruleset->in_flight.get(),
                   .waiting = cached + ruleset->unread.get(),
                   .pending = all.empty() ? throttle_.passed_last_session() : cached,
                   .completed = ruleset->completed.get(),
                   .failed = ruleset->failed.get(),
                   .timed_out = ruleset->timed_out.get(),
                   .dropped = ruleset->dropped.get(),
                   .last_change = ruleset->last_change.load(std::memory_order_relaxed)});
  }
  return all;
}

}  // namespace weir::scheduling
