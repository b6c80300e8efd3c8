#include "io/files/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "io/failure.hpp"
#include "io/private_file.hpp"
#include "io/text/names.hpp"

namespace weir::io {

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
    : standard_(path == "-"), name_(standard_ ? "standard output" : path) {
  open_file(files);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::open_file(FilesInUse& files) {
  const int opened = standard_ ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(name_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (opened < 0) fail();
  struct stat status{};
  regular_ = !standard_ && fstat(opened, &status) == 0 && S_ISREG(status.st_mode);
  try {
    files.add_output(opened, name_);
    if (regular_ && flock(opened, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw run_failure(name_ + " is in use by another run; wait for it, or write to another file");
    }
  } catch (...) {
    close(opened);
    throw;
  }
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = opened;
}

void OutputFile::begin(std::string header) {
  header_ = std::move(header);
  if (!regular_) return put(header_);
  if (size() == 0) write({});
}

void OutputFile::go_on_after(std::uint64_t bytes, std::string header, Notes notes) {
  notes_ = std::move(notes);
  header_ = std::move(header);
  has_begun_ = true;
  position_ = bytes;
  old_size_ = size();
  if (lseek(descriptor_, static_cast<off_t>(bytes), SEEK_SET) < 0) fail();
  if (old_size_ <= position_) cut_at_position();
}

void OutputFile::reopen(FilesInUse& files) {
  struct stat named{};
  struct stat held{};
  if (!regular_ || fstat(descriptor_, &held) != 0) return;
  if (stat(name_.c_str(), &named) != 0 || named.st_dev != held.st_dev ||
      named.st_ino != held.st_ino) {
    set_aside_rest();
    sync();
    open_file(files);
    if (!regular_) return put(header_);
    go_on_after(size(), header_, notes_);
  }
  write({});
}

void OutputFile::write(std::string_view bytes) {
  if (regular_) prepare_to_write();
  if (position_ < old_size_) {
    // They are written again, as bytes that a failed sync has lost can still be read for a while.
    const std::size_t same = count_already_there(bytes);
    put(bytes.substr(0, same));
    bytes.remove_prefix(same);
    if (position_ >= old_size_) cut_at_position();
    if (!bytes.empty()) set_aside_rest();
  }
  put(bytes);
}

void OutputFile::prepare_to_write() {
  // A log's rotation may empty the file at any time.
  if (!std::exchange(has_begun_, true) || size() < position_) {
    was_emptied_ = position_ > 0;
    if (was_emptied_) position_ = size();
    cut_at_position();
  }
  if (position_ > 0 || header_.empty()) return;
  const std::string header = std::exchange(header_, {});
  write(header);
  header_ = header;
}

/// All of them, if the file has them as far as it goes; otherwise those of the lines that it has.
std::size_t OutputFile::count_already_there(std::string_view bytes) const {
  std::string old(std::min<std::uint64_t>(bytes.size(), old_size_ - position_), '\0');
  std::ifstream(name_, std::ios::binary)
      .seekg(static_cast<std::streamoff>(position_))
      .read(old.data(), std::ssize(old));
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(old, bytes).in1 - old.begin());
  return same == old.size() ? bytes.size() : bytes.substr(0, same).rfind('\n') + 1;
}

void OutputFile::set_aside_rest() {
  if (position_ >= old_size_) return;
  std::string path;
  for (int number = 1; path.empty() || std::filesystem::exists(path); ++number) {
    path = fmt::format("{}.cut-{}", name_, number);
  }
  PrivateFile aside = PrivateFile::named(path);
  std::filesystem::permissions(path, std::filesystem::status(name_).permissions());
  if (position_ > 0) aside.append(header_);
  std::ifstream old(name_, std::ios::binary);
  old.seekg(static_cast<std::streamoff>(position_));
  std::string piece(std::size_t{1} << 20, '\0');
  while (old.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    aside.append({piece.data(), static_cast<std::size_t>(old.gcount())});
  }
  if (!old.eof()) fail();
  aside.sync();
  notes_(fmt::format("the last {} of {} are not among this run's results, and are now in {}",
                     counted(old_size_ - position_, "byte"), name_, path));
  cut_at_position();
}

// Appending leaves no hole if the file is emptied between two writes.
void OutputFile::cut_at_position() {
  old_size_ = 0;
  if ((size() > position_ && ftruncate(descriptor_, static_cast<off_t>(position_)) != 0) ||
      fcntl(descriptor_, F_SETFL, O_APPEND) != 0) {
    fail();
  }
}

void OutputFile::put(std::string_view bytes) {
  position_ += bytes.size();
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

void OutputFile::sync() const {
  if (fdatasync(descriptor_) != 0) fail();
  sync_folder_of(absolute_path(name_));  // A new file's name is kept by its folder.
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

}  // namespace weir::io
