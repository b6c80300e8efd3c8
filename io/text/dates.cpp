#include "io/text/dates.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "io/text/names.hpp"
#include "io/text/scanner.hpp"

namespace weir::io {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kDayNames{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

/// POSIX's rule for a year of two digits.
int full_year(int year) { return year + (year < 69 ? 2000 : 1900); }

void skip_blanks(Scanner& in) {
  while (in.take_space()) continue;
}

/// Takes one of `names`, or three or more of its first letters. Counts from 1; 0 is none.
int take_name(Scanner& in, std::span<const std::string_view> names) {
  Scanner ahead = in;
  const std::string_view word = ahead.take_letters();
  for (std::size_t i = 0; word.size() >= 3 && i < names.size(); ++i) {
    if (!same_name(word, names[i].substr(0, word.size()))) continue;
    ahead.take('.');
    in = ahead;
    return static_cast<int>(i + 1);
  }
  return 0;
}

bool take_year(Scanner& in, int& year, bool& is_short) {
  const std::string_view digits = in.take_digits();
  is_short = digits.size() == 2;
  return Scanner(digits).take_number(2, 4, year) && (is_short || digits.size() == 4);
}

bool take_full_year(Scanner& in, Date& date) {
  bool is_short = false;
  if (!take_year(in, date.year, is_short)) return false;
  if (is_short) date.year = full_year(date.year);
  return true;
}

void take_ordinal_ending(Scanner& in) {
  for (const std::string_view ending : {"st", "nd", "rd", "th"}) {
    if (in.take(ending)) return;
  }
}

bool take_fraction(Scanner& in, Date& date) {
  if (!in.take('.') && !in.take(',')) return true;
  date.fraction = in.take_digits();
  return !date.fraction.empty();
}

bool take_half_day(Scanner& in, Date& date) {
  Scanner ahead = in;
  ahead.take_space();
  const char half = ascii_lower(ahead.take_any("APap"));
  if (half == 0 || !(ahead.take(".m.") || ahead.take_any("Mm") != 0)) return true;
  in = ahead;
  if (date.hour < 1 || date.hour > 12) return false;
  date.hour = date.hour % 12 + (half == 'p' ? 12 : 0);
  return true;
}

bool take_clock(Scanner& in, Date& date) {
  date.has_clock = true;
  if (!in.take_number(1, 2, date.hour) || !in.take(':') || !in.take_number(2, 2, date.minute)) {
    return false;
  }
  if (in.take(':') && !(in.take_number(2, 2, date.second) && take_fraction(in, date))) return false;
  return in.rest().size() < 2 || take_half_day(in, date);
}

/// ISO 8601's basic form: 093000.
bool take_compact_clock(Scanner& in, Date& date) {
  date.has_clock = true;
  if (!in.take_number(2, 2, date.hour) || !in.take_number(2, 2, date.minute)) return false;
  const bool has_seconds = !in.done() && is_digit(in.rest()[0]);
  return !has_seconds || (in.take_number(2, 2, date.second) && take_fraction(in, date));
}

/// CST, IST, BST and the like are left out, as each stands for several zones.
std::optional<int> hours_east(std::string_view zone) {
  constexpr std::array<std::pair<std::string_view, int>, 18> kZones{{{"Z", 0},
                                                                     {"z", 0},
                                                                     {"UTC", 0},
                                                                     {"GMT", 0},
                                                                     {"UT", 0},
                                                                     {"EST", -5},
                                                                     {"EDT", -4},
                                                                     {"MST", -7},
                                                                     {"MDT", -6},
                                                                     {"PST", -8},
                                                                     {"PDT", -7},
                                                                     {"WET", 0},
                                                                     {"WEST", 1},
                                                                     {"CET", 1},
                                                                     {"CEST", 2},
                                                                     {"EET", 2},
                                                                     {"EEST", 3},
                                                                     {"JST", 9}}};
  for (const auto& [name, hours] : kZones) {
    if (name == zone) return hours;
  }
  return std::nullopt;
}

/// A name, an offset or both, if one is next.
bool take_zone(Scanner& in, Date& date) {
  in.take(' ');
  const std::string_view name = in.take_letters();
  if (!name.empty()) {
    const std::optional<int> hours = hours_east(name);
    date.unknown_zone = !hours;
    date.offset_minutes = 60 * hours.value_or(0);
    if (name.size() > 5 || same_name(name, "am") || same_name(name, "pm")) return false;
    if (hours != 0) return true;
  }
  const char sign = in.take_any("+-");
  if (sign == 0) return true;
  int hours = 0;
  int minutes = 0;
  if (!in.take_number(name.empty() ? 2 : 1, 2, hours)) return false;
  const bool has_minutes = in.take(':') || (!in.done() && is_digit(in.rest()[0]));
  if (has_minutes && !in.take_number(2, 2, minutes)) return false;
  date.offset_minutes = (sign == '-' ? -1 : 1) * (hours * 60 + minutes);
  return hours < 24 && minutes < 60;
}

/// Go, Java and JavaScript put the zone's name after its offset.
bool is_zone_remark(std::string_view text) {
  Scanner in(text);
  if (in.take('[')) return text.ends_with(']');
  if (in.take(" (")) return text.ends_with(')');
  return in.take(' ') && !in.take_letters().empty() && in.done();
}

/// All that may follow the day.
bool scan_after_day(Scanner& in, Date& date, bool compact = false) {
  if (in.done()) return true;
  if (in.take_any("Tt:_-") == 0 && !(compact && is_digit(in.rest()[0]))) {
    in.take(',');
    if (!in.take_space()) return false;
    skip_blanks(in);
    in.take("at ");
  }
  compact = compact && in.rest().substr(0, 3).find(':') == std::string_view::npos;
  if (!(compact ? take_compact_clock(in, date) : take_clock(in, date))) return false;
  if (in.done()) return true;
  return take_zone(in, date) && (in.done() || (date.offset_minutes && is_zone_remark(in.rest())));
}

/// What follows the year in 2024-01-31, 2024-Jan-31, 2024-01 and 20240131T093000.
bool scan_after_year(Scanner& in, Date& date) {
  const char separator = in.take_any("-/.");
  if (separator == 0) {
    return in.take_number(2, 2, date.month) && in.take_number(2, 2, date.day) &&
           scan_after_day(in, date, true);
  }
  if (!in.take_number(1, 2, date.month)) date.month = take_name(in, kMonthNames);
  date.day = 1;
  if (in.done()) return separator == '-' && date.month >= 1 && date.month <= 12;
  return in.take(separator) && in.take_number(1, 2, date.day) && scan_after_day(in, date);
}

/// What follows the month in "Jan 31, 2024" and date(1)'s "Jan 31 09:30:00 UTC 2024".
bool scan_after_month(Scanner& in, Date& date) {
  if (in.take_any("-/") == 0) skip_blanks(in);
  if (!in.take_number(1, 2, date.day)) return false;
  take_ordinal_ending(in);
  if (in.take_any(",-/") == 0 && !in.take_space()) return false;
  skip_blanks(in);
  if (in.rest().substr(0, 3).find(':') == std::string_view::npos) {
    return take_full_year(in, date) && scan_after_day(in, date);
  }
  if (!take_clock(in, date) || !take_zone(in, date)) return false;
  skip_blanks(in);
  return in.take_number(4, 4, date.year) && in.done();
}

/// 31 Jan 2024, 31-Jan-24, 31/01/2024 and 1/31/24.
bool scan_from_number(Scanner& in, Date& date) {
  if (!in.take_number(1, 2, date.day)) return false;
  take_ordinal_ending(in);
  const char separator = in.take_any("-/.");
  in.take_space();
  date.month = take_name(in, kMonthNames);
  if (date.month != 0) {
    in.take_any("-/,");
    in.take_space();
    return take_full_year(in, date) && scan_after_day(in, date);
  }
  date.separator = separator;
  if (separator == 0 || !in.take_number(1, 2, date.month) || !in.take(separator)) return false;
  in.take_space();
  return take_year(in, date.year, date.short_year) && scan_after_day(in, date);
}

/// Nearly every date is 2024-01-31T09:30:00, perhaps with a fraction and a Z, and its digits have
/// fixed places.
bool scan_usual_date(std::string_view text, Date& date) {
  constexpr std::size_t kLength = 19;
  if (text.size() < kLength || text[4] != '-' || text[7] != '-' ||
      (text[10] != 'T' && text[10] != ' ') || text[13] != ':' || text[16] != ':') {
    return false;
  }
  bool digits = true;
  const auto pair_at = [&](std::size_t at) {
    digits &= is_digit(text[at]) && is_digit(text[at + 1]);
    return (text[at] - '0') * 10 + (text[at + 1] - '0');
  };
  date.year = pair_at(0) * 100 + pair_at(2);
  date.month = pair_at(5);
  date.day = pair_at(8);
  date.hour = pair_at(11);
  date.minute = pair_at(14);
  date.second = pair_at(17);
  date.has_clock = true;
  Scanner in(text.substr(kLength));
  if (!digits || !take_fraction(in, date)) return false;
  if (in.rest() != "Z") return in.done();
  date.offset_minutes = 0;
  return true;
}

}  // namespace

DateOrder Date::evident_order() const {
  if (separator == 0) return DateOrder::kUnknown;
  if (month > 12) return DateOrder::kMonthFirst;
  if (separator == '.') return DateOrder::kDayFirst;  // Nobody writes the month first with points.
  const bool may_be_year_first = short_year && year >= 1 && year <= 31;
  return day > 12 && day <= 31 && !may_be_year_first ? DateOrder::kDayFirst : DateOrder::kUnknown;
}

void Date::put_in_order(DateOrder order) {
  if (order == DateOrder::kMonthFirst) std::swap(day, month);
  if (order == DateOrder::kYearFirst) std::swap(day, year);
  if (short_year) year = full_year(year);
  separator = 0;
}

bool scan_date(std::string_view text, Date& date) {
  if (scan_usual_date(text, date)) return true;
  date = {};
  Scanner in(text);
  if (in.take_number(4, 4, date.year)) return scan_after_year(in, date);
  in = Scanner(text);
  if (take_name(in, kDayNames) != 0) {
    in.take(',');
    skip_blanks(in);
  }
  date.month = take_name(in, kMonthNames);
  return date.month != 0 ? scan_after_month(in, date) : scan_from_number(in, date);
}

bool scan_time_of_day(std::string_view text, Date& date) {
  Scanner in(text);
  return take_clock(in, date) && in.done();
}

void join_day_and_clock(std::string_view day, std::string_view clock, std::string& joined) {
  Date date;
  const std::size_t colon = day.find(':');
  const bool has_midnight =
      colon != day.npos && scan_date(day, date) && date.is_midnight() && !date.unknown_zone;
  if (has_midnight) day = day.substr(0, day.find_last_not_of("0123456789", colon - 1));
  joined.assign(day).append(" ").append(clock);
  if (!has_midnight || !date.offset_minutes) return;
  const int minutes = std::abs(*date.offset_minutes);
  joined += fmt::format("{}{:02}:{:02}", *date.offset_minutes < 0 ? '-' : '+', minutes / 60,
                        minutes % 60);
}

bool begins_with_date_word(std::string_view text) {
  Scanner in(text);
  return take_name(in, kMonthNames) != 0 || take_name(in, kDayNames) != 0;
}

}  // namespace weir::io
