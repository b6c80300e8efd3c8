#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/clock.hpp"
#include "scheduler/core/ruleset.hpp"
#include "scheduler/core/throttle.hpp"
#include "support/counter.hpp"

namespace weir::scheduling {

/// Decides which message goes next. It has no thread and never waits: the same calls at the same
/// readings of its clock give the same answers.
///
/// A message is unread, then cached, then in flight. It stays unread behind a nohit that waits for
/// a slot, or until its dispatch if the cache is off.
///
/// Thread safety: one thread at a time, except where a member says "any thread".
/// Memory: it owns an Envelope from admit() until withdraw(), a Timeout or settle().
class Scheduler {
 public:
  struct Options {
    PipeOptions pipe;
    std::uint64_t seed = 1;        ///< For random intervals.
    bool writes_stats_log = true;  ///< A simulation does not.
  };

  Scheduler(const PipeConfig& config, const Clock& clock, Options options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Any thread. Acquire: pairs with the store in apply().
  [[nodiscard]] const Rules& rules() const noexcept {
    return *rules_.load(std::memory_order_acquire);
  }
  /// Any thread. The address refers to the message or to `scratch`.
  [[nodiscard]] Address classify(const PipeMessage& message, std::string& scratch) const;
  /// Any thread. It has no ruleset if that has been removed.
  [[nodiscard]] Address address_of(const Route& route) const;
  /// Any thread.
  [[nodiscard]] std::vector<RulesetCounters> counters() const;
  /// Any thread: how many messages have given up their share of the Capacity.
  [[nodiscard]] std::uint64_t departed() const noexcept { return departed_.get(); }

  [[nodiscard]] const Clock& clock() const noexcept { return clock_; }
  [[nodiscard]] const PipeOptions& options() const noexcept { return options_.pipe; }
  [[nodiscard]] std::uint64_t arrived() const noexcept { return arrived_; }
  [[nodiscard]] std::uint64_t waiting() const noexcept { return waiting_; }
  [[nodiscard]] std::uint64_t in_flight() const noexcept { return slots_.taken(); }
  /// The caller keeps to the Capacity.
  [[nodiscard]] bool has_room() const noexcept { return cells_.taken() < node_->capacity; }

  /// An empty one, for admit(). `new` will do as well.
  [[nodiscard]] Envelope* make_envelope() {
    return spare_ == nullptr ? new Envelope : take_spare();
  }
  /// Takes an addressed message. Returns false if it was dropped as a duplicate.
  bool admit(Envelope* envelope);
  /// Classifies and admits. Returns its ruleset, or null if it was dropped.
  const Ruleset* admit(PipeMessage&& message);

  /// Does what the passing of time has made due: Timeouts and the ends of sessions.
  void advance();
  /// After advance(), the next message if one is eligible. It is then in flight.
  [[nodiscard]] Envelope* dispatch();
  /// Feedback. It frees the Envelope, also one that a Timeout has reclaimed.
  void settle(Envelope* envelope, bool succeeded);

  /// When advance() next has something to do, or kNever.
  [[nodiscard]] Nanos next_timer() const noexcept;
  /// After dispatch() has returned null: until when it will go on doing so, if nothing is admitted,
  /// settled or updated. It may be early, or kNever.
  [[nodiscard]] Nanos next_event();
  /// The same, but within a Heartbeat while messages wait, since the wall clock may be set.
  [[nodiscard]] Nanos next_wake();

  /// As Pipe::update().
  void update(const PipeConfig& config);
  /// Removes the messages that wait, and returns them oldest first.
  [[nodiscard]] std::vector<PipeMessage> withdraw();

  /// Both oldest first.
  [[nodiscard]] std::vector<Envelope*> flying() const;
  [[nodiscard]] std::vector<Envelope*> cached() const;

 private:
  /// Hands out small numbers, no two alike at a time.
  class Numbers {
   public:
    [[nodiscard]] std::uint32_t taken() const noexcept { return taken_; }
    std::uint32_t take() {
      if (taken_ == stack_.size()) grow();
      return stack_[taken_++];
    }
    void give_back(std::uint32_t number) noexcept { stack_[--taken_] = number; }

   private:
    [[gnu::noinline]] void grow() { stack_.push_back(taken_); }

    std::vector<std::uint32_t> stack_;  // Those from taken_ on are free.
    std::uint32_t taken_ = 0;
  };

  // In scheduler.cpp.
  void read_clock() noexcept;
  void touch(Ruleset& ruleset) const noexcept;
  void readdress(Envelope& envelope) const;
  void read_input() noexcept;
  void cache(Envelope* envelope) noexcept;
  [[nodiscard]] bool is_below_threshold(Ruleset& ruleset);
  [[nodiscard]] bool take_token(Ruleset& ruleset);
  template <class Wanted>
  Ruleset* find_backlogged(Wanted wanted);
  [[nodiscard]] Ruleset* longest_overdue();
  [[nodiscard]] Envelope* take_cached();
  [[nodiscard]] Envelope* take_unread();
  [[nodiscard]] Nanos opening_of(Ruleset& ruleset);
  void land(Envelope* envelope);
  void forget(const Envelope& envelope) noexcept;
  Envelope* take_spare() noexcept;
  void recycle(Envelope* envelope) noexcept;

  // In timers.cpp.
  void reclaim_timed_out();
  void end_sessions();
  [[nodiscard]] std::optional<std::int64_t> timestamp_of(const PipeMessage& message) const;
  void warn(const std::string& text) const;

  // In update.cpp.
  void apply(const std::shared_ptr<const NodeConfig>& node);
  void reconfigure(Ruleset& ruleset, const RulesetConfig& config);

  const Clock& clock_;
  const Options options_;
  const TimeZone zone_;
  std::deque<Rules> all_rules_;   // Another thread may still be reading an old one.
  std::deque<Ruleset> rulesets_;  // By id.
  std::map<std::string, std::size_t, std::less<>> ids_;
  alignas(64) std::atomic<const Rules*> rules_{nullptr};

  alignas(64) const NodeConfig* node_ = nullptr;
  Ruleset* nohit_ = nullptr;
  std::vector<Ruleset*> by_rank_;
  std::vector<std::uint64_t> backlogged_;  // A bit for each rank that has messages cached.
  bool needs_steady_clock_ = false;
  bool has_max_wait_ = false;

  EnvelopeQueue unread_;
  Numbers cells_;
  Numbers slots_;
  std::uint64_t arrived_ = 0;
  std::uint64_t waiting_ = 0;
  std::uint64_t cached_ = 0;
  Counter departed_;
  Envelope* spare_ = nullptr;  // A stack, through Envelope::next.
  std::size_t spares_ = 0;

  Nanos now_{0};
  std::int64_t rough_ms_ = 0;
  Nanos next_timeout_ = kNever;  // Perhaps earlier than any.
  Throttle throttle_;
};

}  // namespace weir::scheduling
