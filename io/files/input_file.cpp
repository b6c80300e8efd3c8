#include "io/files/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "io/failure.hpp"

namespace weir::io {
namespace {

constexpr int kPipeBytes = 1 << 20;

std::string name_of(const std::string& path) { return path == "-" ? "standard input" : path; }

std::string cannot_read(const std::string& name, int code) {
  return "cannot read " + name + ": " + describe_errno(code);
}

}  // namespace

std::optional<std::uint64_t> regular_size(const std::string& path) {
  struct stat status{};
  const bool readable = path == "-"
                            ? fstat(STDIN_FILENO, &status) == 0
                            : stat(path.c_str(), &status) == 0 && access(path.c_str(), R_OK) == 0;
  if (!readable) throw usage_failure(cannot_read(name_of(path), errno));
  if (S_ISDIR(status.st_mode)) throw usage_failure(cannot_read(name_of(path), EISDIR));
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

std::optional<std::uint64_t> total_size(std::span<const std::string> paths) {
  if (std::ranges::count(paths, "-") > 1) {
    throw usage_failure("standard input can be read only once");
  }
  std::optional<std::uint64_t> total = 0;
  for (const std::string& path : paths) {
    const std::optional<std::uint64_t> size = regular_size(path);
    total = size && total ? std::optional(*total + *size) : std::nullopt;
  }
  return total;
}

// O_NONBLOCK: opening a named pipe must not wait for its writer where Ctrl-C cannot end the wait.
InputFile::InputFile(const std::string& path, StopToken stop)
    : name_(name_of(path)),
      stop_(stop),
      descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw run_failure(cannot_read(name_, errno));
  struct stat status{};
  fstat(descriptor_, &status);
  if (S_ISREG(status.st_mode)) offset_ = lseek(descriptor_, 0, SEEK_CUR);
  // A roomy pipe lets its writer run while we parse. It is no loss if this is refused.
  if (S_ISFIFO(status.st_mode)) fcntl(descriptor_, F_SETPIPE_SZ, kPipeBytes);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(Buffer& buffer, std::size_t size) {
  while (!ended_ && buffer.size() < size && wait(std::chrono::milliseconds(0))) {
    const std::size_t wanted = size - buffer.size();
    char* const room = buffer.room(wanted);
    const ssize_t count =
        offset_ ? pread(descriptor_, room, wanted, *offset_) : ::read(descriptor_, room, wanted);
    if (count < 0) {
      if (errno == EINTR || errno == EAGAIN) return;
      throw run_failure(cannot_read(name_, errno));
    }
    buffer.end_at(room + count);
    if (offset_) *offset_ += count;
    bytes_read_ += static_cast<std::uint64_t>(count);
    // Ctrl-C also kills a pipe's writer, perhaps in the middle of a number: that is no true end.
    ended_ = count == 0 && !is_stopped();
  }
}

bool InputFile::wait(std::chrono::milliseconds patience) const {
  if (offset_) return !is_stopped();
  std::array<pollfd, 2> watched{{{descriptor_, POLLIN, 0}, {stop_.descriptor(), POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), static_cast<int>(patience.count())) < 0) {
    if (errno != EINTR) throw run_failure(cannot_read(name_, errno));
  }
  return watched[0].revents != 0 && !is_stopped();
}

}  // namespace weir::io
