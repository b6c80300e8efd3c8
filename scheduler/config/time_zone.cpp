#include <ctime>

#include "scheduler/config/calendar.hpp"
#include "scheduler/config/text.hpp"
#include "weir/error.hpp"

namespace weir::scheduling {

TimeZone::TimeZone(const std::string& name) {
  is_utc_ = lower_case(name) == "utc";
  if (is_utc_ || name.empty()) return;
  named_ = NamedZone::find(name);
  if (!named_) {
    throw Error(ErrorCode::kUsage,
                "there is no time zone '" + name + "'; give a name such as Europe/Paris");
  }
}

std::int64_t TimeZone::offset_at(std::int64_t seconds) const {
  if (is_utc_) return 0;
  if (named_) return named_->offset_at(seconds);
  const std::time_t time = seconds;
  std::tm local{};
  localtime_r(&time, &local);
  return local.tm_gmtoff;
}

std::int64_t TimeZone::next_change(std::int64_t from, std::int64_t limit) const {
  const std::int64_t offset = offset_at(from);
  if (offset_at(limit) == offset) return limit;
  while (limit - from > 1) {
    const std::int64_t middle = from + (limit - from) / 2;
    (offset_at(middle) == offset ? from : limit) = middle;
  }
  return limit;
}

}  // namespace weir::scheduling
