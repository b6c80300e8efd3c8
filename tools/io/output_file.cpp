#include "tools/io/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tools/io/failure.hpp"

namespace weir::tools {

void FilesInUse::add_input(const std::string& path, std::string role) {
  struct stat status{};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) return;
  files_.push_back({status.st_dev, status.st_ino, std::move(role)});
}

void FilesInUse::add_output(int descriptor, const std::string& name) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return;
  for (const File& file : files_) {
    if (file.device == status.st_dev && file.inode == status.st_ino) {
      throw usage_failure("will not overwrite " + name + ": it is " + file.role);
    }
  }
  files_.push_back({status.st_dev, status.st_ino, "already an output of this command"});
}

OutputFile::OutputFile(const std::string& path, FilesInUse& files)
    : standard_(path == "-"),
      name_(standard_ ? "standard output" : path),
      descriptor_(standard_ ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
  try {
    files.add_output(descriptor_, name_);
  } catch (...) {
    close(descriptor_);
    throw;
  }
  struct stat status{};
  regular_ = !standard_ && fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  holds_old_contents_ = regular_;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  if (std::exchange(holds_old_contents_, false)) start();
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {  // Whoever started us left the descriptor non-blocking.
      pollfd writable{descriptor_, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail();
    }
  }
}

void OutputFile::finish() {
  write({});
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
}

bool OutputFile::is_terminal() const noexcept { return isatty(descriptor_) == 1; }

std::uint64_t OutputFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail();
  return static_cast<std::uint64_t>(status.st_size);
}

void OutputFile::start_after(std::uint64_t bytes, std::string heading) {
  kept_bytes_ = bytes;
  heading_ = std::move(heading);
}

void OutputFile::start() {
  const auto end = static_cast<off_t>(kept_bytes_);
  if ((end == 0 || size() > kept_bytes_) && ftruncate(descriptor_, end) != 0) fail();
  if (lseek(descriptor_, end, SEEK_SET) < 0) fail();
  write(heading_);
}

void OutputFile::sync() const {
  if (fdatasync(descriptor_) != 0) fail();
  // A new file's name is kept by its folder. Not every file system can be asked for that.
  const std::string path = absolute_path(name_);
  const int folder = open(path.substr(0, path.rfind('/') + 1).c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

void OutputFile::fail() const {
  const int code = errno;
  if (code == EPIPE && standard_) throw OutputClosed();
  throw run_failure("cannot write " + name_ + ": " + describe_errno(code));
}

std::string absolute_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

void print(std::string_view text) {
  FilesInUse none;
  OutputFile("-", none).write(text);
}

void tell(std::string_view message) {
  const std::string line = "weir: " + std::string(message) + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace weir::tools
