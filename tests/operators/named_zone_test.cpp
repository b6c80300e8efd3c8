#include "support/named_zone.hpp"

#include <doctest/doctest.h>

#include <chrono>

#include "operators/windows/bar_grid.hpp"

namespace weir::test {
namespace {

// Made by `zic -b slim`: it lists New York's changes up to 2007, and then has only their rule.
constexpr const char* kSlimZones = WEIR_SOURCE_DIR "/tests/operators/slim_zones";
constexpr std::int64_t kOneHour = 3600;

std::int64_t seconds_at(int year, int month, int day, int hour) {
  const std::chrono::sys_days days = std::chrono::year(year) / month / day;
  return (std::int64_t{days.time_since_epoch().count()} * 24 + hour) * kOneHour;
}

TEST_CASE("a zone follows its rule past the changes that its file lists") {
  for (const std::string& folder : {std::string(kSlimZones), NamedZone::system_folder()}) {
    const NamedZone zone = NamedZone::find("america/new_york", folder).value();
    for (const int year : {1990, 2024, 2040, 2261, 2500, 9999}) {
      CAPTURE(year);
      for (const auto& [month, hours] : {std::pair{1, -5}, {7, -4}, {12, -5}}) {
        const std::int64_t utc = seconds_at(year, month, 15, 12);
        CHECK(zone.offset_at(utc) == hours * kOneHour);
        CHECK(zone.instants_of(utc + hours * kOneHour).first == utc);
        const NamedZone::Period period = zone.steady_around(utc);
        CHECK((period.begin <= utc && utc < period.end));
        CHECK(period.end - period.begin < kOneHour * 24 * 250);
      }
    }

    const std::int64_t spring = seconds_at(2040, 3, 11, 7);
    const std::int64_t autumn = seconds_at(2040, 11, 4, 6);
    for (const std::int64_t utc : {spring, autumn - 1}) {
      CHECK(zone.steady_around(utc).begin == spring);
      CHECK(zone.steady_around(utc).end == autumn);
    }
    const NamedZone::Instants skipped = zone.instants_of(seconds_at(2040, 3, 11, 2) + 1800);
    CHECK(skipped.skipped);
    CHECK(skipped.first == spring);
    const NamedZone::Instants repeated = zone.instants_of(seconds_at(2040, 11, 4, 1));
    CHECK(repeated.first == autumn - kOneHour);
    CHECK(repeated.last == autumn);
  }
}

TEST_CASE("only a zone's name finds a zone") {
  CHECK(NamedZone::names(kSlimZones) == std::vector<std::string>{"America/New_York"});
  CHECK(NamedZone::names("/no/such/folder").empty());
  for (const char* name : {"", "America", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC", "zone.tab"})
    CHECK_FALSE(NamedZone::find(name));
}

TEST_CASE("a day's bar follows summer time after 2037") {
  const BarGrid days(24 * kOneHour, "America/New_York", 1'000'000'000);
  const BarGrid::Span long_day = days.around(seconds_at(2040, 11, 4, 12));
  CHECK(long_day.start == seconds_at(2040, 11, 4, 4));
  CHECK(long_day.end == seconds_at(2040, 11, 5, 5));
}

}  // namespace
}  // namespace weir::test
