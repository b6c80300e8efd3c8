#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operators/engine/key_allowance.hpp"
#include "operators/engine/local_run.hpp"
#include "runtime/gate.hpp"
#include "runtime/outlet.hpp"
#include "runtime/router.hpp"

namespace weir {

/// What is behind an Inlet: admission, backpressure and accounts.
class Producer {
 public:
  Producer(Hub& hub, Outlet& outlet, std::size_t index);

  [[nodiscard]] Channel& channel() noexcept { return channel_; }
  [[nodiscard]] std::size_t index() const noexcept { return channel_.index; }

  /// From any thread; null until it is named, before its first push. Acquire: pairs with
  /// set_name().
  [[nodiscard]] const std::string* name() const noexcept {
    return named_.load(std::memory_order_acquire) ? &name_ : nullptr;
  }
  void set_name(std::string name, const StoredInlet* restored);

  using Mark = std::optional<std::uint64_t>;
  Offer push(Batch rows, Mark mark, bool may_wait);
  Offer push(const SingleRow& row, Mark mark, bool may_wait);
  /// For the pipe: the row has this number, whatever came before it.
  void push_numbered(const SingleRow& row, std::uint64_t number);
  [[nodiscard]] FrontPipe* pipe() const noexcept { return hub_.pipe; }
  /// Whether a push has met an error before the shards.
  [[nodiscard]] bool has_failed() const noexcept { return chunk_.failed(); }
  /// Without a time, to the end.
  void advance(std::optional<Time> time);
  [[nodiscard]] Position position() const noexcept { return position_; }

  /// Whether an Inlet holds it. Acquire and release: hand its state to the next holder's thread.
  [[nodiscard]] bool claim() noexcept {
    return !claimed_.exchange(true, std::memory_order_acquire);
  }
  void disclaim() noexcept { claimed_.store(false, std::memory_order_release); }

  /// From any thread: accepts nothing from now on.
  void close() noexcept { gate_.close(); }
  /// After close(): returns once no push is under way.
  void wait_until_idle() const noexcept { gate_.wait_until_left(); }
  /// After that, where there is no catalog to keep them: runs the rows that wait for a lateness.
  void run_waiting_rows() noexcept;

  // For the coordinator; see Barrier.
  void request_cut() noexcept { gate_.want(); }
  /// Unless a push is under way: cuts, or copies some state. Returns whether it did.
  bool help_snapshot(bool may_cut = true) noexcept;
  [[nodiscard]] std::uint64_t offered() const noexcept { return offered_.get(); }
  /// From any thread; exact only between pushes.
  [[nodiscard]] std::uint64_t accepted() const noexcept { return accepted_.get(); }
  /// Nothing if it had no name then.
  [[nodiscard]] const std::optional<StoredInlet>& at_cut() const noexcept { return at_cut_; }
  StageState& state() noexcept { return router_ ? router_->state() : local_->state(); }

  void add_to(RuntimeCounters& counters) const;

 private:
  class Admission;

  [[gnu::noinline]] void cut() noexcept;

  template <class Load>
  Offer offer(const Admission& admission, std::size_t rows, Mark mark, bool may_wait, Load load);
  /// If there is room, calls `load(most_rows)`, and runs or sends the chunk if that returns true.
  /// Returns whether there was room.
  template <class Load>
  bool try_chunk(bool may_wait, Load load);
  template <class Load>
  bool chunk(bool may_wait, Load load);
  bool run_due(bool may_wait);
  template <class Load>
  bool run_locally(bool may_wait, Load load);
  template <class Load>
  bool load_allowed(Load load);
  bool renew_allowance() noexcept;
  [[nodiscard]] std::size_t chunks_under_way() const noexcept;
  [[nodiscard]] bool is_quiet() const noexcept;
  void wait_until_quiet();
  ParcelLane* full_lane(std::size_t chunks) noexcept;
  void wait_for_room();
  [[nodiscard]] bool must_give_up() const noexcept;
  Ingress& ingress() noexcept { return router_ ? router_->ingress() : local_->ingress(); }
  Sequencer& sequencer() noexcept { return ingress().sequencer(); }

  Hub& hub_;
  Outlet& outlet_;
  Channel channel_;
  // One of these two, as there are workers or none.
  std::optional<Router> router_;
  std::optional<LocalRun> local_;
  std::unique_ptr<ResultTable> table_;  // For a local run's sink.
  InputChunk chunk_;
  KeyAllowance allowance_;
  std::size_t rows_allowed_ =
      0;                   // What is left of the last allowance. With none, a row runs alone.
  bool draining_ = false;  // It goes on although its gate is closed.
  std::string name_;
  std::atomic<bool> named_{false};
  Position position_;
  Epoch epoch_;
  std::uint64_t cuts_ = 0;
  std::optional<StoredInlet> at_cut_;
  ParcelLane* blocked_on_ = nullptr;
  Counter offered_;
  Counter accepted_;
  Counter refused_;
  std::vector<Counter> found_full_;
  std::atomic<bool> claimed_{false};
  Gate gate_;
};

}  // namespace weir
