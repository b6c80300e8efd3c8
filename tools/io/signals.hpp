#pragma once

namespace weir::tools {

/// From now on the first Ctrl-C or SIGTERM only sets interrupted(); a second ends the process.
void drain_on_interrupt();

[[nodiscard]] bool interrupted() noexcept;

/// Becomes readable once interrupted(), so that a wait on any thread can end; -1 if none can come.
[[nodiscard]] int interrupt_descriptor() noexcept;

/// Makes a closed pipe or a file past its size limit an error of write(), not a fatal signal.
void ignore_write_signals();

}  // namespace weir::tools
