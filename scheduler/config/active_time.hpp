#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "scheduler/config/calendar.hpp"

namespace weir::scheduling {

/// Seconds of the local day, from `start` to just before `end`. It wraps midnight if start > end.
struct Interval {
  /// "08:00:00-12:00:00". Throws if it is not valid.
  static Interval parse(std::string_view text);

  std::int64_t start = 0;
  std::int64_t end = kSecondsPerDay;
};

struct TimeWindow {
  Interval interval;
  std::optional<std::int64_t> threshold;
};

struct Blackout {
  enum class Kind : std::uint8_t { kWeekday, kDate, kClocksForward, kClocksBack };

  /// "0", "12/25 12:00:00-13:00:00" or "timechange0". Throws if it is not valid.
  static Blackout parse(std::string_view text);

  Kind kind = Kind::kWeekday;
  unsigned month = 0;
  unsigned day = 0;  ///< Of the week from Sunday, or of the month.
  Interval interval;
};

/// One entry of a ruleset's ActiveTime.
struct ActiveEntry {
  // Bit n admits day or month n.
  std::uint32_t weekdays = UINT32_MAX;
  std::uint32_t month_days = UINT32_MAX;
  std::uint32_t months = UINT32_MAX;
  std::int64_t start_ms = INT64_MIN;
  std::int64_t stop_ms = INT64_MAX;
  std::vector<Blackout> blackouts;
  std::vector<TimeWindow> windows;
};

/// "2024/02/10 12:00:00 UTC" in milliseconds since 1970. Throws if it is not valid.
std::int64_t parse_instant(std::string_view text);

/// A threshold, and a stretch of time for which it is sure to hold.
struct Allowance {
  std::int64_t threshold = 0;
  std::int64_t from_ms = 0;
  std::int64_t until_ms = 0;  ///< Excluded.
};

Allowance allowance_at(std::span<const ActiveEntry> entries, std::int64_t otherwise,
                       const TimeZone& zone, std::int64_t ms);

}  // namespace weir::scheduling
