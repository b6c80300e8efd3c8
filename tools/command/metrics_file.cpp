#include "tools/command/metrics_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tools/io/failure.hpp"
#include "weir/metrics.hpp"

namespace weir::tools {

MetricsFile::MetricsFile(const std::string& path, FilesInUse& files, Gather gather)
    : file_(path, files), gather_(std::move(gather)) {
  struct stat status{};
  std::array<char, PATH_MAX> real{};
  if (path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
      realpath(path.c_str(), real.data()) == nullptr || stat(real.data(), &status) != 0 ||
      !S_ISREG(status.st_mode)) {
    return;
  }
  real_path_ = real.data();
  replace();  // So that a folder which forbids it is found out now.
  thread_ = std::thread([this] { keep_replacing(); });
}

MetricsFile::MetricsFile(const std::string& path, FilesInUse& files, const Runtime& runtime)
    : MetricsFile(path, files, [&runtime](Metrics& metrics) {
        metrics.add(runtime.counters());
        metrics.add(runtime.hot_keys());
      }) {}

MetricsFile::MetricsFile(const std::string& path, FilesInUse& files, const Pipe& pipe)
    : MetricsFile(path, files, [&pipe](Metrics& metrics) { metrics.add(pipe.counters()); }) {}

void MetricsFile::finish() {
  stop();
  if (!real_path_.empty()) return replace();
  file_.write(text());
  file_.finish();
}

std::string MetricsFile::text() const {
  Metrics metrics;
  gather_(metrics);
  return metrics.text();
}

void MetricsFile::replace() const {
  const std::string draft = real_path_ + '.' + std::to_string(getpid()) + ".tmp";
  try {
    FilesInUse none;
    OutputFile file(draft, none);
    file.write(text());
    file.finish();
    if (std::rename(draft.c_str(), real_path_.c_str()) == 0) return;
    throw run_failure("cannot replace " + real_path_ + ": " + describe_errno(errno));
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void MetricsFile::keep_replacing() noexcept {
  for (bool failing = false;;) {
    const std::uint32_t ticket = bell_.arm();
    if (stopping_.load(std::memory_order_relaxed)) return;
    bell_.sleep(ticket, std::chrono::seconds(1));
    if (stopping_.load(std::memory_order_relaxed)) return;
    try {
      replace();
      failing = false;
    } catch (const std::exception& error) {
      // The work is worth more than its metrics, so it goes on.
      if (!std::exchange(failing, true)) tell(error.what());
    }
  }
}

void MetricsFile::stop() noexcept {
  if (!thread_.joinable()) return;
  stopping_.store(true, std::memory_order_relaxed);
  bell_.ring();
  thread_.join();
}

Option add_metrics_option(Command& command, std::optional<std::string>& path) {
  return command.text("--metrics", "FILE", "Keep Prometheus metrics here, renewed every second",
                      path);
}

}  // namespace weir::tools
