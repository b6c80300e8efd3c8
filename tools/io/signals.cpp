#include "tools/io/signals.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>

#include "tools/io/failure.hpp"

namespace weir::tools {
namespace {

// Relaxed throughout: the flags publish nothing but themselves.
std::atomic<bool> was_interrupted{false};
std::atomic<bool> was_hung_up{false};
int wake_descriptor = -1;  // Set before the handler is installed.

void handle(int signal, void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

void on_interrupt(int /*signal*/) {
  const int saved_errno = errno;
  was_interrupted.store(true, std::memory_order_relaxed);
  const std::uint64_t one = 1;
  [[maybe_unused]] const auto written = write(wake_descriptor, &one, sizeof one);
  errno = saved_errno;
}

}  // namespace

void drain_on_interrupt() {
  wake_descriptor = eventfd(0, EFD_CLOEXEC);
  if (wake_descriptor < 0) throw run_failure("cannot watch for Ctrl-C: " + describe_errno(errno));
  for (const int signal : {SIGINT, SIGTERM}) {
    handle(signal, on_interrupt, static_cast<int>(SA_RESETHAND | SA_RESTART));
  }
}

bool interrupted() noexcept { return was_interrupted.load(std::memory_order_relaxed); }

int interrupt_descriptor() noexcept { return wake_descriptor; }

void interrupt() noexcept { on_interrupt(SIGINT); }

void forget_interrupt() noexcept { was_interrupted.store(false, std::memory_order_relaxed); }

void note_hangups() {
  handle(SIGHUP, [](int) { was_hung_up.store(true, std::memory_order_relaxed); }, SA_RESTART);
}

bool has_hangup() noexcept { return was_hung_up.load(std::memory_order_relaxed); }

bool take_hangup() noexcept {
  return has_hangup() && was_hung_up.exchange(false, std::memory_order_relaxed);
}

void ignore_write_signals() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, SIG_IGN, 0);
}

}  // namespace weir::tools
