#include "io/state/catalog_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "io/failure.hpp"

namespace weir::io {

CatalogLock::CatalogLock(const std::string& catalog)
    : descriptor_(open(catalog.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw run_failure("cannot open " + catalog + ": " + describe_errno(errno));
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw run_failure(catalog + " is in use by another run; wait for it, or use another catalog");
}

CatalogLock::~CatalogLock() { close(descriptor_); }

}  // namespace weir::io
