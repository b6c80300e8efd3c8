#pragma once

#include <stdexcept>
#include <string>

namespace weir {

enum class ErrorCode {
  kProgram,   ///< The program, or a pipe's configuration, is not valid.
  kSchema,    ///< The program is valid, but does not fit the columns it was given.
  kData,      ///< An operator cannot go on with the rows it was given.
  kLimit,     ///< One of `Limits` was passed; the message names it.
  kUsage,     ///< An option or a call that the API does not allow.
  kSystem,    ///< The operating system refused: a file, memory, a thread.
  kConflict,  ///< Another writer changed a catalog first, or is still at it.
  kDamaged,   ///< A file is not what weir wrote, or has a format that is too new.
  kChanged,   ///< Stored state does not fit the program.
  kLate,      ///< A row came too late, under OnLate::kStop.
};

/// What weir throws. The message names the place and the cause. An exception from the user's own
/// sink or callback is passed on as it is.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace weir
