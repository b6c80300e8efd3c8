#include "tools/command/signals.hpp"

#include <atomic>
#include <csignal>

namespace weir::tools {
namespace {

std::atomic<bool> was_hung_up{false};  // Relaxed: it publishes nothing but itself.

/// It is never destroyed, as a thread that waits for a silent pipe may outlive main().
io::StopSource& stop_source() {
  static auto* const source = new io::StopSource;
  return *source;
}

void handle(int signal, void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void drain_on_interrupt() {
  stop_source();  // A handler must not be the first to ask for it.
  for (const int signal : {SIGINT, SIGTERM}) {
    handle(signal, [](int) { interrupt(); }, static_cast<int>(SA_RESETHAND | SA_RESTART));
  }
}

io::StopToken stop_token() { return io::StopToken(stop_source()); }

bool interrupted() { return stop_token().requested(); }

void interrupt() { stop_source().request(); }

void forget_interrupt() { stop_source().withdraw(); }

std::atomic<bool>& note_hangups() {
  handle(SIGHUP, [](int) { was_hung_up.store(true, std::memory_order_relaxed); }, SA_RESTART);
  return was_hung_up;
}

bool take_hangup() noexcept { return was_hung_up.exchange(false, std::memory_order_relaxed); }

void ignore_write_signals() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, SIG_IGN, 0);
}

}  // namespace weir::tools
