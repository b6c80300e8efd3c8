#pragma once

#include <string>

#include "weir/error.hpp"
#include "weir/schema.hpp"

namespace weir {

/// What ends the run under OnLate::kStop.
inline Error late_error(Time time) {
  return {ErrorCode::kLate, "the row at time " + std::to_string(time) +
                                " is late: a lateness would put it in order, and OnLate::kSkip "
                                "would leave it out"};
}

}  // namespace weir
