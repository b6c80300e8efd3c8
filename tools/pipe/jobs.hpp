#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "weir/pipe.hpp"

namespace weir::tools {

/// WEIR_ and the name. A byte beyond ASCII becomes _ and its two hex digits, and any other that is
/// no letter or digit becomes _, or the same if `spells_all`.
[[nodiscard]] std::string variable_name(std::string_view property, bool spells_all = false);

/// Runs a command for each Ticket, on a thread of its own, and gives its exit as the feedback.
///
/// Thread safety: one thread at a time.
class Jobs {
 public:
  /// Called before the feedback, on the job's thread. It must not throw.
  using OnFailure = std::function<void(const Ticket&, const std::string& cause)>;

  Jobs(std::string command, OnFailure on_failure)
      : command_(std::move(command)), on_failure_(std::move(on_failure)) {}
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  /// Waits for them all.
  ~Jobs();

  void start(Ticket ticket, std::string input);
  /// Returns whether all have ended.
  bool wait(std::chrono::milliseconds patience);

 private:
  struct Job {
    Ticket ticket;
    std::string input;
    std::thread thread;
  };

  void run(Job& job) noexcept;
  void join_ended();

  const std::string command_;
  const OnFailure on_failure_;

  std::mutex mutex_;
  std::condition_variable one_ended_;
  std::list<Job> running_;
  std::list<Job> ended_;
};

}  // namespace weir::tools
