#include "io/private_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "weir/error.hpp"

namespace weir::io {

PrivateFile PrivateFile::temporary() {
  const char* const chosen = secure_getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = fmt::format("a temporary file in {} (TMPDIR names another folder)", folder);
  std::string path = folder + "/weir-XXXXXX";
  int descriptor = open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0 && errno == EOPNOTSUPP) {  // As on NFS.
    descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(path.c_str());
  }
  return {descriptor, std::move(name)};
}

PrivateFile PrivateFile::named(const std::string& path) {
  PrivateFile file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600), path);
  file.size_ = static_cast<std::uint64_t>(lseek(file.descriptor_, 0, SEEK_END));
  if (file.size_ == 0) sync_folder_of(path);
  return file;
}

PrivateFile::PrivateFile(int descriptor, std::string name)
    : descriptor_(descriptor), name_(std::move(name)) {
  if (descriptor_ < 0) fail("open");
}

PrivateFile::PrivateFile(PrivateFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      size_(other.size_) {}

PrivateFile& PrivateFile::operator=(PrivateFile&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  std::swap(size_, other.size_);
  return *this;
}

PrivateFile::~PrivateFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void PrivateFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(size_));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
    size_ += static_cast<std::uint64_t>(count);
  }
}

void PrivateFile::read(std::uint64_t offset, std::size_t count, Buffer& out) const {
  char* const room = out.room(count);
  for (std::size_t done = 0; done < count;) {
    errno = EIO;  // For a file that has shrunk.
    const ssize_t some =
        pread(descriptor_, room + done, count - done, static_cast<off_t>(offset + done));
    if (some < 0 && errno == EINTR) continue;
    if (some <= 0) fail("read");
    done += static_cast<std::size_t>(some);
  }
  out.end_at(room + count);
}

void PrivateFile::truncate(std::uint64_t size) {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("write");
  size_ = size;
}

void PrivateFile::sync() const {
  if (fdatasync(descriptor_) != 0) fail("write");
}

void PrivateFile::fail(const char* verb) const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorCode::kSystem, fmt::format("cannot {} {}: {}", verb, name_, cause));
}

void sync_folder_of(const std::string& path) {
  const std::string name = path.substr(0, path.rfind('/') + 1) + '.';
  const int folder = open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  const int error = fsync(folder) == 0 ? 0 : errno;
  close(folder);
  if (error == 0 || error == EINVAL) return;
  throw Error(ErrorCode::kSystem, fmt::format("cannot write the folder of {}: {}", path,
                                              std::generic_category().message(error)));
}

}  // namespace weir::io
