#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/named_zone.hpp"

namespace weir::scheduling {

inline constexpr std::int64_t kSecondsPerHour = 3600;
inline constexpr std::int64_t kSecondsPerDay = 24 * kSecondsPerHour;

/// The nearest time whose year has at most four digits, so that sums and dates cannot overflow.
constexpr std::int64_t within_calendar(std::int64_t ms) noexcept {
  return std::clamp<std::int64_t>(ms, -62'135'596'800'000, 253'402'300'799'999);
}

/// A time zone. Copies are cheap, and any number of threads may share one.
class TimeZone {
 public:
  /// An empty name is the process's zone. Throws an Error (kUsage) if there is no such zone.
  explicit TimeZone(const std::string& name);

  /// What to add to these seconds since 1970 to get the local clock.
  [[nodiscard]] std::int64_t offset_at(std::int64_t seconds) const;
  /// The first second after `from` with another offset, or `limit` if none is earlier. `limit` is
  /// at most about a day later.
  [[nodiscard]] std::int64_t next_change(std::int64_t from, std::int64_t limit) const;

 private:
  std::optional<NamedZone> named_;
  bool is_utc_ = false;
};

/// As PipeNode writes it: "2023/11/14.22:13:20.000.UTC".
std::string format_date(std::int64_t ms);

/// Seconds east of UTC, of "UTC", "GMT", "+0200", "-05:00" or an abbreviation such as "EST".
std::optional<std::int64_t> read_zone_offset(std::string_view text);

/// A way to write dates, in the letters of Java's SimpleDateFormat.
class DatePattern {
 public:
  /// Throws if it has a letter that is not supported.
  explicit DatePattern(std::string pattern);

  /// Milliseconds since 1970. `zone` is for a date that names none.
  [[nodiscard]] std::optional<std::int64_t> read(std::string_view text, const TimeZone& zone) const;

 private:
  std::string pattern_;
};

}  // namespace weir::scheduling
