#pragma once

#include <sys/stat.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "io/files/output_file.hpp"
#include "io/run/ledger.hpp"
#include "support/bell.hpp"
#include "tools/command/command.hpp"

namespace weir {
class Metrics;
class Pipe;
class Runtime;
}  // namespace weir

namespace weir::tools {

/// --metrics. A regular file is replaced at once and then every second, by a rename, so that a
/// collector never reads half of it. Anything else is written once, at the end.
class MetricsFile {
  struct Unwatch {
    void operator()(MetricsFile* file) const noexcept;
  };

 public:
  /// While it lives, the file reads a Runtime. It must not outlive either of them.
  using Watch = std::unique_ptr<MetricsFile, Unwatch>;

  /// A program's metrics, which are zero until watch().
  MetricsFile(const std::string& path, io::FilesInUse& files);
  /// The pipe must outlive this.
  MetricsFile(const std::string& path, io::FilesInUse& files, const Pipe& pipe);
  MetricsFile(const MetricsFile&) = delete;
  MetricsFile& operator=(const MetricsFile&) = delete;
  ~MetricsFile() { stop(); }

  /// If `lists_keys`, the runtime must sample its keys. When the Watch ends, the file is no longer
  /// renewed, so call finish() first.
  [[nodiscard]] Watch watch(const Runtime& runtime, bool lists_keys = false);

  /// How many rows so far were skipped for that reason and never pushed. Any thread may call it.
  void set_skipped(std::string_view reason, std::uint64_t rows);

  /// The same for all that a ledger has seen withheld.
  void set_skipped(const io::Ledger& ledger);

  /// Writes the final figures, or throws a Failure.
  void finish();

 private:
  using Gather = std::function<void(Metrics&)>;

  MetricsFile(const std::string& path, io::FilesInUse& files, Gather gather);
  [[nodiscard]] std::string text() const;
  void keep_replacing() noexcept;
  void stop() noexcept;

  io::OutputFile file_;
  std::string real_path_;  // Empty unless it is a regular file.
  struct stat status_{};

  mutable std::mutex mutex_;
  Gather gather_;
  std::map<std::string, std::uint64_t> skipped_;

  /// Relaxed: the bell orders it.
  std::atomic<bool> stopping_{false};
  Bell bell_;
  std::thread thread_;
};

Option add_metrics_option(Command& command, std::optional<std::string>& path);
/// --metrics and --metrics-keys.
void add_metrics_options(Command& command, std::optional<std::string>& path, bool& lists_keys);

}  // namespace weir::tools
