#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "scheduler/core/scheduler.hpp"
#include "scheduler/shared/mailbox.hpp"
#include "support/bell.hpp"

namespace weir::scheduling {

/// Lets any number of threads use one Scheduler, which is what is behind a Pipe.
///
/// 1. The Scheduler belongs to whoever holds the Turn, and that thread first fetches the mail.
/// 2. An offer or feedback takes the Turn if it is free, and otherwise posts to the Mailbox, so it
///    never waits. A consumer waits for the Turn.
/// 3. A sleeper arms its bell, takes the Turn, finds nothing to do and leaves a mark. After that a
///    change is either made in a later Turn, whose holder sees the mark and rings, or posted, and
///    then its author rings. While nobody sleeps, a Turn is one exchange and one store.
/// 4. A share of the Capacity is reserved before a message is handed over, so the Mailbox is
///    bounded. Running out of memory after that point ends the process.
class SharedScheduler {
 public:
  SharedScheduler(const PipeConfig& config, PipeOptions options);
  ~SharedScheduler();

  /// Only for the members that any thread may call.
  [[nodiscard]] const Scheduler& scheduler() const noexcept { return scheduler_; }

  bool offer(PipeMessage& message, bool may_wait) {
    return offer_patiently(message, nullptr, may_wait);
  }
  bool offer(PipeMessage& message, const Route& route, bool may_wait);
  void settle(Envelope* envelope, bool succeeded) noexcept;

  [[nodiscard]] Envelope* poll();
  [[nodiscard]] Envelope* wait(Nanos patience);

  void close() noexcept;
  [[nodiscard]] std::vector<PipeMessage> stop();
  [[nodiscard]] bool drained();

  /// Calls `use(scheduler)` in a Turn, and wakes whoever sleeps.
  template <class Use>
  auto exclusively(Use use) {
    const Turn turn(*this, Turn::kWait);
    consumers_.interrupt();
    producers_.interrupt();
    return use(scheduler_);
  }

 private:
  class Turn {
   public:
    enum Patience : std::uint8_t { kTry, kWait };

    Turn(SharedScheduler& shared, Patience patience) noexcept;
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    explicit operator bool() const noexcept { return held_; }

   private:
    SharedScheduler& shared_;
    bool held_;
  };

  /// Threads that wait for the same kind of change. All but the bell belongs to the Turn.
  struct Sleepers {
    /// What they had seen when they went to sleep.
    struct View {
      bool operator==(const View&) const = default;

      std::uint64_t changes = 0;
      Nanos timer{0};
    };

    void mark(View view) noexcept {
      stale = stale || (marked && view != seen);
      marked = true;
      seen = view;
    }
    void interrupt() noexcept { stale = marked; }
    /// Clears the mark if they are to be woken.
    [[nodiscard]] bool must_wake(View view) noexcept {
      if (!marked || (!stale && view == seen)) return false;
      marked = stale = false;
      return true;
    }

    bool marked = false;
    bool stale = false;
    View seen;
    Bell bell;
  };

  enum class Room : std::uint8_t { kReserved, kFull, kClosed };
  static constexpr std::uint64_t kClosed = std::uint64_t{1} << 63;

  /// Also where the message must be classified, or there is no room. `route` may be null.
  bool offer_patiently(PipeMessage& message, const Route* route, bool may_wait);
  [[nodiscard]] Room reserve(std::uint64_t& sequence) noexcept;
  void hand_over(PipeMessage& message, const Address& address, std::uint64_t sequence) noexcept;
  void wait_for_room();
  [[nodiscard]] bool try_take_turn() noexcept;
  void open_mail();
  void end_turn_and_wake() noexcept;
  [[nodiscard]] Sleepers::View consumers_view() const noexcept;
  [[nodiscard]] Sleepers::View producers_view() const noexcept;
  [[nodiscard]] bool is_drained() const noexcept;
  [[nodiscard]] Nanos time_until(Nanos instant) const noexcept;

  Scheduler scheduler_;
  const std::uint64_t capacity_;
  Mailbox mailbox_;
  /// Offers accepted so far, and kClosed. Relaxed throughout: it only counts. Messages travel by
  /// the Turn or the Mailbox, and close() rings the bells.
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> accepted_{0};
  alignas(kCacheLineBytes) std::atomic<bool> turn_taken_{false};
  Sleepers consumers_;
  Sleepers producers_;
};

}  // namespace weir::scheduling
