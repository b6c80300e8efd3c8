#pragma once

// The spellings of dates and times of day.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::io {

/// How to read the dates that do not say so themselves.
enum class DateOrder : std::uint8_t {
  kUnknown,
  kDayFirst,    ///< 31/01/2024
  kMonthFirst,  ///< 01/31/2024
  kYearFirst,   ///< 24/01/31, and 20240131
  kSerial,      ///< 45322.5: a spreadsheet's count of days.
};

/// A date as it was written, not yet checked against the calendar.
struct Date {
  int year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0;
  std::string_view fraction;
  bool has_clock = false;  ///< A time of day was written.
  std::optional<int> offset_minutes;
  bool unknown_zone = false;  ///< It names one, by letters that stand for none or for several.

  /// Not 0 if it is three numbers with this between them, and no long year first. They are then in
  /// `day`, `month` and `year` as they came, until put_in_order().
  char separator = 0;
  bool short_year = false;

  [[nodiscard]] bool is_midnight() const {
    return hour + minute + second == 0 && fraction.find_first_not_of('0') == fraction.npos;
  }
  /// The only order that makes sense of it, if there is just one.
  [[nodiscard]] DateOrder evident_order() const;
  void put_in_order(DateOrder order);
};

/// Each reads the whole of `text`, or returns false.
[[nodiscard]] bool scan_date(std::string_view text, Date& date);
[[nodiscard]] bool scan_time_of_day(std::string_view text, Date& date);

/// Makes one text of a date, which may be written with its midnight, and a time of day.
void join_day_and_clock(std::string_view day, std::string_view clock, std::string& joined);

/// Whether its first word is the name of a month or of a day of the week.
[[nodiscard]] bool begins_with_date_word(std::string_view text);

}  // namespace weir::io
