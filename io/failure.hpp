#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <system_error>

#include "weir/error.hpp"

namespace weir::io {

enum class ExitStatus {
  kSuccess = 0,
  kFailed = 1,  ///< Bad data, or a failure while running.
  kUsage = 2,   ///< A bad command line, program or configuration.
  kMissed = 3,  ///< A --require or --compare that does not hold.
};

/// Ends the command with a message for the user.
class Failure : public std::runtime_error {
 public:
  Failure(ExitStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] ExitStatus status() const noexcept { return status_; }

 private:
  ExitStatus status_;
};

inline Failure run_failure(const std::string& message) { return {ExitStatus::kFailed, message}; }
inline Failure usage_failure(const std::string& message) { return {ExitStatus::kUsage, message}; }

inline std::string describe_errno(int code) { return std::generic_category().message(code); }

/// Adds to a message's first line: any others point into a formula.
inline std::string with_remark(std::string message, const std::string& remark) {
  return message.insert(std::min(message.find('\n'), message.size()), " (" + remark + ')');
}

/// The library's message, with what a user of the command can do about it.
inline std::string explain(const Error& error) {
  if (error.code() == ErrorCode::kChanged) {
    return error.what() +
           std::string("\n(--allow-changes lets these start afresh, and keeps all other state)");
  }
  if (error.code() == ErrorCode::kLate) {
    return with_remark(error.what(), "see --lateness, --sort and --late skip");
  }
  if (error.code() != ErrorCode::kLimit) return error.what();
  return with_remark(error.what(), "--limit NAME=VALUE changes a limit");
}

/// Ends the command quietly: whoever read its output has seen enough.
class OutputClosed : public std::exception {};

}  // namespace weir::io
