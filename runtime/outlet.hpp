#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/merger.hpp"

namespace weir {

/// Takes merged results to the user. The merge has no thread: whoever holds the turn runs it.
class Outlet {
 public:
  explicit Outlet(Hub& hub);

  /// One thread at a time, before the channel is added to the hub.
  void prepare(const Channel& channel);

  /// With a sink: a worker calls this after each answer, and may be given the turn.
  void deliver() noexcept;

  // Without one.
  const Results* poll();
  /// Merges all that has been answered, and keeps the results for poll(). Returns false if it
  /// stopped at Limits::backlog_bytes.
  bool set_aside(bool within_limit = true);
  /// With no workers: calls `run(table)` with the turn held, unless the backlog is at its limit,
  /// or it would have to wait for on_barrier and may not.
  template <class Run>
  bool run_into_backlog(bool may_wait, bool within_limit, Run run) {
    const Turn turn(*this, may_wait);
    if (!turn.held() || (within_limit && backlog_is_full())) return false;
    run(*queues_.front().table);
    return true;
  }
  /// How often poll() has been called, if the last caller was another thread than this.
  [[nodiscard]] std::optional<std::uint64_t> polls_by_another() const noexcept;

  // For snapshots; see Barrier.
  /// Where there is no merge, that is where the barrier falls.
  void after_last_cut() noexcept;
  /// With a sink, the first worker calls copy_some() for as long as this holds.
  [[nodiscard]] bool is_copying() const noexcept {
    return copying_.load(std::memory_order_relaxed);
  }
  /// Copies a slice of the merge's own state, unless another thread has the turn and will do so.
  void copy_some() noexcept;
  /// Without a sink, nobody else may run the merge. What it sets aside is bounded by the lanes.
  void merge_to_barrier();
  /// Null if there is no merge.
  [[nodiscard]] StageState* state() noexcept { return merger_ ? &merger_->state() : nullptr; }

  void add_to(Counters& counters) const noexcept {
    if (merger_) merger_->add_to(counters);
  }

 private:
  /// Without a sink the turn is a spin lock. Only poll() takes it, unless a push finds no room
  /// while nobody polls.
  class Turn {
   public:
    explicit Turn(Outlet& outlet, bool waits_for_on_barrier = true) noexcept
        : requests_(outlet.requests_) {
      // Acquire and release: hand the merger's state from one holder to the next.
      for (Backoff backoff; requests_.exchange(1, std::memory_order_acquire) != 0;
           backoff.pause()) {
        held_ = waits_for_on_barrier || !outlet.in_on_barrier_.load(std::memory_order_relaxed);
        if (!held_) return;
      }
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (held_) requests_.store(0, std::memory_order_release);
    }

    [[nodiscard]] bool held() const noexcept { return held_; }

   private:
    std::atomic<std::uint64_t>& requests_;
    bool held_ = true;
  };

  struct Queue {
    std::unique_ptr<ResultTable> table;  // Results on their way out,
    std::unique_ptr<ResultTable> shown;  // and those that poll() last gave.
    bool ended = false;
  };

  /// Passes a barrier, or merges the channel's next chunk. Returns false if neither is ready.
  bool step(Channel& channel) noexcept;
  [[nodiscard]] Epoch epoch() const noexcept { return epoch_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_reached_barrier() const noexcept;
  void take_turn() noexcept;
  void pass_barrier() noexcept;
  void copy_slice() noexcept;
  void tell_of_barrier() noexcept;
  const Results* take_before_barrier();
  const Results* take_ready();
  [[nodiscard]] bool backlog_is_full() const noexcept;

  Hub& hub_;
  std::optional<Merger> merger_;
  std::vector<Queue> queues_;  // By channel.
  std::size_t next_polled_ = 0;
  bool sink_failed_ = false;
  // If poll() has a barrier to tell of: the results before it, and the last of those that it gave.
  bool barrier_awaits_poll_ = false;
  std::vector<std::unique_ptr<ResultTable>> before_barrier_;
  std::unique_ptr<ResultTable> shown_before_barrier_;
  // Relaxed: the turn hands it on, and any other reader only decides whether to take the turn.
  std::atomic<Epoch> epoch_{0};
  std::atomic<bool> copying_{false};

  alignas(kCacheLineBytes) std::atomic<std::uint64_t> requests_{0};
  // Relaxed: these three only guide a push in choosing how to wait.
  std::atomic<bool> in_on_barrier_{false};
  std::atomic<std::thread::id> poller_;
  Counter polls_;
};

}  // namespace weir
