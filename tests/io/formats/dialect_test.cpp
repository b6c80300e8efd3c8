// Files as people and spreadsheets save them.

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <zlib.h>

#include <string>

#include "tests/io/formats/reading.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using namespace std::literals;
using test::Containing;

std::string gzipped(const std::string& text) {
  const test::Scratch scratch;
  gzFile file = gzopen(scratch.path("z").c_str(), "wb");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return scratch.read("z");
}

template <class Unit>
std::string bytes_of(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof unit; ++i) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof unit - 1 - i : i));
    }
  }
  return bytes;
}

/// A file with a row for each of the times, which are read as seconds.
std::string times_of(const std::vector<std::string>& cells, DateOrder dates = DateOrder::kUnknown) {
  std::string file = "time;v\n";
  for (const std::string& cell : cells) file += cell + ";0\n";
  return read(file, {{}, {.tick = 1s, .dates = dates}});
}

TEST_CASE("text is UTF-8, or what --encoding names") {
  constexpr auto kWide = u"\uFEFFtime\tk\tv\r\n1\tCafé € 𝄞\t2\r\n"sv;
  for (const auto& [file, encoding] :
       {std::pair(bytes_of(kWide, false), "utf-16"),
        {bytes_of(kWide, true), "utf-16"},
        {bytes_of(kWide, false), "UTF-16LE"},
        {bytes_of(kWide.substr(1), true), "UTF-16BE"},
        {gzipped(bytes_of(kWide, false)), "utf-16"},
        {bytes_of(U"\uFEFFtime,k,v\n1,Café € 𝄞,2"sv, false), "utf-32"}}) {
    CHECK(read(file, {.options = {.encoding = encoding}}) == "1 'Café € 𝄞' 2;");
    CHECK(read(file) == Containing{"--encoding"});
  }
  CHECK(read("time,k,v\n1,\xE4\xE0,2\n", {.options = {.encoding = "cp1251"}}) == "1 'да' 2;");
  CHECK(read("time,k\n1,Long a", {.options = {.encoding = "cp1258"}}) == "1 'Long a';");

  std::u16string wide = u"\uFEFFtime,k,v\n";
  std::string plain = "time,k,v\n";
  for (; plain.size() < 3 * Input::kBlockBytes; plain += "1,𝄞𝄞,1\n") wide += u"1,𝄞𝄞,1\n";
  CHECK(read(bytes_of(std::u16string_view(wide), false), {.options = {.encoding = "utf-16"}}) ==
        read(plain));
}

TEST_CASE("text that does not decode is read up to the damage") {
  CHECK(read("time,k,v\n1,a,1\n2,\xE9,2\n") ==
        Containing{
            "1 'a' 1;!1, line 3: the text is not UTF-8; name its encoding, as with --encoding"});
  CHECK(read("time,k,v\n" + many("1,é,1\n") + "2,\x93q\x94,2") == Containing{"1 'é' 1;!1, line"});
  CHECK(read(bytes_of(u"\uFEFFtime,k,v\n1,a,1\n2,b,2"sv, false) + '5',
             {.options = {.encoding = "utf-16"}}) ==
        Containing{"1 'a' 1;!1, line 3: the text ends in the middle"});
  CHECK(read("Sales,\nNorth,\ntime,k,Gr\xF6sse\n1,a,1\n") ==
        Containing{"line 3: the text is not UTF-8"});
  CHECK(read("time,k,v\n", {.options = {.encoding = "klingon"}}) == Containing{"no encoding"});
}

TEST_CASE("gzip") {
  const std::string rows = "time,k,v\n" + many("1,a,1\n");
  CHECK(read(gzipped(rows)) == read(rows));
  CHECK(read(gzipped("time,k,v\n1,a,") + gzipped("1\n2,b,2") + "\0\0\0"s) == "1 'a' 1;2 'b' 2;");
  CHECK(read(gzipped("")).empty());

  std::string packed = gzipped("time,k,v\n1,a,1\n2,b,25");
  CHECK(read(packed.substr(0, packed.size() - 9)) ==
        "1 'a' 1;!1, line 3: the gzip data is cut short");
  CHECK(read(packed.substr(0, 5)) == "!1, line 1: the gzip data is cut short");
  packed[packed.size() - 6] ^= 1;
  CHECK(read(packed) == Containing{"the gzip data is damaged"});
}

TEST_CASE("titles and comments above the table are passed by") {
  for (const std::string above :
       {"Sales\n", "Sales 2024,,\n,,\n", "Sales, north; by day\n\n", "sep=,\n", "```csv\n",
        "# Exported: 2024-01-31\n# Source: a, b, c\n", "Station,EWR,\nHeight,5.5,\n\n",
        "Id,,Values\n", "Station,EWR\nHeight,5.5\n"}) {
    CAPTURE(above);
    const std::string rows = above + "time,k,v\n1,a,1\n2,b,2\n3,c,x\n";
    CHECK(read(rows, {.options = {.columns = {"k", "v"}}}) ==
          Containing{fmt::format("1 'a' 1;2 'b' 2;!1, line {},", 4 + count_line_ends(above))});
  }
  CHECK(read("```\ntime,k,v\n1,a,1\n```\n") == "1 'a' 1;");
  CHECK(read("Sales\n1,a,1\n2,b,2\n") == "1 'a' 1;2 'b' 2;");
  CHECK(read("# made by savetxt\n# time,k,v\n1,a,1\n", {.options = {.time_column = "time"}}) ==
        "1 'a' 1;");
  CHECK(read("// exported\n{\"time\":1,\"k\":\"a\",\"v\":1}\n") == "1 'a' 1;");
}

TEST_CASE("a row is never taken for a title") {
  CHECK(read("1,,\n2,b,2\n") == "1 '' ?;2 'b' 2;");
  CHECK(read("time,k,v\n1,a\n2,b,2\n3,c,3\n") == Containing{"line 2: the row has 2 cells"});
  CHECK(read("time,k,v\n1,a,1,x\n2,b,2,\n") == Containing{"line 2: the row has 4 cells"});
  CHECK(read("time,k,v\n1,a,1\nw,x,y,z\n2,b,2\n") == Containing{"1 'a' 1;!1, line 3"});
}

TEST_CASE("a delimiter may end the rows alone, or the header alone") {
  for (const std::string file :
       {"time,k,v\n1,a,1,\n2,b,2,\n", "time;k;v\r\n1;a;1;;\r\n2;b;2", "time,k,v,\n1,a,1\n2,b,2\n",
        "Sales\ntime,k,v\n1,a,1,\n2,b,2,\n"}) {
    CAPTURE(file);
    CHECK(read(file) == "1 'a' 1;2 'b' 2;");
  }
}

TEST_CASE("decimals too large to be seconds are ticks of the given unit") {
  const std::string file = "time,v\n1706693400000.0,1\n1706693400001,1\n1.706693400002e+12,1\n";
  CHECK(read(file, {{}, {.tick = 1ms}}) == "1706693400000 _;1706693400001 _;1706693400002 _;");
  CHECK(read(file, {{}}) == Containing{"is too large to be seconds since 1970; give --time-unit"});
  CHECK(read("time,v\n1706693400.5,1\n", {{}, {.tick = 1ms}}) == "1706693400500 _;");
  CHECK(read("time,v\n1.5,1\n1706693400000.0,1\n", {{}, {.tick = 1ms}}) == Containing{"line 2"});
}

TEST_CASE("decimal commas, and separators of thousands that leave no doubt") {
  for (const std::string file : {
           "time;a;b\n1;1234,5;2000\n",
           "time;a;b\n1;1.234,5;2.000\n",
           "time;a;b\n1;1\u00A0234,5;2\u202F000\n",
           "time\ta\tb\n1\t1 234,5\t2,0E3\n",
           "time;a;b\n1;1'234.5;2\u2019000\n",
           "time,a,b\n1,\"1,234.5\",\"2,000\"\n",
           "time,a,b\n1,\"1.234,5\",2.000\n",
           "1;1234,5;2000\n",
       }) {
    CAPTURE(file);
    CHECK(read(file, {{kComputed, kComputed}}) == "1 1234.5 2000;");
    CHECK(read(file, {{kCopied}}) == "1 '1234.5' _;");
  }
  const Setup one{{kComputed}};
  CHECK(read("t,a\n1,\"1,234,567\"\n2,\"12,34,567\"\n3,\u22125\n", one) ==
        "1 1234567;2 1234567;3 -5;");
  CHECK(read("t;a\n0,5;NaN\n1,25;2,5\n", {{kComputed}, {.tick = 1ms}}) == "500 ?;1250 2.5;");
  CHECK(read("t;k;v\n1;1.000;2,5\n2;1000;3\n") == "1 '1.000' 2.5;2 '1000' 3;");
  CHECK(read_all({"t;a\n1;2,5\n", "t;a\n2;1.500\n", "t,a\n3,1.500\n"}, one) ==
        "1 2.5;2 1500;3 1.5;");
}

TEST_CASE("a number that is in doubt is refused, with the option that settles it") {
  const Setup one{{kComputed}};
  const Setup thousands{{kComputed}, {.thousands = true}};
  const std::string groups = "time,a\n1,263.420.013\n2,261.369\n";
  CHECK(read(groups, one) ==
        Containing{"!1, line 2, column 2 ('a'): '263.420.013' is not a number"});
  CHECK(read(groups, one) == Containing{"--thousands"});
  CHECK(read(groups, thousands) == "1 263420013;2 261369;");

  const std::string either = "time;a\n1;1,234\n";
  CHECK(read(either, one) == Containing{"--decimal comma for the one, or --thousands"});
  CHECK(read(either, thousands) == "1 1234;");
  CHECK(read(either, {{kComputed}, {.decimal = DecimalMark::kComma}}) == "1 1.234;");
  CHECK(read(either, {{kCopied}}) == "1 '1,234';");

  CHECK(read("t;a\n1;1.5\n2;2,5\n", one) == Containing{"1 1.5;!1, line 3"});
  CHECK(read("t;a\n" + many("1;2,5\n") + "2;1.5\n", one) == Containing{"has a decimal point"});
  CHECK(read("t;a\n1;1.001\n1;1.002\n1;1.003\n1;1.004\n1;1.005\n2;2,5\n", one) ==
        Containing{"1 1.005;!1, line 7"});
  CHECK(read("t,a,list\n1,1.250,\"1,2\"\n", one) == "1 1.25 _;");
  CHECK(read("t,a\n1,\"1,23,4.5\"\n", one) == Containing{"is not a number"});
  CHECK(read("t,a\n1,-\n", one) == Containing{"an empty cell, NA or null"});
  CHECK(read("t,a\n1,#DIV/0!\n", one) == Containing{"a spreadsheet's error"});
}

TEST_CASE("the usual spellings of a date") {
  for (const std::string text : {"14/11/2023 22:13:20",
                                 "11/14/2023 10:13:20 PM",
                                 "11/14/23, 10:13:20\u202FPM",
                                 "14.11.2023 22:13:20",
                                 "14.11.23 22:13:20",
                                 "14-11-2023 22:13:20",
                                 "14 Nov 2023 22:13:20",
                                 "14-NOV-23 10:13:20 p.m.",
                                 "November 14th, 2023 at 10:13:20pm",
                                 "2023.11.14 22:13:20",
                                 "Tue, 14 Nov 2023 22:13:20 GMT",
                                 "14/Nov/2023:14:13:20 -0800",
                                 "Tue Nov 14 17:13:20 EST 2023",
                                 "Tue Nov 14 22:13:20 2023",
                                 "Tue Nov 14 2023 23:13:20 GMT+0100 (Central European Time)",
                                 "2023-11-14 22:13:20 +0000 UTC",
                                 "2023-11-14T23:13:20+01:00[Europe/Paris]",
                                 "20231114T221320Z",
                                 "20231114-22:13:20.000",
                                 "2023-Nov-14 23:13:20 CET"}) {
    CAPTURE(text);
    CHECK(times_of({text}) == "1700000000 _;");
  }
  CHECK(times_of({"1/13/1970 12:00 AM", "1/13/1970 12:00 PM"}) == "1036800 _;1080000 _;");
  CHECK(times_of({"2023-11-14 22:13:20 CST"}) == Containing{"no one time zone"});
  CHECK(times_of({"2023-11-14 22:13:20 PM"}) == Containing{"is not a time"});
}

TEST_CASE("the order of day and month is that which some date shows") {
  CHECK(times_of({"02/01/1970", "13/01/1970"}) == "86400 _;1036800 _;");
  CHECK(times_of({"01/02/1970", "01/13/1970"}) == "86400 _;1036800 _;");
  CHECK(times_of({"13/01/1970", "01/14/1970"}) == Containing{"read as day, month, year"});
  CHECK(times_of({"03/04/2024"}) == Containing{"!1, line 2: '03/04/2024' does not show which"});
  CHECK(times_of({"24/01/31"}) == Containing{"--dates"});
  CHECK(times_of({"01/02/1970"}, DateOrder::kMonthFirst) == "86400 _;");
  CHECK(times_of({"70/01/02", "19700103"}, DateOrder::kYearFirst) == "86400 _;172800 _;");

  const Setup seconds{{}, {.tick = 1s}};
  CHECK(read("t,v\n" + many("1/2/1970,0\n") + "1/13/1970,0", seconds).starts_with("86400 _;"));
  CHECK(read_all({"t,v\n31/01/1970,0\n", "t,v\n01/02/1970,0\n"}, seconds) ==
        "2592000 _;2678400 _;");
}

TEST_CASE("a spreadsheet's count of days is never taken for seconds unasked") {
  for (const std::string days : {"45244", "45244.92593"}) {
    CHECK(read("Date,k,v\n" + days + ",a,1\n") == Containing{"give --dates serial"});
  }
  CHECK(read("Date,k,v\n45244,a,1\n", {.options = {.tick = 1s}}) == "45244 'a' 1;");
  CHECK(times_of({"45244", "45244,92593"}, DateOrder::kSerial) == "1699920000 _;1700000000 _;");
  CHECK(read("t,v\n45244.9259288194,0\n", {{}, {.tick = 1ms, .dates = DateOrder::kSerial}}) ==
        "1700000000250 _;");
}

TEST_CASE("an object with no fields is refused, also where only times are read") {
  const test::Scratch scratch;
  const std::vector paths{scratch.write("empty.jsonl", "{}\n")};
  Reader reader(paths, {.depth = Depth::kTimes});
  RowBlock block;
  REQUIRE(reader.next(block, kForever) == Reader::Status::kBlock);
  CHECK_THROWS_WITH(std::ignore = reader.next(block, kForever),
                    doctest::Contains("line 1: the row has no time"));
}

TEST_CASE("a time of day, alone or beside its date") {
  const Setup setup{.options = {.tick = 1ms}};
  CHECK(read("time,k,v\n13:22:44.6,a,1\n", setup) == "48164600 'a' 1;");
  CHECK(read("Date,Time,k,v\n14/11/2023,22:13:20.6,a,1\n,1:00,b,2\n", setup) ==
        Containing{"1700000000600 'a' 1;!1, line 3: the row has no time"});
}

TEST_CASE("the time's name may have spaces and a unit") {
  CHECK(read("k,Event\u00A0Time (UTC),v\na,1,2\n") == "1 'a' 2;");
}

}  // namespace
}  // namespace weir::io
