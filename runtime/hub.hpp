#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "operators/compile/compile.hpp"
#include "operators/keyed/key_sampler.hpp"
#include "operators/keyed/stage_state.hpp"
#include "operators/state/store.hpp"
#include "runtime/lane.hpp"
#include "runtime/parcel.hpp"
#include "runtime/snapshot/barrier.hpp"
#include "support/bell.hpp"
#include "weir/runtime.hpp"

namespace weir {

inline constexpr std::size_t kMostWorkers = 256;
inline constexpr std::size_t kMostInlets = 256;

using ParcelLane = Lane<Parcel, Parcel>;

/// What one inlet shares with the other threads.
struct Channel {
  explicit Channel(std::size_t place) : index(place) {}

  /// Frees the lane's oldest parcel. A producer that found the lane full is woken only once half
  /// of it is free, so that it sleeps and wakes once for many parcels.
  void release(ParcelLane& lane) noexcept {
    if ((lane.release() & (lane.capacity() / 2 - 1)) == 0) room.ring();
  }

  const std::size_t index;

  std::vector<std::unique_ptr<ParcelLane>> lanes;  ///< By worker.
  /// By worker: the parcels sent before the last cut. The barrier publishes them.
  std::vector<std::uint64_t> sent_before_cut;
  Bell room;
};

/// What all the threads of a Runtime share.
class Hub {
 public:
  Hub(std::shared_ptr<const CompiledProgram> compiled, RuntimeOptions given, Sink given_sink)
      : program(std::move(compiled)),
        options(std::move(given)),
        sink(std::move(given_sink)),
        budget{program->limits(), options.on_new_key, options.on_late},
        work(options.workers) {
    if (!options.sample_keys) return;
    sampler.emplace();
    budget.probe = [this](const Binding& binding) { return sampler->kernel_for(binding); };
  }

  [[nodiscard]] const Plan& plan() const noexcept { return program->plan; }
  [[nodiscard]] bool parks() const noexcept { return options.idle == Idle::kPark; }
  /// Whether the workers call the sink themselves, with no merge.
  [[nodiscard]] bool delivers_directly() const noexcept {
    return !options.ordered && sink && !tells_of_barriers();
  }
  [[nodiscard]] bool tells_of_barriers() const noexcept {
    return options.state && options.state->on_barrier;
  }

  [[nodiscard]] std::span<Channel* const> channels() const noexcept {
    // Acquire: pairs with add(), for the channels themselves.
    return {channels_.data(), channel_count_.load(std::memory_order_acquire)};
  }
  /// One thread at a time.
  void add(Channel& channel) noexcept {
    const std::scoped_lock lock(sweep_mutex_);
    channels_[channel.index] = &channel;
    channel_count_.store(channel.index + 1, std::memory_order_release);
  }

  /// For a worker or the outlet, once it has copied its state for a barrier.
  void finish_copy() noexcept {
    // Release: its state, to a producer that acquires the count before a sweep().
    copies_.fetch_add(1, std::memory_order_release);
    announce();
    barrier.finish();
  }
  /// Whether they all have, for so many barriers.
  [[nodiscard]] bool has_copied(std::uint64_t barriers) const noexcept {
    return copies_.load(std::memory_order_acquire) == barriers * (options.workers + 1);
  }
  /// Sweeps the state of the workers and the merge; see KeyAllowance. It is for the only producer,
  /// inside a push, once its lanes are empty and has_copied() holds: then no other thread uses
  /// them.
  void sweep(Time clock) {
    const std::scoped_lock lock(sweep_mutex_);
    if (channels().size() != 1) return;
    for (StageState* stage : stages) stage->sweep(clock);
  }

  /// Ends the run. The first cause is kept, with the number of the row that it belongs to.
  void fail(const std::exception_ptr& cause, std::optional<std::uint64_t> row = {}) noexcept {
    {
      const std::scoped_lock lock(failure_mutex_);
      if (failure_) return;
      failure_ = cause;
      if (channels().size() == 1) failed_row_ = row;
      // Release: publishes those two, which never change again.
      failed_.store(true, std::memory_order_release);
    }
    wake_waiters();
  }
  [[nodiscard]] bool failed() const noexcept { return failed_.load(std::memory_order_acquire); }
  [[nodiscard]] std::optional<std::uint64_t> failed_row() const noexcept {
    return failed() ? failed_row_ : std::nullopt;
  }
  void throw_if_failed() const {
    if (failed()) std::rethrow_exception(failure_);
  }

  /// Whatever `task` throws ends the run.
  template <class Task>
  void guarded(Task task) noexcept {
    try {
      task();
    } catch (...) {
      fail(std::current_exception());
    }
  }

  void wake_waiters() noexcept {
    for (Channel* channel : channels()) channel->room.ring();
    barrier.bell.ring();
    announce();
  }

  /// After a parcel has been answered or released, or the run has changed state.
  void announce() noexcept {
    if (progress.ring()) signal_descriptor();
  }
  /// Makes the descriptor, if there is one, readable.
  void signal_descriptor() noexcept;

  const std::shared_ptr<const CompiledProgram> program;
  const RuntimeOptions options;
  const Sink sink;
  StoreBudget budget;
  std::optional<KeySampler> sampler;
  FrontPipe* pipe = nullptr;        ///< Set before any thread starts.
  std::vector<StageState*> stages;  ///< Likewise: those of the workers and the merge.
  Barrier barrier;
  std::vector<Bell> work;  ///< By worker: rung for a new parcel.
  /// For flush(), stop() and a push that sets results aside. poll() arms it for the descriptor.
  Bell progress;
  /// Relaxed: it is set before `progress` is armed for it, and read after that is rung.
  std::atomic<int> descriptor{-1};

 private:
  std::array<Channel*, kMostInlets> channels_{};
  std::atomic<std::size_t> channel_count_{0};
  std::mutex sweep_mutex_;  // Keeps a second producer out during a sweep.
  std::atomic<std::uint64_t> copies_{0};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::optional<std::uint64_t> failed_row_;
  std::atomic<bool> failed_{false};
};

}  // namespace weir
