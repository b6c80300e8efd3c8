#include "support/named_zone.hpp"

#include <absl/time/time.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace weir {

struct NamedZone::Rules {
  absl::TimeZone zone;
};

std::string NamedZone::system_folder() {
  const char* folder = std::getenv("TZDIR");  // NOLINT(concurrency-mt-unsafe): weir sets none.
  return folder != nullptr && *folder != '\0' ? folder : "/usr/share/zoneinfo";
}

std::vector<std::string> NamedZone::names(const std::string& folder) {
  std::vector<std::string> found;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    std::string name = entry->path().lexically_relative(folder);
    // Zones begin with a capital, unlike the tables and the copies in posix/ and right/.
    if (name[0] < 'A' || name[0] > 'Z') {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(error)) {
      found.push_back(std::move(name));
    }
  }
  std::ranges::sort(found);
  return found;
}

std::optional<NamedZone> NamedZone::find(std::string_view name, const std::string& folder) {
  // Only a listed name is opened, so a name cannot lead out of the folder.
  for (const std::string& listed : names(folder)) {
    if (listed.size() != name.size() || strncasecmp(listed.c_str(), name.data(), name.size()) != 0)
      continue;
    Rules rules;
    if (absl::LoadTimeZone((std::filesystem::absolute(folder) / listed).string(), &rules.zone))
      return NamedZone(std::make_shared<const Rules>(rules));
  }
  return std::nullopt;
}

std::int64_t NamedZone::offset_at(std::int64_t utc) const {
  return rules_->zone.At(absl::FromUnixSeconds(utc)).offset;
}

NamedZone::Instants NamedZone::instants_of(std::int64_t local) const {
  const absl::TimeZone::TimeInfo info = rules_->zone.At(absl::CivilSecond() + local);
  const bool skipped = info.kind == absl::TimeZone::TimeInfo::SKIPPED;
  return {absl::ToUnixSeconds(skipped ? info.trans : info.pre),
          absl::ToUnixSeconds(skipped ? info.trans : info.post), skipped};
}

NamedZone::Period NamedZone::steady_around(std::int64_t utc) const {
  // Abseil lists a rule's changes for 400 years, which is well past this one.
  constexpr std::int64_t kYear2300 = 10'413'792'000;
  if (utc >= kYear2300) return {utc, utc + 1};

  const absl::TimeZone& zone = rules_->zone;
  absl::TimeZone::CivilTransition change;
  const auto instant = [&] { return absl::ToUnixSeconds(zone.At(change.to).trans); };
  const absl::Time time = absl::FromUnixSeconds(utc);
  Period period{INT64_MIN, kYear2300};
  if (zone.PrevTransition(time + absl::Seconds(1), &change)) period.begin = instant();
  if (zone.NextTransition(time, &change)) period.end = instant();
  return period;
}

}  // namespace weir
