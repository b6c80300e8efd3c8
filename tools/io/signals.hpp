#pragma once

namespace weir::tools {

/// From now on the first Ctrl-C or SIGTERM only sets interrupted(); a second ends the process.
void drain_on_interrupt();

[[nodiscard]] bool interrupted() noexcept;

/// Becomes readable once interrupted(), so that a wait on any thread can end; -1 if none can come.
[[nodiscard]] int interrupt_descriptor() noexcept;

/// Does what Ctrl-C would, to end the waits of other threads.
void interrupt() noexcept;
/// Lets regular files be read again after that. A wait for anything else still ends at once.
void forget_interrupt() noexcept;

/// From now on SIGHUP only makes the next take_hangup() true.
void note_hangups();
[[nodiscard]] bool has_hangup() noexcept;
[[nodiscard]] bool take_hangup() noexcept;

/// Makes a closed pipe or a file past its size limit an error of write(), not a fatal signal.
void ignore_write_signals();

}  // namespace weir::tools
