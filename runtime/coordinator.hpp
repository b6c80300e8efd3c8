#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "runtime/crew.hpp"
#include "runtime/snapshot/archive.hpp"

namespace weir {

/// The thread that takes a Runtime's snapshots, one at a time; see Barrier.
class Coordinator {
 public:
  /// Restores the state. The crew must have its first producer, and no thread running.
  Coordinator(Crew& crew, Archive& archive);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() { abandon(); }

  void start();
  [[nodiscard]] const std::vector<std::string>& started_afresh() const noexcept { return afresh_; }
  /// Null if the snapshot that the run started from has no such inlet.
  [[nodiscard]] const StoredInlet* restored_inlet(const std::string& name) const;

  // From any thread.
  std::shared_future<Snapshot> request();
  /// Once no more rows can come. It may be called again.
  std::shared_future<Snapshot> request_final();
  [[nodiscard]] SnapshotCounters counters() const;

  /// Ends the thread. A commit that has begun is finished, and any other snapshot fails.
  void abandon() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    std::promise<Snapshot> promise;
    std::shared_future<Snapshot> future = promise.get_future().share();
    bool is_final = false;
  };

  void run() noexcept;
  Request next_request();
  void serve(Request& request) noexcept;
  std::vector<Producer*> open_barrier();
  void await_copies(std::span<Producer* const> producers);
  Manifest capture();
  void throw_if_ended() const;
  [[nodiscard]] std::uint64_t accepted_rows() const;

  Crew& crew_;
  Hub& hub_;
  Archive& archive_;
  const StateOptions& options_;
  std::vector<std::string> afresh_;
  std::map<std::string, StoredInlet> restored_inlets_;

  mutable std::mutex mutex_;
  std::optional<Request> waiting_;
  std::shared_future<Snapshot> final_;
  SnapshotCounters counters_;
  std::uint64_t stored_rows_ = 0;  // Those accepted before the last committed snapshot began.
  /// When every accepted row was last known to be in a snapshot.
  mutable Clock::time_point safe_at_ = Clock::now();
  // Relaxed: it publishes nothing, and a ring of the barrier's bell follows it.
  std::atomic<bool> abandoned_{false};
  std::thread thread_;
};

}  // namespace weir
