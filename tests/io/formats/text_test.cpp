#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <random>
#include <string>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "io/text/times.hpp"
#include "io/write/quoting.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using namespace std::chrono_literals;
using test::Containing;

std::string key(std::string_view cell) {
  std::array<char, kNumberBytes> scratch{};
  return std::string(canonical(cell, scratch.data()));
}

std::string written(double value) {
  std::array<char, kNumberBytes> text{};
  return {text.data(), write_number(text.data(), value)};
}

std::string written(TimeStyle style, Time time) {
  std::array<char, TimeWriter::kMostBytes> text{};
  return {text.data(), TimeWriter(style).write(text.data(), time)};
}

/// The ticks, or why there are none.
std::string ticks(TimeStyle style, std::string_view text, const std::string& zone = "UTC") {
  Time time = 0;
  const char* cause = TimeParser(style, Zone(zone)).parse(text, time);
  return cause != nullptr ? cause : std::to_string(time);
}

std::string csv_cell(std::string_view text, CsvStyle style = {}) {
  Buffer out;
  append_csv_text(out, text, style);
  return std::string(out.view());
}

constexpr TimeStyle kTicks{};
constexpr TimeStyle kDecimal{TimeForm::kSeconds, 1ns};
constexpr TimeStyle kDateSeconds{TimeForm::kDate, 1s};
constexpr TimeStyle kDateNanoseconds{TimeForm::kDate, 1ns};

TEST_CASE("a number is the whole cell, or is not one") {
  double value = 0;
  for (const std::string text : {"1500", "+1500", "1.5E3", "1500.", "01500", ".15e+4"}) {
    CAPTURE(text);
    CHECK((parse_number(text, value) && value == 1500));
  }
  for (const std::string text :
       {"", "+", "+-1", "1,5", "1 5", "1.2.3", "0x10", "5%", "1e", "1e999", "nan(1)"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_number(text, value));
  }
}

TEST_CASE("decimals of every length are read as the C library reads them") {
  std::mt19937_64 random(2);
  for (int i = 0; i < 20'000; ++i) {
    std::string text = std::to_string(random() >> (random() % 64));
    text.insert(random() % (text.size() + 1), ".");
    double value = 0;
    REQUIRE_MESSAGE((parse_number(text, value) && value == std::stod(text)), text);
  }
}

TEST_CASE("numbers are written in the shortest digits that read back") {
  CHECK(written(0.1) == "0.1");
  CHECK(written(6.8581834E7) == "68581834");
  CHECK(written(-INFINITY) == "-Infinity");
  CHECK(written(-NAN) == "NaN");
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    const auto value = std::bit_cast<double>(random());
    double back = 0;
    REQUIRE(parse_number(written(value), back));
    REQUIRE((back == value || std::isnan(value)));
  }
}

TEST_CASE("numbers of every length are laid out as fmt does") {
  std::mt19937_64 random(3);
  std::array<char, kNumberBytes> text{};
  for (int i = 0; i < 50'000; ++i) {
    const std::int64_t integer = static_cast<std::int64_t>(random()) >> (random() % 64);
    REQUIRE(std::string(text.data(), write_integer(text.data(), integer)) ==
            std::to_string(integer));
    const double value = static_cast<double>(integer) / std::pow(10.0, i % 25);
    REQUIRE(written(value) == fmt::format("{}", value));
  }
  for (const double value :
       {0.0, -0.0, 1e-4, 9.9e-5, 1e8, 1e15, 1e16, 9999999999999998.0, 5e-324}) {
    CHECK(written(value) == fmt::format("{}", value));
  }
}

TEST_CASE("equal numbers have one canonical spelling, and text is its own") {
  for (const char* seven : {"7", "7.0", "+7", "0.7e1", "7."}) CHECK(key(seven) == "7");
  CHECK(key("-0") == "0");
  CHECK(key("-0.0") == "0");
  CHECK(key("nan") == "NaN");
  CHECK(key("9007199254740992.0") == "9007199254740992");
  for (const char* text : {"NA", "007", "-07", "00.5", "INF", "Nan", "9007199254740993",
                           "-9007199254740993", "9007199254740993.0", "12e999", "12e-999", "."}) {
    CHECK(key(text) == text);
  }
}

TEST_CASE("times never pass through a double") {
  CHECK(ticks(kTicks, "9223372036854775807") == "9223372036854775807");
  CHECK(ticks(kTicks, "9223372036854775808") == Containing{"64 bits"});
  CHECK(ticks(kDecimal, "1490195805.433502912") == "1490195805433502912");
  CHECK(ticks(kDecimal, "1.490195805433502912e9") == "1490195805433502912");
  CHECK(ticks(kDecimal, "12") == "12000000000");
  CHECK(ticks(kDecimal, "1700000000000.0") == Containing{"--time-unit"});
}

TEST_CASE("digits finer than a tick are rounded") {
  CHECK(ticks(kDecimal, "0.01667799999999975") == "16678000");
  CHECK(ticks(kDecimal, "4e-10") == "0");
  CHECK(ticks({TimeForm::kSeconds, 1ms}, "-0.0015") == "-2");
  CHECK(ticks(kDateSeconds, "1970-01-01T23:59:59.5Z") == "86400");
}

TEST_CASE("dates") {
  for (const std::string text :
       {"2023-11-14T22:13:20Z", "2023-11-14 22:13:20", "2023/11/14 22:13:20 UTC",
        "2023-11-15T03:43:20+05:30", "2023-11-14 17:13:20 -0500", "2023-11-14T23:13:20+01"}) {
    CAPTURE(text);
    CHECK(ticks(kDateSeconds, text) == "1700000000");
  }
  CHECK(ticks(kDateSeconds, "1969-12-31") == "-86400");
  CHECK(ticks(kDateNanoseconds, "1970-01-01 00:00:01.6") == "1600000000");
  CHECK(ticks(kDateSeconds, "2023-02-29") == Containing{"calendar"});
  CHECK(ticks(kDateSeconds, "2023-02-01 24:01") == Containing{"time of day"});
  CHECK(ticks(kDateNanoseconds, "2263-01-01") == Containing{"--time-unit"});
  for (const std::string text :
       {"03/04", "2024-01-31 9", "2024-01-31 09:30 sharply", "2024-01-311", "May"}) {
    CAPTURE(text);
    CHECK(ticks(kDateSeconds, text) == Containing{"is not a time"});
  }
}

TEST_CASE("the end of a day, and a leap second") {
  CHECK(ticks(kDateSeconds, "1970-01-01 24:00") == "86400");
  CHECK(ticks(kDateSeconds, "1970-01-01T24:00:00.5") == Containing{"time of day"});
  CHECK(ticks(kDateSeconds, "1970-01-01T23:59:60.7Z") == "86399");
  CHECK(ticks(kDateNanoseconds, "1970-01-02T05:29:60+05:30") == "86399999999999");
  CHECK(ticks({TimeForm::kClock, 1ms}, "23:59:60") == "86399999");
  CHECK(ticks(kDateSeconds, "1970-01-01T12:30:60") == Containing{"time of day"});
}

TEST_CASE("a number that its unit puts past the year 5000 is refused") {
  CHECK(ticks({TimeForm::kTicks, 1ms}, "1735689600000") == "1735689600000");
  CHECK(ticks({TimeForm::kTicks, 1ms}, "1735689600000000") == Containing{"year 5000"});
  CHECK(ticks({TimeForm::kSeconds, 1ms}, "1735689600000") == Containing{"year 5000"});
}

TEST_CASE("a time of another form is refused") {
  CHECK(ticks(kTicks, "1.5") == Containing{"decimal seconds"});
  CHECK(ticks(kTicks, "2024-01-31") == Containing{"is a date"});
  CHECK(ticks(kDateSeconds, "5") == Containing{"is a number"});
}

TEST_CASE("a time zone applies to dates that name none") {
  const std::string zone = "America/New_York";
  CHECK(ticks(kDateSeconds, "2023-11-14 17:13:20", zone) == "1700000000");
  CHECK(ticks(kDateSeconds, "2023-11-14 22:13:20Z", zone) == "1700000000");
  CHECK(ticks(kDateSeconds, "2023-03-12 02:30", zone) == Containing{"does not exist"});
  CHECK(ticks(kDateSeconds, "2050-07-01 12:00", zone) == "2540304000");
  CHECK_THROWS_AS(Zone("Mars/Olympus"), Failure);

  TimeParser parser(kDateSeconds, Zone(zone));
  Time before = 0;
  Time after = 0;
  CHECK(parser.parse("2023-11-05 00:30", before) == nullptr);
  CHECK((parser.parse("2023-11-05 01:30", after) == kRepeatedHour));
  CHECK((after - before == 3600 && parser.repeat() == 3600));
  CHECK(parser.parse("2023-11-05 02:30", after) == nullptr);
  CHECK(after - before == 3 * 3600);
}

TEST_CASE("times are written so that they read back") {
  CHECK(written(kDateSeconds, 1700000000) == "2023-11-14T22:13:20Z");
  CHECK(written(kDateNanoseconds, -400'000'000) == "1969-12-31T23:59:59.600Z");
  CHECK(written({TimeForm::kClock, 1ms}, 48'164'600) == "13:22:44.600");
  CHECK(written(kDecimal, -500'000'000) == "-0.5");
  CHECK(written(kDecimal, 2'000'000'000) == "2.0");
  CHECK(written(kDateSeconds, INT64_MAX) == "292277026596-12-04T15:30:07Z");
  std::mt19937_64 random(2);
  for (const TimeStyle style : {kTicks, kDecimal, kDateNanoseconds}) {
    for (const Time edge : {INT64_MIN, INT64_MAX})
      CHECK(ticks(style, written(style, edge)) == std::to_string(edge));
    for (int i = 0; i < 2000; ++i) {
      const Time time = static_cast<Time>(random()) >> (i % 60);
      REQUIRE(ticks(style, written(style, time)) == std::to_string(time));
    }
  }
}

TEST_CASE("text stays text in CSV") {
  CHECK(csv_cell("AAPL") == "AAPL");
  CHECK(csv_cell("a,\"b\"\nc") == "\"a,\"\"b\"\"\nc\"");
  CHECK(csv_cell(" padded") == "\" padded\"");
  CHECK(csv_cell("=1+1") == "'=1+1");
  CHECK(csv_cell("@SUM(A1)") == "'@SUM(A1)");
  CHECK(csv_cell("-2+3") == "'-2+3");
  CHECK(csv_cell("a;=1") == "\"a;=1\"");
  CHECK(csv_cell("\n=1+1") == "\"'\n=1+1\"");
  CHECK(csv_cell(" \r\n+A1") == "\"' \r\n+A1\"");
  for (const std::string text : {"\u00A0=1", "\v@A", "\uFEFF-A1", "＝1+1"})
    CHECK(csv_cell(text) == '\'' + text);
  CHECK(csv_cell("-1.5%") == "-1.5%");
  CHECK(csv_cell("a\xED\xA0\xBD한") == "a\uFFFD한");
  CHECK(csv_cell("-2.5") == "-2.5");
  CHECK(csv_cell("=1+1", {.raw_text = true}) == "=1+1");
}

TEST_CASE("text stays text in JSON and in messages") {
  CHECK(json_text("a\"\\\n\x01é") == "\"a\\\"\\\\\\n\\u0001é\"");
  CHECK(json_text("caf\xE9") == "\"caf\\ufffd\"");
  CHECK(shown("\033[2J\xE9") == "'\\x1b[2J\\xe9'");
  CHECK(shown(std::string(1000, 'x')).size() < 100);
}

TEST_CASE("a misspelling gets a suggestion, and nonsense none") {
  const std::array<std::string, 3> names{"MovingAverage", "MovingSum", "Scale"};
  CHECK(suggestion("movingavrage", names) == "; did you mean 'MovingAverage'?");
  CHECK(suggestion("Quux", names).empty());
}

}  // namespace
}  // namespace weir::io
