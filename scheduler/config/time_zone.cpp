#include <date/tz.h>

#include <ctime>

#include "scheduler/config/calendar.hpp"
#include "scheduler/config/text.hpp"
#include "weir/error.hpp"

namespace weir::scheduling {

TimeZone::TimeZone(const std::string& name) {
  const std::string wanted = lower_case(name);
  is_utc_ = wanted == "utc";
  if (is_utc_ || name.empty()) return;
  for (const date::time_zone& zone : date::get_tzdb().zones) {
    if (lower_case(zone.name()) == wanted) named_ = &zone;
  }
  if (named_ == nullptr) {
    throw Error(ErrorCode::kUsage,
                "there is no time zone '" + name + "'; give a name such as Europe/Paris");
  }
}

std::int64_t TimeZone::offset_at(std::int64_t seconds) const {
  if (is_utc_) return 0;
  if (named_ == nullptr) {
    const std::time_t time = seconds;
    std::tm local{};
    localtime_r(&time, &local);
    return local.tm_gmtoff;
  }
  // The database lists changes up to 2037. A later year follows the last listed one whose March to
  // December has the same calendar.
  const date::sys_seconds time{std::chrono::seconds(seconds)};
  const date::year year = date::year_month_day(date::floor<date::days>(time)).year();
  const auto march_of = [](date::year of) { return date::sys_days(of / 3 / 1); };
  date::year listed = std::min(year, date::year(2037));
  while (date::weekday(march_of(listed)) != date::weekday(march_of(year))) --listed;
  return named_->get_info(time - (march_of(year) - march_of(listed))).offset.count();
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
