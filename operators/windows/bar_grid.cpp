#include "operators/windows/bar_grid.hpp"

#include <algorithm>
#include <stdexcept>

#include "operators/base/cell.hpp"

namespace weir {
namespace {

using Wide = __int128_t;

constexpr std::int64_t kSecondsPerDay = 86'400;

Wide floor_to(Wide value, Wide unit) { return value - (value % unit + unit) % unit; }

BarGrid::Span clamped(Wide start, Wide end) {
  // kEarliest is left for rows that are no bar's.
  return {static_cast<Time>(std::max<Wide>(start, kEarliest + 1)),
          static_cast<Time>(std::min<Wide>(end, kLatest))};
}

}  // namespace

BarGrid::BarGrid(Time interval, const std::string& zone, std::int64_t tick_ns)
    : interval_(interval), origin_("midnight in " + zone) {
  if (tick_ns <= 0 || 1'000'000'000 % tick_ns != 0) {
    throw std::invalid_argument(
        "needs time in seconds or a fraction of one (--time-unit, Schema::tick)");
  }
  ticks_per_second_ = 1'000'000'000 / tick_ns;
  const Time day = kSecondsPerDay * ticks_per_second_;
  if (interval > day && interval % day != 0) {
    throw std::invalid_argument("needs an interval of at most a day, or of whole days");
  }
  zone_ = NamedZone::find(zone);
  if (!zone_)
    throw std::invalid_argument("names no time zone; use one such as \"America/New_York\"");
}

BarGrid::Span BarGrid::around(Time time) const {
  const auto seconds = zone_ ? floor_to(time, ticks_per_second_) / ticks_per_second_ : 0;
  constexpr std::int64_t kCalendarSeconds = 250'000'000'000;  // Years have four digits.
  if (!zone_ || seconds > kCalendarSeconds || seconds < -kCalendarSeconds) {
    const Wide start = floor_to(time, interval_);
    return clamped(start, start + interval_);
  }

  const auto midnight = [&](Wide day) {
    constexpr Wide kFarthest = Wide{2} * kCalendarSeconds;
    const Wide local = std::clamp<Wide>(day * kSecondsPerDay, -kFarthest, kFarthest);
    return Wide{zone_->instants_of(static_cast<std::int64_t>(local)).first} * ticks_per_second_;
  };
  const Wide wall = seconds + zone_->offset_at(static_cast<std::int64_t>(seconds));
  Wide day = floor_to(wall, kSecondsPerDay) / kSecondsPerDay;
  if (midnight(day + 1) <= time) ++day;  // The clocks went back over midnight.

  if (const Time days = interval_ / (kSecondsPerDay * ticks_per_second_); days > 0) {
    const Wide first = floor_to(day, days);
    return clamped(midnight(first), midnight(first + days));
  }
  const Wide start = midnight(day) + floor_to(time - midnight(day), interval_);
  return clamped(start, std::min(start + interval_, midnight(day + 1)));
}

}  // namespace weir
