#include "tools/text/zone.hpp"

#include <date/tz.h>

#include <vector>

#include "tools/io/failure.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {

Zone::Zone(const std::string& name) {
  if (same_name(name, "UTC")) return;
  std::vector<std::string> names;
  for (const date::time_zone& zone : date::get_tzdb().zones) {
    if (same_name(zone.name(), name)) {
      zone_ = &zone;
      end_ = begin_;
      return;
    }
    names.push_back(zone.name());
  }
  throw usage_failure("--timezone takes a name such as Europe/Paris, and there is no " +
                      shown(name) + suggestion(name, names));
}

const char* Zone::look_up(std::int64_t local_seconds) {
  const auto info = zone_->get_info(date::local_seconds(std::chrono::seconds(local_seconds)));
  if (info.result == date::local_info::nonexistent) {
    return "does not exist in that time zone, as the clocks went forward";
  }
  if (info.result == date::local_info::ambiguous) {
    return "happened twice in that time zone, as the clocks went back; write it with its offset";
  }
  // The database lists changes up to 2037, and the library takes the last to hold for ever.
  constexpr date::sys_days kLastListedYear = date::year(2037) / 1 / 1;
  constexpr date::sys_days kUnlisted = date::year(2038) / 1 / 1;
  constexpr date::sys_days kNever = date::year(10000) / 1 / 1;
  const bool rules_run_out = info.first.begin >= kLastListedYear && info.first.end > kNever;
  const std::int64_t end =
      (rules_run_out ? date::sys_seconds(kUnlisted) : info.first.end).time_since_epoch().count();
  if (rules_run_out && local_seconds >= end) {
    return "is later than that time zone's known rules; write it with its offset";
  }
  // Stay clear of the changes at both ends, near which a local time may be ambiguous.
  constexpr std::int64_t kMarginSeconds = std::int64_t{2} * 86'400;
  begin_ = info.first.begin.time_since_epoch().count() + kMarginSeconds;
  end_ = end - kMarginSeconds;
  offset_ = info.first.offset.count();
  return nullptr;
}

}  // namespace weir::tools
