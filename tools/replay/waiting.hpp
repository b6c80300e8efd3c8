#pragma once

#include <poll.h>

#include <array>

#include "scheduler/clock.hpp"
#include "tools/io/signals.hpp"

namespace weir::tools {

/// Waits for any of poll()'s `events`, for `patience` at most or until Ctrl-C. Returns those that
/// have happened.
inline int await(int descriptor, short events, Nanos patience) noexcept {
  std::array<pollfd, 2> watched{{{descriptor, events, 0}, {interrupt_descriptor(), POLLIN, 0}}};
  const auto seconds = std::chrono::floor<std::chrono::seconds>(patience);
  const timespec limit{seconds.count(), (patience - seconds).count()};
  ppoll(watched.data(), interrupted() ? 1 : 2, &limit, nullptr);
  return watched[0].revents;
}

inline void doze(Nanos patience) noexcept {
  if (patience > Nanos(0)) await(-1, 0, patience);
}

}  // namespace weir::tools
