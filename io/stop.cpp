#include "io/stop.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "weir/error.hpp"

namespace weir::io {

StopSource::StopSource() : descriptor_(eventfd(0, EFD_CLOEXEC)) {
  if (descriptor_ >= 0) return;
  throw Error(ErrorCode::kSystem,
              "cannot make an eventfd: " + std::generic_category().message(errno));
}

StopSource::~StopSource() { close(descriptor_); }

void StopSource::request() noexcept {
  const int saved_errno = errno;
  requested_.store(true, std::memory_order_relaxed);
  const std::uint64_t one = 1;
  [[maybe_unused]] const auto written = write(descriptor_, &one, sizeof one);
  errno = saved_errno;
}

}  // namespace weir::io
