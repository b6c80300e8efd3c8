#pragma once

#include <atomic>

#include "io/stop.hpp"

namespace weir::tools {

/// From now on the first Ctrl-C or SIGTERM only sets interrupted(); a second ends the process.
void drain_on_interrupt();

[[nodiscard]] bool interrupted();

/// For the libraries.
[[nodiscard]] io::StopToken stop_token();

/// Does what Ctrl-C would, to end the waits of other threads.
void interrupt();
/// Lets regular files be read again after that. A wait for anything else still ends at once.
void forget_interrupt();

/// From now on SIGHUP only sets this flag, which take_hangup() reads and clears.
std::atomic<bool>& note_hangups();
[[nodiscard]] bool take_hangup() noexcept;

/// Makes a closed pipe or a file past its size limit an error of write(), not a fatal signal.
void ignore_write_signals();

}  // namespace weir::tools
