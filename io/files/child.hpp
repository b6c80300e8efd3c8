#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weir::io {

struct ChildOptions {
  /// Set on top of weir's own. It is how data reaches a command: nothing is pasted into its text.
  std::vector<std::pair<std::string, std::string>> environment;
  /// All of its standard input.
  std::string input;
  /// The most standard output to collect. Without a limit, that goes to weir's standard error.
  std::optional<std::size_t> output_bytes;
  /// Sends it to weir's standard output instead.
  bool shares_output = false;
  /// Unless it is empty, weir's own variables that begin so are not handed on.
  std::string withheld_prefix{};
};

struct ChildExit {
  enum Cause : std::uint8_t { kExited, kSignalled, kTimedOut, kCancelled, kTooMuchOutput };

  Cause cause = kExited;
  int code = 0;  ///< The exit status or the signal.
  std::string output;

  [[nodiscard]] bool succeeded() const noexcept { return cause == kExited && code == 0; }
  /// Completes "the command ...".
  [[nodiscard]] std::string describe() const;
};

/// A command that `sh -c` runs in a process group of its own, so Ctrl-C reaches only weir.
///
/// Thread safety: one thread at a time per Child; any number of Children at once.
class Child {
 public:
  /// Throws a Failure if it cannot be started.
  Child(const std::string& command, ChildOptions options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Kills the group, unless the command was seen to end.
  ~Child();

  /// Call it once. It gives the input and collects the output until the command ends. It kills the
  /// group instead after `patience`, or once the descriptor `cancel` is readable.
  [[nodiscard]] ChildExit wait(std::optional<std::chrono::nanoseconds> patience = std::nullopt,
                               int cancel = -1);

 private:
  struct Descriptor {
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(); }
    void close() noexcept;

    int number = -1;
  };

  void send_input();
  void receive_output(std::string& output);
  void kill_group() noexcept;

  ChildOptions options_;
  std::size_t sent_ = 0;
  int id_ = -1;
  Descriptor input_;
  Descriptor output_;
  Descriptor ending_;  ///< Readable once the shell has ended; none before Linux 5.3.
};

}  // namespace weir::io
