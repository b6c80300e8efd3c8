#pragma once

#include <cstddef>
#include <string>

#include "weir/error.hpp"
#include "weir/schema.hpp"

namespace weir {

/// `name` is the member of Limits.
inline Error limit_error(const std::string& what, const char* name, std::size_t limit) {
  return {ErrorCode::kLimit, what + ": the limit '" + name + "' is " + std::to_string(limit)};
}

/// What ends the run under OnLate::kStop.
inline Error late_error(Time time) {
  return {ErrorCode::kLate, "the row at time " + std::to_string(time) +
                                " is late: a lateness would put it in order, and OnLate::kSkip "
                                "would leave it out"};
}

}  // namespace weir
