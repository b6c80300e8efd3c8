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

#include "operators/keyed/key_sampler.hpp"
#include "operators/plan/compile.hpp"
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
        budget{program->limits(), options.on_new_key},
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
    channels_[channel.index] = &channel;
    channel_count_.store(channel.index + 1, std::memory_order_release);
  }

  /// Ends the run. The first cause is kept.
  void fail(const std::exception_ptr& cause) noexcept {
    {
      const std::scoped_lock lock(failure_mutex_);
      if (failure_) return;
      failure_ = cause;
      // Release: publishes `failure_`, which never changes again.
      failed_.store(true, std::memory_order_release);
    }
    wake_waiters();
  }
  [[nodiscard]] bool failed() const noexcept { return failed_.load(std::memory_order_acquire); }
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
  FrontPipe* pipe = nullptr;  ///< Set before any thread starts.
  Barrier barrier;
  std::vector<Bell> work;  ///< By worker: rung for a new parcel.
  /// For flush(), stop() and a push that sets results aside. poll() arms it for the descriptor.
  Bell progress;
  /// Relaxed: it is set before `progress` is armed for it, and read after that is rung.
  std::atomic<int> descriptor{-1};

 private:
  std::array<Channel*, kMostInlets> channels_{};
  std::atomic<std::size_t> channel_count_{0};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};
};

}  // namespace weir
