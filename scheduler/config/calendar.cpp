#include "scheduler/config/calendar.hpp"

#include <fmt/core.h>

#include <array>
#include <span>
#include <utility>

#include "scheduler/config/text.hpp"

namespace weir::scheduling {
namespace {

constexpr std::string_view kDateLetters = "yMdHkhKmsSaEzZX";
constexpr std::string_view kNumericDateLetters = "yMdHkhKmsS";

constexpr bool is_letter(char c) noexcept { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

/// Removes and returns the longest start of `text`, up to `most` characters, that is all `wanted`.
template <class Wanted>
std::string_view take_while(std::string_view& text, Wanted wanted, std::size_t most = SIZE_MAX) {
  std::size_t length = 0;
  while (length < std::min(text.size(), most) && wanted(text[length])) ++length;
  const std::string_view part = text.substr(0, length);
  text.remove_prefix(length);
  return part;
}

/// Calls `field(letter, count, rest of the pattern)` and `literal(character)` while they succeed.
template <class Field, class Literal>
bool walk_pattern(std::string_view pattern, Field field, Literal literal) {
  for (bool quoted = false; !pattern.empty();) {
    const char c = pattern[0];
    if (!quoted && is_letter(c)) {
      const std::size_t count = take_while(pattern, [c](char next) { return next == c; }).size();
      if (!field(c, count, pattern)) return false;
    } else if (c == '\'' && !pattern.starts_with("''")) {
      quoted = !quoted;
      pattern.remove_prefix(1);
    } else {
      if (!literal(c)) return false;
      pattern.remove_prefix(c == '\'' ? 2 : 1);
    }
  }
  return true;
}

struct DateFields {
  /// Takes one field from the start of `text`.
  bool take(char letter, std::size_t count, bool abuts_number, std::string_view& text) {
    if (letter == 'z' || letter == 'Z' || letter == 'X') {
      offset = read_zone_offset(take_while(text, [](char c) {
        return is_letter(c) || is_digit(c) || c == '+' || c == '-' || c == ':';
      }));
      return offset.has_value();
    }
    if (letter == 'E' || letter == 'a' || (letter == 'M' && count >= 3)) {
      return set_by_name(letter, lower_case(take_while(text, is_letter)));
    }
    take_while(text, [](char c) { return c == ' '; });
    const std::string_view digits = take_while(text, is_digit, abuts_number ? count : 9);
    const std::optional<std::int64_t> number = read_integer(digits);
    if (!number) return false;
    const bool short_year = letter == 'y' && count <= 2 && digits.size() == 2;
    set(letter, *number + (!short_year ? 0 : *number < 69 ? 2000 : 1900));
    return true;
  }

  bool set_by_name(char letter, const std::string& name) {
    if (letter == 'E') return !name.empty();
    afternoon = afternoon || name == "pm";
    if (letter == 'a') return name == "am" || name == "pm";
    const std::size_t at =
        std::string_view("jan feb mar apr may jun jul aug sep oct nov dec").find(name.substr(0, 3));
    month = static_cast<std::int64_t>(at / 4) + 1;
    return name.size() >= 3 && at != std::string_view::npos;
  }

  void set(char letter, std::int64_t number) {
    if (letter == 'y') year = number;
    if (letter == 'M') month = number;
    if (letter == 'd') day = number;
    if (letter == 'H' || letter == 'K') hour = number;
    if (letter == 'k') hour = number == 24 ? 0 : number;
    if (letter == 'h') hour = number == 12 ? 0 : number;
    if (letter == 'm') minute = number;
    if (letter == 's') second = number;
    if (letter == 'S') millisecond = number;
  }

  [[nodiscard]] std::optional<std::int64_t> local_seconds() const {
    if (year > 9999 || month > 12 || day > 31 || hour > 24 || minute > 59 || second > 60) return {};
    const auto date =
        std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
    if (!date.ok()) return std::nullopt;
    return std::chrono::sys_days(date).time_since_epoch().count() * kSecondsPerDay +
           (afternoon && hour < 12 ? hour + 12 : hour) * kSecondsPerHour + minute * 60 + second;
  }

  std::int64_t year = 1970, month = 1, day = 1, hour = 0, minute = 0, second = 0, millisecond = 0;
  bool afternoon = false;
  std::optional<std::int64_t> offset;
};

}  // namespace

std::string format_date(std::int64_t ms) {
  const std::chrono::sys_time<std::chrono::milliseconds> time{
      std::chrono::milliseconds(within_calendar(ms))};
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}/{:02}/{:02}.{:02}:{:02}:{:02}.{:03}.UTC", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::optional<std::int64_t> read_zone_offset(std::string_view text) {
  constexpr std::pair<std::string_view, int> kHours[] = {
      {"UTC", 0},  {"GMT", 0},  {"Z", 0},    {"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5},
      {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}, {"CET", 1},  {"CEST", 2}, {"JST", 9}};
  for (const auto& [name, hours] : kHours) {
    if (text == name) return hours * kSecondsPerHour;
  }
  if (text.starts_with("GMT")) text.remove_prefix(3);
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const int sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(1);
  const std::optional<std::int64_t> hours = read_integer(take_while(text, is_digit, 2));
  if (text.starts_with(':')) text.remove_prefix(1);
  const std::string_view minute_digits = take_while(text, is_digit, 2);
  const std::int64_t minutes = read_integer(minute_digits).value_or(0);
  if (!hours || *hours > 23 || minutes > 59 || minute_digits.size() == 1 || !text.empty())
    return {};
  return sign * (*hours * kSecondsPerHour + minutes * 60);
}

DatePattern::DatePattern(std::string pattern) : pattern_(std::move(pattern)) {
  const auto check = [](char letter, std::size_t, std::string_view) {
    if (kDateLetters.find(letter) != std::string_view::npos) return true;
    invalid(fmt::format("has the letter '{}'; those supported are {}", letter, kDateLetters));
  };
  walk_pattern(pattern_, check, [](char) { return true; });
}

std::optional<std::int64_t> DatePattern::read(std::string_view text, const TimeZone& zone) const {
  DateFields fields;
  const auto field = [&](char letter, std::size_t count, std::string_view rest) {
    const bool abuts_number = rest.find_first_of(kNumericDateLetters) == 0;
    return fields.take(letter, count, abuts_number, text);
  };
  const auto literal = [&](char c) {
    return !take_while(text, [c](char next) { return next == c; }, 1).empty();
  };
  if (!walk_pattern(pattern_, field, literal) || !text.empty()) return std::nullopt;
  const std::optional<std::int64_t> local = fields.local_seconds();
  if (!local) return std::nullopt;
  const std::int64_t offset =
      fields.offset ? *fields.offset : zone.offset_at(*local - zone.offset_at(*local));
  return (*local - offset) * 1000 + fields.millisecond;
}

}  // namespace weir::scheduling
