#pragma once

#include <any>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/limits.hpp"

namespace weir {

namespace scheduling {
struct Envelope;
struct NodeConfig;
class SharedScheduler;
}  // namespace scheduling

/// What passes through a Pipe. The rules read all of it but the payload.
struct PipeMessage {
  std::int64_t time = 0;  ///< Milliseconds since 1970.
  /// Names and values. Of equal names, the first counts.
  std::vector<std::pair<std::string, std::string>> properties{};
  std::string body{};
  std::any payload{};  ///< The user's own.
};

/// A validated configuration in the JSON format of QBroker's PipeNode; see docs/pipe.md.
/// Immutable: copies are cheap, and any number of threads and Pipes may share one.
class PipeConfig {
 public:
  /// Both throw an Error (kProgram) that names the member at fault and the cause.
  [[nodiscard]] static PipeConfig load(const std::string& path, const Limits& limits = {});
  [[nodiscard]] static PipeConfig parse(std::string_view json, const Limits& limits = {});

  [[nodiscard]] const std::string& name() const noexcept;
  /// Misspelt members, skipped rulesets, and settings that cannot have their effect.
  [[nodiscard]] std::span<const std::string> warnings() const noexcept;

  [[nodiscard]] std::size_t capacity() const noexcept;
  /// The names of the properties that its rules read.
  [[nodiscard]] std::set<std::string> properties_read() const;
  /// Whether it holds back messages that no ruleset takes.
  [[nodiscard]] bool paces_nohit() const noexcept;
  /// Whether it goes by PipeMessage::time to send them at their original intervals.
  [[nodiscard]] bool paces_by_time() const noexcept;

 private:
  friend const std::shared_ptr<const scheduling::NodeConfig>& node_of(
      const PipeConfig& config) noexcept;
  explicit PipeConfig(std::shared_ptr<const scheduling::NodeConfig> node) noexcept;

  std::shared_ptr<const scheduling::NodeConfig> node_;
};

/// The callbacks are called on whichever thread is using the Pipe, perhaps on several at once. They
/// must not throw, or call the Pipe.
struct PipeOptions {
  /// For ActiveTime: a name such as "Europe/Paris". If empty, the process's zone.
  std::string time_zone{};
  /// Whether a Timeout frees the slot by itself. Turn it off to enforce Ticket::timeout() yourself,
  /// when the work must be stopped before more is started; then call Ticket::time_out().
  bool reclaim_on_timeout = true;
  /// Told of a pattern that was cut off, a Timeout, an unreadable timestamp or a failed StatsLog.
  std::function<void(std::string_view)> on_warning{};
  /// Takes the lines that DisplayMask asks for.
  std::function<void(std::string_view)> on_display{};
};

/// Names a ruleset of one Pipe, also after updates. `RulesetId{}` is nohit.
enum class RulesetId : std::uint32_t {};

/// Where a message belongs, for a caller who knows without the patterns and the KeyTemplate.
struct Route {
  RulesetId ruleset{};
  std::optional<std::string_view> key{};  ///< Without one, it is no message's duplicate.
};

struct RulesetCounters {
  std::string name;
  std::uint64_t in_flight = 0;  ///< RULE_SIZE
  std::uint64_t waiting = 0;    ///< Accepted and not yet dispatched: cached, or still unread.
  /// RULE_PEND: those cached or, for nohit under a Throughput, those passed in the last session.
  std::uint64_t pending = 0;
  std::uint64_t completed = 0;   ///< RULE_COUNT: slots given back, the next two included.
  std::uint64_t failed = 0;      ///< By Ticket::fail(), or a Ticket that was dropped.
  std::uint64_t timed_out = 0;   ///< Reclaimed after the Timeout, or by Ticket::time_out().
  std::uint64_t dropped = 0;     ///< Duplicates, under `"Duplicates": "drop"`.
  std::int64_t last_change = 0;  ///< RULE_TIME: milliseconds since 1970, good to a second.
};

enum class PendingFormat : std::uint8_t { kText, kJson, kXml };

/// A message in flight. It holds a slot, its key and a share of its ruleset's threshold until it
/// gives feedback, which it does exactly once: by done(), fail() or time_out(), or as a failure
/// when dropped.
///
/// Thread safety: one thread at a time, any thread. It must not outlive its Pipe.
class Ticket {
 public:
  Ticket(Ticket&& other) noexcept
      : pipe_(other.pipe_), envelope_(std::exchange(other.envelope_, nullptr)) {}
  Ticket& operator=(Ticket&& other) noexcept;
  ~Ticket() {
    if (envelope_ != nullptr) fail();
  }

  /// These five may be called only before the feedback, which also ends what they refer to.
  [[nodiscard]] const PipeMessage& message() const noexcept;
  /// The message's payload, to change or move from.
  [[nodiscard]] std::any& payload() noexcept;
  [[nodiscard]] const std::string& ruleset() const noexcept;
  [[nodiscard]] std::optional<std::string_view> key() const noexcept;
  /// The ruleset's Timeout, which runs from the dispatch.
  [[nodiscard]] std::optional<std::chrono::nanoseconds> timeout() const noexcept;

  /// Feedback never waits. It counts for nothing after earlier feedback or after a Timeout. A
  /// failed message is counted and not sent again.
  void done() noexcept;
  void fail() noexcept;
  /// The caller has stopped the work, because timeout() had passed.
  void time_out() noexcept;

 private:
  friend class Pipe;
  Ticket(scheduling::SharedScheduler& pipe, scheduling::Envelope* envelope) noexcept
      : pipe_(&pipe), envelope_(envelope) {}

  scheduling::SharedScheduler* pipe_;
  scheduling::Envelope* envelope_;
};

/// Flow control between producers and consumers: by priority, by thresholds on the messages in
/// flight, by rate, and with one message of a key in flight at a time.
///
/// A Pipe has no thread. A message is chosen when a consumer asks for one, and timers take effect
/// then, or wake a thread that waits.
///
/// Thread safety: any thread may call any member. try_offer(), feedback and counters() never wait
/// for another thread; consumers take turns, for as long as it takes to choose a message.
/// Order: a message counts as older than any whose offer began after its own returned.
class Pipe {
 public:
  /// Throws an Error: kUsage for an unknown time zone.
  explicit Pipe(const PipeConfig& config, PipeOptions options = {});
  Pipe(Pipe&&) noexcept;
  Pipe& operator=(Pipe&&) noexcept;
  /// Discards the messages that wait. Call stop() to have them back.
  ~Pipe();

  /// Classifies the message on this thread, and waits while the Pipe is at its Capacity. Returns
  /// false once it is closed. A message that is refused is not moved from.
  bool offer(PipeMessage&& message);
  bool offer(const PipeMessage& message) { return offer(PipeMessage(message)); }
  /// If an update has removed the route's ruleset, the message is classified after all.
  bool offer(PipeMessage&& message, const Route& route);

  /// The same, but also false at Capacity.
  [[nodiscard]] bool try_offer(PipeMessage&& message);
  [[nodiscard]] bool try_offer(PipeMessage&& message, const Route& route);

  /// Throws an Error (kUsage) if there is no such ruleset.
  [[nodiscard]] RulesetId ruleset(std::string_view name) const;

  /// The next message, if one is eligible now.
  [[nodiscard]] std::optional<Ticket> poll();
  /// Sleeps until one is. Returns nothing once drained(), or when `patience` has passed.
  [[nodiscard]] std::optional<Ticket> wait(
      std::chrono::nanoseconds patience = std::chrono::nanoseconds::max());

  /// Refuses further offers, also those that wait. What was accepted is still dispatched.
  void close() noexcept;
  /// Closes, and returns the messages not yet dispatched, oldest first. Tickets stay valid.
  std::vector<PipeMessage> stop();
  /// Whether it is closed and has nothing left to dispatch.
  [[nodiscard]] bool drained();

  /// Applies a new configuration without losing a message. Rulesets are matched by name, and keep
  /// their messages and counters. Throws an Error (kUsage), and changes nothing, if Capacity or
  /// OutLink differs or a ruleset that has messages is missing. The Pipe keeps every configuration
  /// that it was given.
  void update(const PipeConfig& config);

  /// nohit, then the rulesets in the configuration's order. Read without disturbing the Pipe, so
  /// the figures agree only when it is still.
  [[nodiscard]] std::vector<RulesetCounters> counters() const;
  /// Lists the messages in flight, then the cached ones. Consumers wait while it is gathered.
  [[nodiscard]] std::string pending(PendingFormat format = PendingFormat::kText);

 private:
  std::optional<Ticket> ticket_for(scheduling::Envelope* envelope);

  std::unique_ptr<scheduling::SharedScheduler> shared_;
};

}  // namespace weir
