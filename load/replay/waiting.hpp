#pragma once

#include <poll.h>

#include <array>

#include "io/stop.hpp"
#include "scheduler/clock.hpp"

namespace weir::load {

/// Waits for any of poll()'s `events`, for `patience` at most or until a stop. Returns those that
/// have happened.
inline int await(int descriptor, short events, Nanos patience, io::StopToken stop) noexcept {
  std::array<pollfd, 2> watched{{{descriptor, events, 0}, {stop.descriptor(), POLLIN, 0}}};
  const auto seconds = std::chrono::floor<std::chrono::seconds>(patience);
  const timespec limit{seconds.count(), (patience - seconds).count()};
  ppoll(watched.data(), stop.requested() ? 1 : 2, &limit, nullptr);
  return watched[0].revents;
}

/// A target needs no token, as the driver gives it little patience at a time.
inline void doze(Nanos patience, io::StopToken stop = {}) noexcept {
  if (patience > Nanos(0)) await(-1, 0, patience, stop);
}

}  // namespace weir::load
