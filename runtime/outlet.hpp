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
  /// With no workers: calls `run(table)` with the turn held, unless the backlog is at its limit.
  template <class Run>
  bool run_into_backlog(Run run) {
    const Turn turn(*this);
    if (backlog_is_full()) return false;
    run(*queues_.front().table);
    return true;
  }
  /// How often poll() has been called, if the last caller was another thread than this.
  [[nodiscard]] std::optional<std::uint64_t> polls_by_another() const noexcept;

  void add_to(Counters& counters) const noexcept {
    if (merger_) merger_->add_to(counters);
  }

 private:
  /// Without a sink the turn is a spin lock. Only poll() takes it, unless a push finds no room
  /// while nobody polls.
  class Turn {
   public:
    explicit Turn(Outlet& outlet) noexcept : requests_(outlet.requests_) {
      // Acquire and release: hand the merger's state from one holder to the next.
      for (Backoff backoff; requests_.exchange(1, std::memory_order_acquire) != 0;) backoff.pause();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { requests_.store(0, std::memory_order_release); }

   private:
    std::atomic<std::uint64_t>& requests_;
  };

  struct Queue {
    std::unique_ptr<ResultTable> table;  // Results on their way out,
    std::unique_ptr<ResultTable> shown;  // and those that poll() last gave.
    bool ended = false;
  };

  /// Merges the channel's next chunk, if it has been answered.
  bool step(Channel& channel) noexcept;
  const Results* take_ready();
  [[nodiscard]] bool backlog_is_full() const noexcept;

  Hub& hub_;
  std::optional<Merger> merger_;
  std::vector<Queue> queues_;  // By channel.
  std::size_t next_polled_ = 0;
  bool sink_failed_ = false;

  alignas(kCacheLineBytes) std::atomic<std::uint64_t> requests_{0};
  // Relaxed: these two only guide a push in choosing how to wait.
  std::atomic<std::thread::id> poller_;
  Counter polls_;
};

}  // namespace weir
