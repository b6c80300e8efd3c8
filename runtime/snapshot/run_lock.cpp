#include "runtime/snapshot/run_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "weir/error.hpp"

namespace weir {
namespace {

[[noreturn]] void cannot_lock(const std::string& path, int error) {
  throw Error(ErrorCode::kSystem,
              "cannot lock " + path + ": " + std::generic_category().message(error));
}

bool is_still_at(int descriptor, const std::string& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

RunLock::RunLock(const std::string& catalog) {
  std::array<char, PATH_MAX> real{};
  if (realpath(catalog.c_str(), real.data()) == nullptr) cannot_lock(catalog, errno);
  path_ = std::string(real.data()) + "-run";
  for (;;) {
    descriptor_ = open(path_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) cannot_lock(path_, errno);
    const int error = flock(descriptor_, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    // The last holder may have removed the file after it was opened here.
    if (error == 0 && is_still_at(descriptor_, path_)) return;
    close(descriptor_);
    if (error == EWOULDBLOCK) {
      throw Error(ErrorCode::kConflict,
                  catalog + " is in use by another run; wait for it, or use another catalog");
    }
    if (error != 0) cannot_lock(path_, error);
  }
}

void RunLock::release() noexcept {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(std::exchange(descriptor_, -1));
}

}  // namespace weir
