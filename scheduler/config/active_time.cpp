#include "scheduler/config/active_time.hpp"

#include <algorithm>
#include <chrono>

#include "scheduler/config/text.hpp"

namespace weir::scheduling {
namespace {

std::int64_t parse_time_of_day(std::string_view text) {
  const auto parts = std::ranges::count(text, ':') + 1;
  std::int64_t seconds = 0;
  for (int part = 0; part < parts; ++part) {
    const std::optional<std::int64_t> number = read_integer(take_until(text, ':'));
    if (parts > 3 || !number || *number < 0) {
      invalid("is not an interval such as 08:00:00-17:30:00");
    }
    seconds = seconds * 60 + std::min(*number, kSecondsPerDay + 1);
  }
  if (seconds > kSecondsPerDay) invalid("has a time later than 24:00:00");
  return seconds;
}

struct Day {
  explicit Day(std::chrono::sys_days day)
      : of_week(std::chrono::weekday(day).c_encoding()),
        of_month(std::chrono::year_month_day(day).day()),
        month(std::chrono::year_month_day(day).month()) {}

  unsigned of_week;
  unsigned of_month;
  unsigned month;
};

/// An instant as a wall clock and a calendar show it.
struct LocalTime {
  Day today;
  Day yesterday;
  std::int64_t second;
  std::int64_t recent_shift;  // By how much the clocks were put forward within the last hour.
};

bool admits(const ActiveEntry& entry, const Day& day) noexcept {
  return (entry.weekdays >> day.of_week & entry.month_days >> day.of_month &
          entry.months >> day.month & 1) != 0;
}

bool is_blacked_out(const ActiveEntry& entry, const LocalTime& time) noexcept {
  bool has_date = false;
  bool by_weekday = false;
  for (const Blackout& item : entry.blackouts) {
    const bool inside = item.interval.start <= time.second && time.second < item.interval.end;
    switch (item.kind) {
      case Blackout::Kind::kWeekday:
        by_weekday = by_weekday || (inside && item.day == time.today.of_week);
        break;
      case Blackout::Kind::kDate:
        if (item.month != time.today.month || item.day != time.today.of_month) break;
        if (inside) return true;
        has_date = true;
        break;
      case Blackout::Kind::kClocksForward:
        if (time.recent_shift > 0) return true;
        break;
      case Blackout::Kind::kClocksBack:
        if (time.recent_shift < 0) return true;
        break;
    }
  }
  return by_weekday && !has_date;
}

std::optional<std::int64_t> threshold_of(const ActiveEntry& entry, const LocalTime& time) noexcept {
  if (is_blacked_out(entry, time)) return std::nullopt;
  for (const auto& [interval, threshold] : entry.windows) {
    const bool wraps = interval.start > interval.end;
    const bool began_today = interval.start <= time.second && (wraps || time.second < interval.end);
    const bool began_yesterday = wraps && time.second < interval.end;
    if ((began_today && admits(entry, time.today)) ||
        (began_yesterday && admits(entry, time.yesterday))) {
      return threshold;
    }
  }
  return std::nullopt;
}

/// The next second of the day at which a window or a blackout begins or ends, or midnight.
std::int64_t next_edge(std::span<const ActiveEntry> entries, std::int64_t second) noexcept {
  std::int64_t next = kSecondsPerDay;
  const auto consider = [&](const Interval& interval) {
    for (const std::int64_t edge : {interval.start, interval.end}) {
      if (edge > second) next = std::min(next, edge);
    }
  };
  for (const ActiveEntry& entry : entries) {
    for (const TimeWindow& window : entry.windows) consider(window.interval);
    for (const Blackout& item : entry.blackouts) consider(item.interval);
  }
  return next;
}

}  // namespace

Interval Interval::parse(std::string_view text) {
  text = without_spaces(text);
  if (text.ends_with('$')) text.remove_suffix(1);
  const std::int64_t start = parse_time_of_day(without_spaces(take_until(text, '-')));
  return {start, parse_time_of_day(without_spaces(text))};
}

Blackout Blackout::parse(std::string_view text) {
  text = without_spaces(text);
  if (text == "timechange0") return {.kind = Kind::kClocksForward};
  if (text == "timechange1") return {.kind = Kind::kClocksBack};

  std::string_view day = take_until(text, ' ');
  Blackout item;
  if (!text.empty()) item.interval = Interval::parse(text);
  if (item.interval.start > item.interval.end) invalid("wraps midnight; give each day an item");
  const auto number = [](std::string_view digits, int least, int most) {
    const std::optional<std::int64_t> value = read_integer(digits);
    if (!value || *value < least || *value > most) {
      invalid("does not start with a weekday from 0 to 7, or a month/day such as 12/25");
    }
    return static_cast<unsigned>(*value);
  };
  if (day.find('/') == std::string_view::npos) {
    item.day = number(day, 0, 7) % 7;
  } else {
    item.kind = Kind::kDate;
    item.month = number(take_until(day, '/'), 1, 12);
    item.day = number(day, 1, 31);
  }
  return item;
}

std::int64_t parse_instant(std::string_view text) {
  const std::optional<std::int64_t> ms =
      DatePattern("yyyy/MM/dd HH:mm:ss z").read(without_spaces(text), TimeZone("UTC"));
  if (!ms) invalid("is not a time such as 2024/02/10 12:00:00 UTC, or the same with +0200");
  return *ms;
}

Allowance allowance_at(std::span<const ActiveEntry> entries, std::int64_t otherwise,
                       const TimeZone& zone, std::int64_t ms) {
  if (entries.empty()) return {otherwise, INT64_MIN, INT64_MAX};
  ms = within_calendar(ms);
  const std::int64_t seconds =
      std::chrono::floor<std::chrono::seconds>(std::chrono::milliseconds(ms)).count();
  const std::int64_t offset = zone.offset_at(seconds);
  const std::chrono::sys_seconds local{std::chrono::seconds(seconds + offset)};
  const auto midnight = std::chrono::floor<std::chrono::days>(local);
  const LocalTime time{Day(midnight), Day(midnight - std::chrono::days(1)),
                       (local - midnight).count(),
                       offset - zone.offset_at(seconds - kSecondsPerHour)};

  std::int64_t until = seconds + next_edge(entries, time.second) - time.second;
  until = zone.next_change(seconds, until);
  until = zone.next_change(seconds - kSecondsPerHour, until - kSecondsPerHour) + kSecondsPerHour;

  Allowance allowance{otherwise, ms, until * 1000};
  for (const ActiveEntry& entry : entries) {
    if (ms >= entry.stop_ms) continue;
    const bool started = ms >= entry.start_ms;
    allowance.until_ms = std::min(allowance.until_ms, started ? entry.stop_ms : entry.start_ms);
    if (const auto threshold = started ? threshold_of(entry, time) : std::nullopt) {
      allowance.threshold = std::max<std::int64_t>(*threshold, 0);
      break;
    }
  }
  return allowance;
}

}  // namespace weir::scheduling
