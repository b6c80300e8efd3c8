#include "io/text/times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "io/text/scanner.hpp"

namespace weir::io {
namespace {

constexpr std::int64_t kSecondsPerDay = 86'400;
constexpr std::array<std::int64_t, 10> kTenToThe{
    1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

constexpr const char* kTooFar = "does not fit in 64 bits of ticks; give a coarser --time-unit";

/// A second is 10 to this power ticks.
int digits_of(std::chrono::nanoseconds tick) {
  int digits = 9;
  for (auto length = tick.count(); length > 1; length /= 10) --digits;
  return digits;
}

struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int exponent = 0;
};

bool scan_decimal(std::string_view text, Decimal& number) {
  Scanner in(text);
  number.negative = !in.take('+') && in.take('-');
  number.whole = in.take_digits();
  if (in.take('.')) number.fraction = in.take_digits();
  if (in.take('e') || in.take('E')) {
    const bool negative = !in.take('+') && in.take('-');
    if (!in.take_number(1, 3, number.exponent)) return false;
    if (negative) number.exponent = -number.exponent;
  }
  return in.rest().empty() && !(number.whole.empty() && number.fraction.empty());
}

/// The number times 10^shift, with halves rounded away from zero. False if it overflows.
bool scale(const Decimal& number, int shift, std::int64_t& result) {
  const auto digit = [&](std::ptrdiff_t index) {
    if (index < 0) return 0;
    auto at = static_cast<std::size_t>(index);
    if (at < number.whole.size()) return number.whole[at] - '0';
    at -= number.whole.size();
    return at < number.fraction.size() ? number.fraction[at] - '0' : 0;
  };
  const std::ptrdiff_t point = std::ssize(number.whole) + number.exponent + shift;
  const int sign = number.negative ? -1 : 1;
  result = 0;
  for (std::ptrdiff_t i = 0; i < point; ++i) {
    if (__builtin_mul_overflow(result, 10, &result) ||
        __builtin_add_overflow(result, sign * digit(i), &result)) {
      return false;
    }
  }
  return digit(point) < 5 || !__builtin_add_overflow(result, sign, &result);
}

/// A spreadsheet's count of days, as a time since 1970. Its digits are too few to be exact, so it
/// is the nearest second if they allow that, and otherwise the nearest millisecond.
bool serial_to_milliseconds(const Decimal& days, std::int64_t& milliseconds) {
  constexpr std::int64_t kDaysTo1970 = 25'569;
  constexpr int kPlaces = 9;
  constexpr std::int64_t kUnit = kTenToThe[kPlaces];
  std::int64_t scaled = 0;
  // Before March 1900, spreadsheets disagree.
  if (!scale(days, kPlaces, scaled) || scaled < 61 * kUnit || scaled > 3'000'000 * kUnit) {
    return false;
  }
  const std::int64_t nanoseconds = scaled % kUnit * kSecondsPerDay;
  const auto nearest = [&](std::int64_t step) { return (nanoseconds + step / 2) / step * step; };
  const auto places =
      std::clamp<std::ptrdiff_t>(std::ssize(days.fraction) - days.exponent, 0, kPlaces);
  const std::int64_t doubt = kTenToThe[kPlaces - places] * kSecondsPerDay / 2;
  const bool whole = std::abs(nearest(kUnit) - nanoseconds) <= doubt;
  milliseconds = (scaled / kUnit - kDaysTo1970) * kSecondsPerDay * 1000 +
                 nearest(whole ? kUnit : 1'000'000) / 1'000'000;
  return true;
}

const char* why_no_day(DateOrder order) {
  if (order == DateOrder::kDayFirst) {
    return "is not a day of the calendar, read as day, month, year (--dates names the order)";
  }
  return order == DateOrder::kMonthFirst
             ? "is not a day of the calendar, read as month, day, year (--dates names the order)"
             : "is not a day of the calendar";
}

/// A leap second ends a UTC day, which in every zone is the end of a quarter of an hour.
bool has_minute_and_second(const Date& date) {
  return date.minute < 60 && (date.second < 60 || (date.second == 60 && date.minute % 15 == 14));
}

bool is_time_of_day(const Date& date) {
  const bool ends_day = date.hour == 24 && date.minute == 0 && date.second == 0 &&
                        date.fraction.find_first_not_of('0') == std::string_view::npos;
  return ends_day || (date.hour < 24 && has_minute_and_second(date));
}

/// Makes a leap second the last tick of the second before it.
void fold_leap_second(Date& date, int tick_digits) {
  if (date.second != 60) return;
  date.second = 59;
  date.fraction = std::string_view("999999999").substr(0, tick_digits);
}

/// The first tick after the year 5000, if ticks have a unit and reach so far.
Time end_of_times(std::chrono::nanoseconds tick) {
  constexpr std::int64_t kSecondsTo5001 = 95'649'120'000;
  Time end = 0;
  const bool is_endless =
      tick.count() == 0 || __builtin_mul_overflow(kSecondsTo5001, kTenToThe[digits_of(tick)], &end);
  return is_endless ? INT64_MAX : end;
}

int seconds_of_day(const Date& date) { return date.hour * 3600 + date.minute * 60 + date.second; }

/// The quotient rounded down, and a remainder that is never negative.
std::pair<std::int64_t, std::int64_t> divide_down(std::int64_t value, std::int64_t divisor) {
  const std::int64_t remainder = value % divisor;
  if (remainder < 0) return {value / divisor - 1, remainder + divisor};
  return {value / divisor, remainder};
}

char* write_padded(char* out, std::uint64_t value, int digits) {
  for (int i = digits; i-- > 0; value /= 10) out[i] = static_cast<char>('0' + value % 10);
  return out + digits;
}

}  // namespace

std::optional<TimeForm> time_form(std::string_view text) {
  if (Decimal number; scan_decimal(text, number)) {
    const bool whole = text.find_first_of(".eE") == std::string_view::npos;
    return whole ? TimeForm::kTicks : TimeForm::kSeconds;
  }
  if (Date date; scan_date(text, date)) return TimeForm::kDate;
  if (Date clock; scan_time_of_day(text, clock)) return TimeForm::kClock;
  return std::nullopt;
}

bool is_beyond_seconds(std::string_view text) {
  constexpr std::int64_t kMostSeconds = 100'000'000'000;
  Decimal number;
  std::int64_t whole = 0;
  return scan_decimal(text, number) &&
         (!scale(number, 0, whole) || whole >= kMostSeconds || whole <= -kMostSeconds);
}

TimeParser::TimeParser(TimeStyle style, Zone zone)
    : form_(style.form),
      dates_(style.dates),
      tick_digits_(digits_of(style.tick)),
      has_unit_(style.tick.count() != 0),
      end_(end_of_times(style.tick)),
      zone_(std::move(zone)) {}

const char* TimeParser::parse_other(std::string_view text, Time& time) const {
  if (form_ == TimeForm::kClock) return parse_clock(text, time);
  if (Decimal seconds; form_ == TimeForm::kSeconds) {
    if (!scan_decimal(text, seconds)) return explain(text);
    if (!scale(seconds, tick_digits_, time)) return kTooFar;
  } else if (!parse_integer(text, time)) {
    if (const char* cause = parse_decimal_ticks(text, time)) return cause;
  }
  return time < end_ || end_ == INT64_MAX
             ? nullptr
             : "would be after the year 5000, so it is in a finer unit than the run's "
               "(--time-unit names the one unit of all its times)";
}

// pandas writes a column of integers as 1706693400000.0 if it has ever had a gap.
const char* TimeParser::parse_decimal_ticks(std::string_view text, Time& time) const {
  if (time_form(text) != TimeForm::kSeconds || !is_beyond_seconds(text)) return explain(text);
  if (!has_unit_) {
    return "is too large to be seconds since 1970; give --time-unit ms, us or ns to say what it "
           "counts";
  }
  Decimal ticks;
  return scan_decimal(text, ticks) && scale(ticks, 0, time) ? nullptr : "does not fit in 64 bits";
}

const char* TimeParser::parse_date(std::string_view text, Time& time) {
  if (Decimal days; dates_ == DateOrder::kSerial && scan_decimal(text, days)) {
    std::int64_t milliseconds = 0;
    if (!serial_to_milliseconds(days, milliseconds)) return "is not a spreadsheet's date";
    const auto [seconds, rest] = divide_down(milliseconds, 1000);
    return from_local(seconds, fmt::format("{:03}", rest), time);
  }
  Date date;
  if (!scan_date(text, date)) return explain(text);
  DateOrder order = DateOrder::kUnknown;
  if (date.separator != 0) {
    order = dates_ == DateOrder::kUnknown || dates_ == DateOrder::kSerial ? date.evident_order()
                                                                          : dates_;
    if (order == DateOrder::kUnknown) return kDateOrderInDoubt;
    date.put_in_order(order);
  }
  const auto day = std::chrono::year(date.year) / date.month / date.day;
  if (date.day > 31 || !day.ok()) return why_no_day(order);
  if (!is_time_of_day(date)) return "has no such time of day";
  if (date.unknown_zone) {
    return "has letters that name no one time zone; write its offset, or leave them out and give "
           "--timezone";
  }

  fold_leap_second(date, tick_digits_);
  const std::int64_t seconds =
      std::chrono::sys_days(day).time_since_epoch().count() * kSecondsPerDay + seconds_of_day(date);
  if (!date.offset_minutes) return from_local(seconds, date.fraction, time);
  return to_ticks(seconds - std::int64_t{60} * *date.offset_minutes, date.fraction, time);
}

const char* TimeParser::from_local(std::int64_t seconds, std::string_view fraction, Time& time) {
  std::int64_t repeat = 0;
  if (const char* cause = zone_.to_utc(seconds, repeat)) return cause;
  if (repeat == 0) return to_ticks(seconds, fraction, time);
  repeat_ = repeat * kTenToThe[tick_digits_];
  const char* const cause = to_ticks(seconds, fraction, time);
  return cause != nullptr ? cause : kRepeatedHour;
}

const char* TimeParser::parse_clock(std::string_view text, Time& time) const {
  Date clock;
  if (!scan_time_of_day(text, clock)) return explain(text);
  if (!has_minute_and_second(clock)) return "has no such time of day";
  fold_leap_second(clock, tick_digits_);
  return to_ticks(seconds_of_day(clock), clock.fraction, time);
}

const char* TimeParser::to_ticks(std::int64_t seconds, std::string_view fraction,
                                 Time& time) const {
  std::int64_t rest = 0;
  const std::size_t kept = std::min<std::size_t>(fraction.size(), tick_digits_);
  for (const char digit : fraction.substr(0, kept)) rest = rest * 10 + (digit - '0');
  rest *= kTenToThe[tick_digits_ - kept];
  if (kept < fraction.size() && fraction[kept] >= '5') ++rest;
  const __int128 ticks = __int128{seconds} * kTenToThe[tick_digits_] + rest;
  time = static_cast<Time>(ticks);
  return time == ticks ? nullptr : kTooFar;
}

const char* TimeParser::explain(std::string_view text) const {
  const std::optional<TimeForm> form = time_form(text);
  if (!form) {
    return "is not a time: expected an integer, decimal seconds or a date such as "
           "2024-01-31 09:30:00 (--time names the time column, or is none)";
  }
  if (form == form_) return "does not fit in 64 bits";
  if (form_ == TimeForm::kClock) return "is not a time of day alone, as the first times were";
  if (form == TimeForm::kClock) return "is a time of day alone, and the first times were not";
  if (form == TimeForm::kDate) return "is a date, but the first times were numbers";
  if (form_ == TimeForm::kDate) return "is a number, but the first times were dates";
  return "is in decimal seconds, but the first times were whole ticks or too large for seconds; "
         "--types NAME=number reads all of a time column as seconds";
}

TimeWriter::TimeWriter(TimeStyle style) : form_(style.form), tick_digits_(digits_of(style.tick)) {}

char* TimeWriter::write(char* out, Time time) {
  if (form_ == TimeForm::kTicks) return write_integer(out, time);
  if (form_ == TimeForm::kDate) return write_date(out, time);
  if (form_ == TimeForm::kNone) return out;
  return form_ == TimeForm::kClock ? write_elapsed(out, time) : write_seconds(out, time);
}

// There is always a decimal place: without one, the column would read back as ticks.
char* TimeWriter::write_seconds(char* out, Time time) const {
  const std::int64_t per_second = kTenToThe[tick_digits_];
  if (time < 0 && time > -per_second) *out++ = '-';
  out = write_integer(out, time / per_second);
  *out++ = '.';
  const char* const first_place = out;
  out = write_padded(out, std::abs(time % per_second), std::max(tick_digits_, 1));
  while (out - 1 > first_place && out[-1] == '0') --out;
  return out;
}

char* TimeWriter::write_date(char* out, Time time) {
  const auto [seconds, fraction] = divide_down(time, kTenToThe[tick_digits_]);
  const auto [day, clock] = divide_down(seconds, kSecondsPerDay);
  if (day != day_) remember_day(day);
  std::memcpy(out, day_text_.data(), day_text_.size());
  out = write_clock(write_padded(out + day_length_, clock / 3600, 2), clock, fraction);
  *out++ = 'Z';
  return out;
}

// Hours go on past 24, and may be negative, since a program can shift its times.
char* TimeWriter::write_elapsed(char* out, Time time) const {
  const std::int64_t per_second = kTenToThe[tick_digits_];
  const std::int64_t hours = std::abs(time / per_second / 3600);
  if (time < 0) *out++ = '-';
  if (hours < 10) *out++ = '0';
  return write_clock(write_integer(out, hours), std::abs(time / per_second % 3600),
                     std::abs(time % per_second));
}

// All that follows the hour.
char* TimeWriter::write_clock(char* out, std::int64_t clock, std::int64_t fraction) const {
  *out++ = ':';
  out = write_padded(out, clock / 60 % 60, 2);
  *out++ = ':';
  out = write_padded(out, clock % 60, 2);
  if (fraction != 0) {
    int digits = tick_digits_;
    for (; fraction % 1000 == 0; fraction /= 1000) digits -= 3;
    *out++ = '.';
    out = write_padded(out, fraction, digits);
  }
  return out;
}

void TimeWriter::remember_day(std::int64_t day) {
  // The calendar repeats every 400 years, which keeps any day within std::chrono's years.
  constexpr std::int64_t kDaysPerCycle = 146'097;
  const auto [cycles, day_of_cycle] = divide_down(day, kDaysPerCycle);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day_of_cycle))};
  day_length_ =
      fmt::format_to_n(day_text_.data(), day_text_.size(), "{:04}-{:02}-{:02}T",
                       static_cast<int>(date.year()) + 400 * cycles,
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()))
          .size;
  day_ = day;
}

}  // namespace weir::io
