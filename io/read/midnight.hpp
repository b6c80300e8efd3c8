#pragma once

#include <optional>

#include "weir/batch.hpp"

namespace weir::io {

/// Follows times of day that have no dates, through all the files that are read in turn. Sorting
/// them across a midnight would put the second day's rows before the first's.
class MidnightCheck {
 public:
  /// Whether the times so far seem to be of two days, in either direction.
  [[nodiscard]] bool crosses(Time time, Time half_day) noexcept {
    const Time step = time - last_.value_or(time);
    last_ = time;
    has_gone_back_ = has_gone_back_ || step < 0;
    has_leapt_ = has_leapt_ || step > half_day || step < -half_day;
    return has_gone_back_ && has_leapt_;
  }

 private:
  std::optional<Time> last_;
  bool has_gone_back_ = false;
  bool has_leapt_ = false;
};

}  // namespace weir::io
