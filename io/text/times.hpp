#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "io/text/dates.hpp"
#include "io/text/numbers.hpp"
#include "io/text/zone.hpp"
#include "weir/schema.hpp"

namespace weir::io {

enum class TimeForm : std::uint8_t {
  kTicks,    ///< 1700000000123
  kSeconds,  ///< 1700000000.123
  kDate,     ///< 2023-11-14T22:13:20.123Z
  kClock,    ///< 22:13:20.123, counted from midnight
  kNone,     ///< The table has no time, and every row is at time 0.
};

/// How a column spells its times. Results are spelt the same way.
struct TimeStyle {
  TimeForm form = TimeForm::kTicks;
  /// 1 s, 1 ms, 1 us or 1 ns. It may be zero, for no unit, only with kTicks, and is with kNone.
  std::chrono::nanoseconds tick{0};
  DateOrder dates = DateOrder::kUnknown;  ///< Only for reading.
};

/// The end of a sentence that begins with a date such as 03/04/2024.
inline constexpr const char* kDateOrderInDoubt =
    "does not show which is the day, the month and the year; give --dates dmy, mdy or ymd";

/// The same for a local time in the hour that the clocks repeat. Compare it by its address.
inline constexpr char kRepeatedHour[] =
    "happened twice in that time zone, as the clocks went back, and the order of the rows does not "
    "show which is meant; write it with its offset";

/// The form that one cell has, if it is a time at all.
[[nodiscard]] std::optional<TimeForm> time_form(std::string_view text);

/// Whether it is a number that, as seconds since 1970, would be after the year 5000.
[[nodiscard]] bool is_beyond_seconds(std::string_view text);

/// Reads times exactly, never through a double. Digits finer than a tick are rounded.
class TimeParser {
 public:
  /// `zone` is for dates that name none.
  TimeParser(TimeStyle style, Zone zone);

  /// Returns null, or the end of a sentence that begins with the cell and says what is wrong.
  [[nodiscard]] const char* parse(std::string_view text, Time& time) {
    if (form_ == TimeForm::kTicks && parse_integer(text, time) && time < end_) return nullptr;
    return form_ == TimeForm::kDate ? parse_date(text, time) : parse_other(text, time);
  }

  /// After kRepeatedHour, `time` is the first pass, and this is the ticks from it to the second.
  [[nodiscard]] Time repeat() const noexcept { return repeat_; }

 private:
  const char* parse_other(std::string_view text, Time& time) const;
  const char* from_local(std::int64_t seconds, std::string_view fraction, Time& time);
  const char* parse_decimal_ticks(std::string_view text, Time& time) const;
  const char* parse_date(std::string_view text, Time& time);
  const char* parse_clock(std::string_view text, Time& time) const;
  const char* to_ticks(std::int64_t seconds, std::string_view fraction, Time& time) const;
  const char* explain(std::string_view text) const;

  TimeForm form_;
  DateOrder dates_;
  int tick_digits_;
  bool has_unit_;
  Time end_;  // A number of ticks from here on is more likely of a finer unit.
  Zone zone_;
  Time repeat_ = 0;
};

/// Writes times so that they read back the same; dates are in UTC.
class TimeWriter {
 public:
  static constexpr std::size_t kMostBytes = 48;

  explicit TimeWriter(TimeStyle style);

  /// Returns the end. `out` has room for kMostBytes.
  char* write(char* out, Time time);

 private:
  char* write_seconds(char* out, Time time) const;
  char* write_date(char* out, Time time);
  char* write_elapsed(char* out, Time time) const;
  char* write_clock(char* out, std::int64_t clock, std::int64_t fraction) const;
  void remember_day(std::int64_t day);

  TimeForm form_;
  int tick_digits_;
  std::int64_t day_ = INT64_MIN;
  std::array<char, 24> day_text_{};
  std::size_t day_length_ = 0;
};

}  // namespace weir::io
