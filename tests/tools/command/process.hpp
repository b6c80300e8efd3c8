#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/scratch.hpp"

namespace weir::test {

struct Exit {
  int status = 0;  ///< Negative for a signal.
  std::string out;
  std::string err;
};

/// The weir command, running in a folder with pipes for its input and output.
/// Each wait throws if it lasts a minute.
class Process {
 public:
  /// `arguments` are split at spaces.
  Process(const Scratch& folder, std::string_view arguments);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Collects output meanwhile, so that neither side can block the other.
  void send(std::string_view bytes);
  /// Without its end.
  [[nodiscard]] std::string receive_line();

  void close_input();
  void close_output();
  void interrupt() const;
  void signal(int number) const;

  /// Leaves the input as it is. Exit::out is what receive_line() has not taken.
  [[nodiscard]] Exit wait();

 private:
  void exchange(std::string_view& unsent);

  int id_ = -1;
  int in_ = -1;
  int out_ = -1;
  int err_ = -1;
  Exit exit_;
};

/// A folder that holds some programs:
///   sum.json    [key, value] -> [key, running total]
///   copy.json   any vector, unchanged
///   ports.json  a number, a boolean and a vector of each, on four ports, unchanged
class Workspace : public Scratch {
 public:
  Workspace();

  /// Runs the command to its end.
  Exit weir(std::string_view arguments, std::string_view input = "") const;
};

}  // namespace weir::test
