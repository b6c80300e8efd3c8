#include "tools/text/times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tools/text/numbers.hpp"

namespace weir::tools {
namespace {

constexpr std::int64_t kSecondsPerDay = 86'400;
constexpr std::array<std::int64_t, 10> kPowersOfTen{
    1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

constexpr const char* kTooFar = "does not fit in 64 bits of ticks; give a coarser --time-unit";

/// A second is 10 to this power ticks.
int digits_of(std::chrono::nanoseconds tick) {
  int digits = 9;
  for (auto length = tick.count(); length > 1; length /= 10) --digits;
  return digits;
}

/// Takes pieces off the front of a cell.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_digits() {
    std::size_t count = 0;
    while (count < rest_.size() && is_digit(rest_[count])) ++count;
    const std::string_view digits = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return digits;
  }

  bool take_number(std::size_t fewest_digits, std::size_t most_digits, int& value) {
    std::size_t count = 0;
    for (value = 0; count < std::min(most_digits, rest_.size()) && is_digit(rest_[count]);
         ++count) {
      value = value * 10 + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    return count >= fewest_digits;
  }

 private:
  std::string_view rest_;
};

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

/// A date as it was written, not yet checked against the calendar.
struct Date {
  int year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0;
  std::string_view fraction;
  std::optional<int> offset_minutes;
};

bool scan_day(Scanner& in, Date& date) {
  if (!in.take_number(4, 4, date.year)) return false;
  const char separator = in.rest().starts_with('/') ? '/' : '-';
  return in.take(separator) && in.take_number(1, 2, date.month) && in.take(separator) &&
         in.take_number(1, 2, date.day);
}

bool scan_clock(Scanner& in, Date& date) {
  if (!in.take_number(1, 2, date.hour) || !in.take(':') || !in.take_number(2, 2, date.minute)) {
    return false;
  }
  if (!in.take(':')) return true;
  if (!in.take_number(2, 2, date.second)) return false;
  if (!in.take('.') && !in.take(',')) return true;
  date.fraction = in.take_digits();
  return !date.fraction.empty();
}

bool scan_zone(Scanner& in, Date& date) {
  if (in.rest().empty()) return true;
  in.take(' ');
  if (in.rest() == "Z" || in.rest() == "z" || in.rest() == "UTC" || in.rest() == "GMT") {
    date.offset_minutes = 0;
    return true;
  }
  const bool west = in.take('-');
  int hours = 0;
  int minutes = 0;
  if (!(west || in.take('+')) || !in.take_number(2, 2, hours)) return false;
  if ((in.take(':') || !in.rest().empty()) && !in.take_number(2, 2, minutes)) return false;
  date.offset_minutes = (west ? -1 : 1) * (hours * 60 + minutes);
  return in.rest().empty() && hours < 24 && minutes < 60;
}

bool scan_date(std::string_view text, Date& date) {
  Scanner in(text);
  if (!scan_day(in, date)) return false;
  if (in.rest().empty()) return true;
  return (in.take('T') || in.take(' ') || in.take('t')) && scan_clock(in, date) &&
         scan_zone(in, date);
}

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
  return std::nullopt;
}

TimeParser::TimeParser(TimeStyle style, Zone zone)
    : form_(style.form), tick_digits_(digits_of(style.tick)), zone_(zone) {}

const char* TimeParser::parse(std::string_view text, Time& time) {
  if (form_ == TimeForm::kTicks) return parse_integer(text, time) ? nullptr : explain(text);
  if (form_ == TimeForm::kDate) return parse_date(text, time);
  Decimal seconds;
  if (!scan_decimal(text, seconds)) return explain(text);
  return scale(seconds, tick_digits_, time) ? nullptr : kTooFar;
}

const char* TimeParser::parse_date(std::string_view text, Time& time) {
  Date date;
  if (!scan_date(text, date)) return explain(text);
  const auto day = std::chrono::year(date.year) / date.month / date.day;
  if (!day.ok()) return "is not a day of the calendar, read as year, month, day";
  if (date.hour > 23 || date.minute > 59 || date.second > 59) return "has no such time of day";

  std::int64_t seconds = std::chrono::sys_days(day).time_since_epoch().count() * kSecondsPerDay +
                         (date.hour * 3600 + date.minute * 60 + date.second);
  if (date.offset_minutes) {
    seconds -= std::int64_t{60} * *date.offset_minutes;
  } else if (const char* cause = zone_.to_utc(seconds)) {
    return cause;
  }
  std::int64_t fraction = 0;
  scale({.fraction = date.fraction}, tick_digits_, fraction);
  const __int128 ticks = __int128{seconds} * kPowersOfTen[tick_digits_] + fraction;
  time = static_cast<Time>(ticks);
  return time == ticks ? nullptr : kTooFar;
}

const char* TimeParser::explain(std::string_view text) const {
  const std::optional<TimeForm> form = time_form(text);
  if (!form) {
    return "is not a time: expected an integer, decimal seconds or a date such as "
           "2024-01-31 09:30:00 (--time names the time column)";
  }
  if (form == form_) return "does not fit in 64 bits";
  if (form == TimeForm::kDate) return "is a date, but the first times were numbers";
  if (form_ == TimeForm::kDate) return "is a number, but the first times were dates";
  return "is in decimal seconds, but the first times were whole ticks; write the first as a "
         "decimal too";
}

TimeWriter::TimeWriter(TimeStyle style) : form_(style.form), tick_digits_(digits_of(style.tick)) {}

char* TimeWriter::write(char* out, Time time) {
  if (form_ == TimeForm::kTicks) return write_integer(out, time);
  return form_ == TimeForm::kDate ? write_date(out, time) : write_seconds(out, time);
}

// There is always a decimal place: without one, the column would read back as ticks.
char* TimeWriter::write_seconds(char* out, Time time) const {
  const std::int64_t per_second = kPowersOfTen[tick_digits_];
  if (time < 0 && time > -per_second) *out++ = '-';
  out = write_integer(out, time / per_second);
  *out++ = '.';
  const char* const first_place = out;
  out = write_padded(out, std::abs(time % per_second), std::max(tick_digits_, 1));
  while (out - 1 > first_place && out[-1] == '0') --out;
  return out;
}

char* TimeWriter::write_date(char* out, Time time) {
  auto [seconds, fraction] = divide_down(time, kPowersOfTen[tick_digits_]);
  const auto [day, clock] = divide_down(seconds, kSecondsPerDay);
  if (day != day_) remember_day(day);
  std::memcpy(out, day_text_.data(), day_text_.size());
  out = write_padded(out + day_length_, clock / 3600, 2);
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
  *out++ = 'Z';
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

}  // namespace weir::tools
