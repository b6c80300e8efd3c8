// Which column is the time, and which lines have none.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/io/formats/reading.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using namespace std::literals;
using test::Containing;

const Setup in_seconds{{}, {.tick = 1s}};

/// For a program with the key k that computes with v.
Setup by_name(ReadOptions options = {.tick = 1s}) {
  options.columns = {"k", "v"};
  return {.options = std::move(options)};
}

TEST_CASE("the time is the column of dates") {
  CHECK(read("id,created\n907,1970-01-02\n", in_seconds) == "86400 _;");
  CHECK(read("time,seen\n5,1970-01-02 00:01\n", in_seconds) == "86460 _;");
  CHECK(read("date,at\n1970-01-02,1970-01-02 00:01\n", in_seconds) == "86460 _;");
  CHECK(read("born,Timestamp\n1970-01-01 00:01,1970-01-02 00:01\n", in_seconds) == "86460 _;");
  CHECK(read("a,1970-01-02\nb,1970-01-03\n", in_seconds) == "86400 _;172800 _;");
  CHECK(read("version,time\n1.2.10,5\n", in_seconds) == "5 _;");
  CHECK(read("a,b\n1970-01-02,1970-01-03\n",
             {{}, {.types = {{"a", ColumnType::kText}}, .tick = 1s}}) == "172800 _;");
}

TEST_CASE("a date and a time of day are one, whatever they are called") {
  for (const std::string file :
       {"<DATE>\t<TIME>\tv\n1970.01.02\t00:01:00\t1\n", "Uhrzeit;v;Datum\n0:01;1;02.01.1970\n",
        "1970.01.02,00:01,1\n", "<DATE>,<TIME>,v\n19700102,000100,1\n",
        "d,c,v\n1970-01-02,01:01:00+01:00,1\n", "d,c,v\n1970-01-02 00:00:00,00:01:00,1\n",
        "date,at,v\n1970-01-02T00:00:00.000+01:00,01:01,1\n",
        "date,time,v\n2 Jan 1970 12:00:00 AM,00:01,1\n"}) {
    CAPTURE(file);
    CHECK(read(file, in_seconds) == "86460 _;");
  }
  const std::string two = "d1,t1,d2,t2\n1970-01-02,00:01,1970-01-03,00:02\n";
  CHECK(read(two, in_seconds) == Containing{"any of 't1', 't2'; name it with --time"});
  CHECK(read(two, {{}, {.time_column = "t2", .tick = 1s}}) == "172920 _ _;");
}

TEST_CASE("a time of day that cannot be read is not left out") {
  for (const std::string clock : {"093000", "0930", "9 AM", "09:30:00:123", "0.5", ""}) {
    const std::string file = "Date,Time,v\n1970-01-02," + clock + ",1\n";
    CAPTURE(file);
    CHECK(read(file, in_seconds) == Containing{"--time 'Date' for the dates alone"});
    CHECK(read(file, {{}, {.time_column = "date", .tick = 1s}}) == "86400 _ _;");
  }
  CHECK(read("date,time,v\n20240131,93000,1\n") == Containing{"any of 'date', 'time'"});
  CHECK(read("Data;Hora UTC;v\n2024/01/31;0000 UTC;1\n") ==
        Containing{"any of 'Data', 'Hora UTC'"});
}

TEST_CASE("a length of time, or a column that the program reads, is no time of day") {
  CHECK(read("date,Elapsed Time,km\n1970-01-02,00:50:10,8\n", in_seconds) == "86400 _ _;");
  const std::string file = "date,best,km\n1970-01-02,00:50:10,8\n";
  CHECK(read(file, {{kCopied}, {.columns = {"best"}, .tick = 1s}}) == "86400 '00:50:10';");
  CHECK(read(file, {{}, {.time_column = "date", .tick = 1s}}) == "86400 _ _;");
}

TEST_CASE("times of day alone may not cross midnight") {
  const std::string file = "time,v\n23:59:59,1\n00:00:00,2\n";
  CHECK(read(file, in_seconds) == Containing{"86399 _;!1, line 3: the time of day goes back"});
  CHECK(read(file, {{{}, kComputed}, {.time_column = "none"}}) == "0 _ 1;0 _ 2;");
  CHECK(read(file, {{}, {.types = {{"time", ColumnType::kTime}}, .tick = 1s}}) == "86399 _;0 _;");
  CHECK(read("time,v\n12:00,1\n00:00,2\n", in_seconds) == "43200 _;0 _;");
  CHECK(read("time,v\n08:00,1\n21:00,2\n", in_seconds) == "28800 _;75600 _;");
  CHECK(read("time,v\n00:01,1\n23:59,2\n23:58,3\n", in_seconds) == Containing{"past midnight"});
  CHECK(read_all({"time,v\n23:59,1\n", "time,v\n00:01,2\n"}, in_seconds) ==
        Containing{"!2, line 2: the time of day goes back"});
}

TEST_CASE("a first column of codes is no time") {
  CHECK(read("sku,v\n1001,1\n1002,2\nX-9,4\n") == "0 '1001' 1;0 '1002' 2;0 'X-9' 4;");
  CHECK(read("zip,v\nK1A 0B1,8\n10001,1\n") == "0 'K1A 0B1' 8;0 '10001' 1;");
  CHECK(read("zip,v\n02134,8\n02135,1\n") == "0 '02134' 8;0 '02135' 1;");
  CHECK(read("step,v\n0,1\n1,2\nTotal,3\n", {{kComputed}}) == "0 1;1 2;");
}

TEST_CASE("a table without a time may end in a total") {
  CHECK(read("item,v\napple,1\npear,2\nTotal,3\n") == "0 'apple' 1;0 'pear' 2;");
  CHECK(read("item,v\nBP,1\nTotalEnergies,3\n") == "0 'BP' 1;0 'TotalEnergies' 3;");
  const std::string file = "item,v\nTotal,1\nBP,2\n";
  CHECK(read(file) == Containing{"--types 'item=text'"});
  CHECK(read(file, {.options = {.types = {{"item", ColumnType::kText}}}}) ==
        "0 'Total' 1;0 'BP' 2;");
}

TEST_CASE("a line that is as full as a row is one") {
  const Setup unkeyed{{{}, kComputed}, {.tick = 1s}};
  const std::string row = "1970-01-02,a,1\n";
  for (const std::string& line : {",a,5\n"s, "NaT,,5\n"s, "####,,\n"s, "Pending,a,5\n"s,
                                  "\"Fev 2, 2024\",a,3\n"s, "\u00A01970-01-03,,3\n"s, "\0\0"s + row,
                                  ",SUMO,5\n"s, ",ALL,6\n"s, ",TotalEnergies,5\n"s}) {
    CAPTURE(line);
    CHECK(read(fmt::format("time,k,v\n{}{}", row, line), unkeyed) ==
          Containing{"86400 _ 1;!1, line 3"});
    CHECK(read(fmt::format("time,k,v\n{}{}", line, row), unkeyed).starts_with("!1, line 2"));
  }
  CHECK(read("time,k,event\n,a,boot\n1,a,stop\n", {{kKey}}).starts_with("!1, line 2"));
}

TEST_CASE("a time that is a plain number is not blamed on its marks") {
  CHECK(read("ts,v\n1706693401000,2\n", in_seconds) == Containing{"after the year 5000"});
  CHECK(read("ts;v\n1706693401000,5;2\n", in_seconds) == Containing{"after the year 5000"});
  CHECK(read("date,v\n2024-01-02,1\n45294,2\n") == Containing{"the first times were dates"});
}

TEST_CASE("a time that is in doubt is refused, with the candidates") {
  CHECK(read("trip,pickup,dropoff\n1,1970-01-02 10:00,1970-01-02 10:20\n") ==
        Containing{"!1, line 2: the time may be in any of 'pickup', 'dropoff'"});
  CHECK(read("date,timestamp\n2023-11-14,1700000000\n") ==
        Containing{"any of 'date', 'timestamp'"});
  CHECK(read("id,created_at\n1,1700000000\n") == Containing{"any of 'id', 'created_at'"});
  CHECK(read("open_time,v\n2,1\n1,1\n") == Containing{"may be in 'open_time'"});
}

TEST_CASE("without dates or a usual name, the first column is the time if it does not go back") {
  CHECK(read("step,v\n1,5\n1,6\n3,7\n", {{kComputed}}) == "1 5;1 6;3 7;");
  CHECK(read("id,v\n2,5\n1,6\n", {{kComputed, kComputed}}) == "0 2 5;0 1 6;");
  CHECK(
      read("id,v\n" + many("2,5\n") + "1,6\n", {{kComputed, kComputed}}).ends_with("0 2 5;0 1 6;"));
}

TEST_CASE("a table may have no time") {
  CHECK(read("k,v\nnorth,1\nk,v\nsouth,2\n") == "0 'north' 1;0 'south' 2;");
  CHECK(read("k,v\n1,5\n2,6\n", by_name({})) == "0 '1' 5;0 '2' 6;");
  CHECK(read("k,v\n1970-01-02,5\n", by_name({})) == "0 '1970-01-02' 5;");
  CHECK(read("time,v\n2,5\n", {.options = {.time_column = "none"}}) == "0 '2' 5;");
  CHECK(read("north,1\nsouth,2\n") == Containing{"may be a row"});
}

TEST_CASE("eight digits under a name such as date are a date") {
  CHECK(read("TradeDate,v\n19700102,1\n", in_seconds) == "86400 _;");
  CHECK(read("datetime,v\n19700102000100,1\n", in_seconds) == "86460 _;");
  CHECK(read("time,v\n19700102,1\n", in_seconds) == "19700102 _;");
  CHECK(read("date,v\n19700102,1\n", {{}, {.types = {{"date", ColumnType::kInteger}}}}) ==
        "19700102 _;");
  CHECK(read("date,v\n19700102,1\n19700132,1\n", in_seconds) == Containing{"line 3"});
}

TEST_CASE("units above the rows, a total below them and the header again are no rows") {
  const std::string rows = "1970-01-02,a,1\n1970-01-03,b,2\n";
  const std::string values = "86400 'a' 1;172800 'b' 2;";
  for (const std::string above :
       {",,kWh\n", "Ticker,ACME,ACME\nDate,,\n", "20d,5s,14n\n", "at,k,v\n"}) {
    CAPTURE(above);
    CHECK(read(fmt::format("at,k,v\n{}{}", above, rows), by_name()) == values);
  }
  for (const std::string below :
       {"Total,,3\n", ",Total,3\n", ",,3\n\nSource: ACME, Inc.", "2 rows selected.\n"}) {
    CAPTURE(below);
    CHECK(read(fmt::format("at,k,v\n{}{}", rows, below), by_name()) == values);
  }
  const std::string file = "\xEF\xBB\xBF\"at\",k,v\r\n,,kWh\r\n" + rows + "Total,,3\n";
  CHECK(read(file + file, by_name()) == values + values);
}

TEST_CASE("any other line without a time stops the run") {
  const std::string top = "at,k,v\n1970-01-02,a,1\n";
  for (const std::string below :
       {"Total,,1\n1970-01-03,b,2\n", ",b,2\n", "NA,,2\n", "never,b,2\n", "1970-01-0x,b,2\n", "19",
        "k,at,v\n", "a\nb\nc\nd\ne\nf\ng\nh\ni\n"}) {
    CAPTURE(below);
    CHECK(read(top + below, by_name()) == Containing{"86400 'a' 1;!1, line 3"});
  }
  CHECK(read("at,k,v\n,a,1\n1970-01-02,a,1\n", by_name())
            .starts_with("!1, line 2: the row has no time"));
  CHECK(read("k,v,time\na,1,1\nb,2", by_name()) == Containing{"line 3: the row has 2 cells"});
  CHECK(read("time,k,v\nnoon,a,1\n") == Containing{"'noon' is not a time"});
  CHECK(read(R"({"time":1,"k":1,"v":1})"
             "\n"
             R"({"v":1})") == Containing{"line 2: the row has no time"});
  CHECK(read("time,k,v\n1,a,1\n,,2\n3,a,4\n", {.options = {.keeps_rejects = true}}) ==
        "1 'a' 1;3 'a' 4;skipped ,,2;");
}

TEST_CASE("a total is judged alike wherever a block ends") {
  for (std::size_t bytes = Input::kBlockBytes - 30; bytes < Input::kBlockBytes + 12; bytes += 6) {
    std::string file = "time,k,v\n";
    std::size_t line = 2;
    for (; file.size() < bytes; ++line) file += "1,a,1\n";
    file += "Total,,9\nSource: us\n";
    CHECK(read(file).ends_with("1 'a' 1;"));
    CHECK(read(file + "2,a,1\n") == Containing{fmt::format("1 'a' 1;!1, line {},", line)});
  }
}

/// Rows "HH:MM" or "HH:MM,KEY" of the night on which Berlin's clocks went back, as minutes from the
/// start of the hour's first pass.
std::string night_of(const std::vector<std::string>& rows, std::size_t rows_before = 0) {
  constexpr Time kFirstPass = 1'729'987'200;
  std::string file = "time,k\n";
  for (std::size_t i = 0; i < rows_before; ++i) file += "2024-10-26 12:00,a\n";
  for (const std::string& row : rows)
    file += "2024-10-27 " + row + (row.size() > 5 ? "\n" : ",a\n");
  const std::string text = read(file, {{kKey}, {.tick = 1s, .zone = Zone("Europe/Berlin")}});
  std::string minutes;
  for (std::size_t at = 0; at < text.size(); at = text.find(';', at) + 1) {
    if (text[at] == '!') return minutes + text.substr(at);
    if (rows_before > 0) {
      --rows_before;
    } else {
      minutes += fmt::format("{} ", (std::stoll(text.substr(at, 10)) - kFirstPass) / 60);
    }
  }
  return minutes;
}

TEST_CASE("in the hour that the clocks repeat, the order of the rows says which pass is meant") {
  CHECK(night_of({"01:30", "02:00", "02:30", "02:00", "02:30", "03:00"}) == "-30 0 30 60 90 120 ");
  CHECK(night_of({"03:00", "02:30", "02:00", "02:30", "02:00", "01:30"}) == "120 90 60 30 0 -30 ");
  CHECK(night_of({"01:00", "02:00", "02:00", "03:00"}) == "-60 0 60 120 ");
  CHECK(night_of({"03:00", "02:00", "02:00", "01:00"}) == "120 60 0 -60 ");
  CHECK(night_of({"01:00,a", "01:00,b", "02:00,a", "02:00,b", "02:00,a", "02:00,b"}) ==
        "-60 -60 0 0 60 60 ");
  CHECK(night_of({"01:00", "01:00", "02:00", "02:00", "02:00", "02:00"}) == "-60 -60 0 0 60 60 ");
  CHECK(night_of({"01:59", "02:10", "02:10", "02:09", "02:59", "02:01", "03:00", "02:59"}) ==
        "-1 10 10 9 59 61 120 119 ");
  CHECK(night_of({"01:30,a", "02:30,a", "02:00,a", "03:30,a", "02:30,b", "02:00,b"}) ==
        "-30 30 60 150 30 60 ");
  CHECK(night_of({"02:30", "02:00", "03:00"}) == "30 60 120 ");
  CHECK(night_of({"02:00", "02:00", "03:00"}) == "0 60 120 ");
  CHECK(night_of({"02:10", "02:30", "03:00"})
            .starts_with("!1, line 2: this row's time happened twice"));
  CHECK(
      night_of({"01:30", "02:30", "02:20", "02:10", "03:00"}).starts_with("-30 30 80 !1, line 5"));
}

TEST_CASE("the repeated hour is read alike wherever a block ends") {
  constexpr std::size_t kRowsInBlock = Input::kBlockBytes / 19;
  for (std::size_t before = kRowsInBlock - 6; before <= kRowsInBlock; ++before) {
    CHECK(night_of({"01:30", "02:00", "02:30", "02:00", "02:30"}, before) == "-30 0 30 60 90 ");
    CHECK(night_of({"01:00", "01:00", "02:00", "02:00", "02:00"}, before) == "-60 -60 0 0 60 ");
  }
}

}  // namespace
}  // namespace weir::io
