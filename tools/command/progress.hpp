#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace weir::tools {

/// A progress bar on standard error, if that is a terminal and the work takes more than a moment.
class Progress {
 public:
  /// `total` is the amount of work, if it is known. Results that go to the terminal are progress
  /// enough, and a bar would garble them.
  Progress(std::optional<std::uint64_t> total, bool results_on_terminal);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void show(std::uint64_t done, std::uint64_t rows);
  void erase() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<std::uint64_t> total_;
  bool enabled_;
  bool visible_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace weir::tools
