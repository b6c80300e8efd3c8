#include "io/text/zone.hpp"

#include "io/failure.hpp"
#include "io/text/names.hpp"

namespace weir::io {

Zone::Zone(const std::string& name) {
  if (same_name(name, "UTC")) return;
  zone_ = NamedZone::find(trimmed(name));
  if (!zone_) {
    throw usage_failure("--timezone takes a name such as Europe/Paris, and there is no " +
                        shown(name) + suggestion(name, NamedZone::names()));
  }
  end_ = begin_;
}

bool Zone::changes_near(std::int64_t utc_seconds) const {
  constexpr std::int64_t kDay = 86'400;
  return zone_ && zone_->offset_at(utc_seconds - kDay) != zone_->offset_at(utc_seconds + kDay);
}

const char* Zone::look_up(std::int64_t& seconds, std::int64_t& repeat) {
  if (!zone_) return nullptr;
  const NamedZone::Instants instants = zone_->instants_of(seconds);
  if (instants.skipped) return "does not exist in that time zone, as the clocks went forward";

  // Stay clear of the changes at both ends, near which a local time may be repeated.
  constexpr std::int64_t kMarginSeconds = std::int64_t{2} * 86'400;
  const NamedZone::Period period = zone_->steady_around(instants.first);
  begin_ = period.begin + kMarginSeconds;
  end_ = period.end - kMarginSeconds;
  offset_ = seconds - instants.first;

  seconds = instants.first;
  repeat = instants.last - instants.first;
  return nullptr;
}

}  // namespace weir::io
