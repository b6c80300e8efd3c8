#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

#include "tools/command/console.hpp"
#include "weir/pipe.hpp"

namespace weir::tools {

/// A Pipe's rulesets, kept up to date below whatever else is on the terminal.
///
/// Thread safety: any thread may call tell(); one at a time, refresh().
class LiveTable {
 public:
  /// It shows only if it is `wanted` and standard error is a terminal.
  explicit LiveTable(bool wanted);
  LiveTable(const LiveTable&) = delete;
  LiveTable& operator=(const LiveTable&) = delete;
  ~LiveTable();

  /// Redraws it, if that is due.
  void refresh(const Pipe& pipe);
  /// Writes a message to standard error, above the table.
  void tell(std::string_view message);

 private:
  void erase() const;

  bool enabled_;
  std::chrono::steady_clock::time_point next_;
  std::mutex mutex_;
};

}  // namespace weir::tools
