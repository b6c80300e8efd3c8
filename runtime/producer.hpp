#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operators/engine/local_run.hpp"
#include "runtime/outlet.hpp"
#include "runtime/router.hpp"

namespace weir {

/// What is behind an Inlet: admission, backpressure and accounts.
class Producer {
 public:
  Producer(Hub& hub, Outlet& outlet, std::size_t index, std::string name);

  [[nodiscard]] Channel& channel() noexcept { return channel_; }
  [[nodiscard]] std::size_t index() const noexcept { return channel_.index; }

  Offer push(Batch rows, bool may_wait);
  Offer push(const SingleRow& row, bool may_wait);
  /// Without a time, to the end.
  void advance(std::optional<Time> time);

  /// Whether an Inlet holds it. Acquire and release: hand its state to the next holder's thread.
  [[nodiscard]] bool claim() noexcept {
    return !claimed_.exchange(true, std::memory_order_acquire);
  }
  void disclaim() noexcept { claimed_.store(false, std::memory_order_release); }

  /// From any thread: accepts nothing from now on.
  void close() noexcept;
  /// After close(): returns once no push is under way.
  void wait_until_idle() noexcept;

  void add_to(RuntimeCounters& counters) const;

 private:
  class Admission;

  static constexpr std::uint32_t kInside = 1;
  static constexpr std::uint32_t kClosed = 2;

  template <class Load>
  Offer offer(std::size_t rows, bool may_wait, Load load);
  /// Loads and runs or sends one chunk, if there is room. Returns whether it did.
  template <class Load>
  bool try_chunk(Load load);
  template <class Load>
  bool chunk(bool may_wait, Load load);
  bool run_advances(bool may_wait);
  template <class Load>
  bool run_locally(Load load);
  ParcelLane* full_lane(std::size_t chunks) noexcept;
  void wait_for_room();
  [[nodiscard]] bool must_give_up() const noexcept;
  Entrance& entrance() noexcept { return router_ ? router_->entrance() : local_->entrance(); }

  Hub& hub_;
  Outlet& outlet_;
  Channel channel_;
  // One of these two, as there are workers or none.
  std::optional<Router> router_;
  std::optional<LocalRun> local_;
  std::unique_ptr<ResultTable> table_;  // For a local run's sink.
  Chunk chunk_;
  ParcelLane* blocked_on_ = nullptr;
  Counter offered_;
  Counter refused_;
  std::vector<Counter> found_full_;
  std::atomic<bool> claimed_{false};
  std::atomic<std::uint32_t> gate_{0};
};

}  // namespace weir
