#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <thread>
#include <vector>

#include "operators/keyed/stage_state.hpp"
#include "runtime/outlet.hpp"

namespace weir {

/// A thread that runs the sharded nodes for its key groups, on parcels from every inlet.
class Worker final : private FrameSink {
 public:
  Worker(Hub& hub, Outlet& outlet, std::size_t index);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { stop(); }

  /// Throws an Error (kSystem) if the thread cannot be started or pinned.
  void start();
  /// One thread at a time, before the channel is added to the hub.
  void prepare(const Channel& channel);
  /// Once no more parcels can come: answers those that wait, and ends the thread.
  void stop() noexcept;

  /// Answers a parcel of each lane that has one, and returns whether any did. It is what the thread
  /// does, and so is for others only if there is none.
  bool serve_lanes() noexcept;

  /// Before start(), and between a barrier's end and the next.
  [[nodiscard]] StageState& state() noexcept { return state_; }
  [[nodiscard]] std::chrono::nanoseconds longest_pause() const noexcept {
    return std::chrono::nanoseconds(longest_pause_ns_.get());
  }

  WorkerCounters add_to(Counters& counters) const noexcept;

 private:
  void run() noexcept;
  /// Null if the lane is empty, or has reached a barrier.
  [[nodiscard]] const Parcel* next_request(ParcelLane& lane) const noexcept;
  [[nodiscard]] bool has_requests() const noexcept;
  [[nodiscard]] bool has_snapshot_work() const noexcept;
  [[nodiscard]] bool copies_for_merge() const noexcept;
  void serve_and_copy() noexcept;
  Parcel& reply() noexcept;
  void serve(Channel& channel, ParcelLane& lane, const Parcel& request) noexcept;
  /// Returns how many of the request's rows are behind a failure.
  std::size_t process(const Parcel& request) noexcept;
  void deliver(ResultTable& table, const Parcel& request, std::size_t behind_failure) noexcept;
  void take(Frame& frame) override;
  void hand_over_part() noexcept;

  Hub& hub_;
  Outlet& outlet_;
  std::size_t index_;
  Store store_;
  Emitter emitter_;  // These two are used only if it calls the sink itself.
  std::vector<std::unique_ptr<ResultTable>> tables_;
  Runner runner_;
  StageState state_;
  Epoch epoch_ = 0;
  bool copying_ = false;
  InputChunk chunk_;
  ParcelLane* lane_ = nullptr;  // These four are of the exchange in hand.
  const Parcel* request_ = nullptr;
  Parcel* reply_ = nullptr;
  std::size_t reply_rows_ = 0;
  std::exception_ptr error_;
  Counter rows_;
  Counter batches_;
  Counter parks_;
  Counter longest_pause_ns_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace weir
