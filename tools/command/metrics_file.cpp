#include "tools/command/metrics_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "io/failure.hpp"
#include "tools/command/console.hpp"
#include "weir/metrics.hpp"

namespace weir::tools {
namespace {

/// Lets nobody read the open file `draft` who may not read `path`, and as far as we are able,
/// everybody who may. Returns false on an error.
bool copy_access(const std::string& path, const struct stat& old, int draft) {
  constexpr const char* kAcl = "system.posix_acl_access";
  constexpr auto kSameOwner = static_cast<uid_t>(-1);
  if (fchown(draft, old.st_uid, old.st_gid) != 0 && fchown(draft, kSameOwner, old.st_gid) != 0) {
    return fchmod(draft, old.st_mode & (S_IRWXU | S_IRWXO)) == 0;  // Its group is another.
  }
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t bytes = getxattr(path.c_str(), kAcl, acl.data(), acl.size());
  if (bytes > 0) return fsetxattr(draft, kAcl, acl.data(), static_cast<std::size_t>(bytes), 0) == 0;
  fremovexattr(draft, kAcl);  // It may have the folder's default.
  return fchmod(draft, old.st_mode & ACCESSPERMS) == 0;
}

/// A file that somebody has removed comes back with the access that it had when last seen.
void replace_contents(const std::string& path, std::string_view text, struct stat& last_seen) {
  if (struct stat now{}; stat(path.c_str(), &now) == 0) last_seen = now;
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  int error = file >= 0 && copy_access(path, last_seen, file) ? 0 : errno;
  while (error == 0 && !text.empty()) {
    const ssize_t count = write(file, text.data(), text.size());
    if (count < 0) error = errno;
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  }
  if (file >= 0 && close(file) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  if (file >= 0) unlink(draft.c_str());
  throw io::run_failure("cannot replace " + path + ": " + io::describe_errno(error));
}

}  // namespace

MetricsFile::MetricsFile(const std::string& path, io::FilesInUse& files, Gather gather)
    : file_(path, files), gather_(std::move(gather)) {
  std::array<char, PATH_MAX> real{};
  if (path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
      realpath(path.c_str(), real.data()) == nullptr || stat(real.data(), &status_) != 0 ||
      !S_ISREG(status_.st_mode)) {
    return;
  }
  real_path_ = real.data();
  replace_contents(real_path_, text(), status_);
  thread_ = std::thread([this] { keep_replacing(); });
}

MetricsFile::MetricsFile(const std::string& path, io::FilesInUse& files)
    : MetricsFile(path, files, [](Metrics& metrics) { metrics.add(Counters{}); }) {}

MetricsFile::MetricsFile(const std::string& path, io::FilesInUse& files, const Pipe& pipe)
    : MetricsFile(path, files, [&pipe](Metrics& metrics) { metrics.add(pipe.counters()); }) {}

MetricsFile::Watch MetricsFile::watch(const Runtime& runtime, bool lists_keys) {
  const std::scoped_lock lock(mutex_);
  gather_ = [&runtime, lists_keys](Metrics& metrics) {
    metrics.add(runtime.counters());
    if (lists_keys) metrics.add(runtime.hot_keys());
  };
  return Watch(this);
}

void MetricsFile::Unwatch::operator()(MetricsFile* file) const noexcept {
  file->stop();
  file->gather_ = nullptr;
}

void MetricsFile::set_skipped(std::string_view reason, std::uint64_t rows) {
  const std::scoped_lock lock(mutex_);
  skipped_[std::string(reason)] = rows;
}

void MetricsFile::set_skipped(const io::Ledger& ledger) {
  for (std::size_t i = 0; i < io::kRejectKinds; ++i)
    set_skipped(io::kRejectNames[i], ledger.withheld()[i]);
}

void MetricsFile::finish() {
  stop();
  if (!real_path_.empty()) return replace_contents(real_path_, text(), status_);
  file_.write(text());
  file_.finish();
}

std::string MetricsFile::text() const {
  Metrics metrics;
  const std::scoped_lock lock(mutex_);
  if (gather_) gather_(metrics);
  for (const auto& [reason, rows] : skipped_) metrics.add_skipped(reason, rows);
  return metrics.text();
}

void MetricsFile::keep_replacing() noexcept {
  for (bool failing = false;;) {
    const std::uint32_t ticket = bell_.arm();
    if (stopping_.load(std::memory_order_relaxed)) return;
    bell_.sleep(ticket, std::chrono::seconds(1));
    if (stopping_.load(std::memory_order_relaxed)) return;
    try {
      replace_contents(real_path_, text(), status_);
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

void add_metrics_options(Command& command, std::optional<std::string>& path, bool& lists_keys) {
  const Option metrics = add_metrics_option(command, path);
  command.flag("--metrics-keys", "Name the ten busiest keys there", lists_keys).needs(metrics);
}

}  // namespace weir::tools
