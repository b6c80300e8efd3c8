#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "support/bell.hpp"
#include "tools/command/command.hpp"
#include "tools/io/output_file.hpp"

namespace weir {
class Metrics;
class Pipe;
class Runtime;
}  // namespace weir

namespace weir::tools {

/// --metrics. A regular file is replaced every second by a rename, so that a collector never reads
/// half of it. Anything else is written once, at the end.
class MetricsFile {
 public:
  /// Each must outlive this. The runtime samples its keys.
  MetricsFile(const std::string& path, FilesInUse& files, const Runtime& runtime);
  MetricsFile(const std::string& path, FilesInUse& files, const Pipe& pipe);
  MetricsFile(const MetricsFile&) = delete;
  MetricsFile& operator=(const MetricsFile&) = delete;
  ~MetricsFile() { stop(); }

  /// Writes the final figures, or throws a Failure.
  void finish();

 private:
  using Gather = std::function<void(Metrics&)>;

  MetricsFile(const std::string& path, FilesInUse& files, Gather gather);
  [[nodiscard]] std::string text() const;
  void replace() const;
  void keep_replacing() noexcept;
  void stop() noexcept;

  OutputFile file_;
  std::string real_path_;  // Empty unless it is a regular file.
  Gather gather_;
  /// Relaxed: the bell orders it.
  std::atomic<bool> stopping_{false};
  Bell bell_;
  std::thread thread_;
};

Option add_metrics_option(Command& command, std::optional<std::string>& path);

}  // namespace weir::tools
