// What keys, copied cells and numbers are.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/io/formats/reading.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using namespace std::literals;
using test::Containing;

/// One column, called a, with these cells, all at time 1. Gives its values.
std::string column_of(const std::vector<std::string>& cells, Use use,
                      ColumnType type = ColumnType::kUnstated) {
  std::string file = "time;a\n";
  for (const std::string& cell : cells) file += "1;" + cell + '\n';
  Setup setup{{use}};
  if (type != ColumnType::kUnstated) setup.options.types = {{"A", type}};
  std::string values = ';' + read(file, setup);
  for (std::size_t at = 0; (at = values.find(";1 ", at)) != std::string::npos;)
    values.replace(at, 3, " ");
  return values.substr(1);
}

TEST_CASE("a key is the text in its cell") {
  CHECK(column_of({"92343E102", "+14155550123", "12E3", "1.10", "1.1", "007", "NA", "", "nan"},
                  kKey) == "'92343E102' '+14155550123' '12E3' '1.10' '1.1' '007' 'NA' '' 'nan';");
  CHECK(column_of({"7", "7.0", "-70.00", "-0.0", "-0", "+7.0", "07.0", "7.000", "1.0.0", ".0"},
                  kKey) == "'7' '7' '-70' '0' '0' '+7.0' '07.0' '7.000' '1.0.0' '.0';");
  CHECK(read(R"({"time":1,"k":"7.0"})"
             "\n"
             R"({"time":2,"k":7.0})"
             "\n"
             R"({"time":3,"k":null})",
             {{kKey}}) == "1 '7.0';2 '7';3 '';");
}

TEST_CASE("a key that is computed with, or is called a number, is compared by value") {
  CHECK(column_of({"1.10", "1.1", "007", ""}, kComputedKey) == "1.1 1.1 7 nan;");
  CHECK(column_of({"1.10", "12E3", "-0", ""}, kKey, ColumnType::kNumber) ==
        "'1.1' '12000' '0' '';");
  CHECK(column_of({"007", "7.0"}, kKey, ColumnType::kInteger) == "'7' '7';");
  CHECK(column_of({"7", "7.0"}, kKey, ColumnType::kText) == "'7' '7.0';");
  CHECK(column_of({"x"}, kKey, ColumnType::kNumber) == Containing{"'x' is not a number"});
}

TEST_CASE("a copied cell keeps its characters") {
  CHECK(column_of({"2.10", "1e3", "+5", "NA", "", "9007199254740993", "R-17", "02134"}, kCopied) ==
        "'2.10' '1e3' '+5' 'NA' ? '9007199254740993' 'R-17' '02134';");
  CHECK(column_of({"1,50", "1.234,50", "-2E3"}, kCopied) == "'1.50' '1234.50' '-2E3';");
  CHECK(column_of({"1,234.50", "555 123 456"}, kCopied) == "'1234.50' '555 123 456';");
  CHECK(column_of({"1,5", "1,2,3"}, kCopied) == "'1,5' '1,2,3';");
  CHECK(read("time,a\n" + many("1,7\n") + "2,007\n3,x", {{kCopied}})
            .ends_with("1 '7';2 '007';3 'x';"));
}

TEST_CASE("addresses and lists keep their marks") {
  CHECK(read("time;ip;v\n1;192.168.100.200;1,5\n", {{kCopied, kComputed}}) ==
        "1 '192.168.100.200' 1.5;");
  CHECK(column_of({"101,205,300", "7,8"}, kCopied) == "'101,205,300' '7,8';");
}

TEST_CASE("a quoted empty cell is a row of a table with one column") {
  CHECK(read("k\na\n\"\"\n\nb\n", {{kKey}}) == "0 'a';0 '';0 'b';");
}

TEST_CASE("an amount whose point may separate thousands is refused") {
  CHECK(column_of({"900 €", "1.234 €"}, kComputed) == Containing{"--decimal point for the one"});
  CHECK(read("time;a\n1;1.234 €\n", {{kComputed}, {.thousands = true}}) == "1 1234;");
  CHECK(read("time,a\n1,$3.459\n", {{kComputed}}) == "1 3.459;");
}

TEST_CASE("an integer beyond 2^53 is computed with only if it is called a number") {
  for (const Use use : {kComputed, kComputedKey}) {
    for (const ColumnType type : {ColumnType::kUnstated, ColumnType::kInteger}) {
      CHECK(column_of({"9007199254740993"}, use, type) == Containing{"--types 'a=number'"});
    }
    CHECK(column_of({"9007199254740993"}, use, ColumnType::kNumber) == "9007199254740992;");
  }
  CHECK(column_of({"0.5", "9380813005881990.0"}, kComputed) == "0.5 9380813005881990;");
}

TEST_CASE("NaN is missing in a table, and a value in a message") {
  CHECK(column_of({"NaN", "nan", "-nan", "n/a", "N/A", "#N/A", "NA", "2"}, kComputed) ==
        "? ? ? ? ? ? ? 2;");
  CHECK(read(R"({"time":1,"a":NaN,"b":"NaN"})", {{kComputed, kComputed}}) == "1 ? ?;");
  CHECK(read(R"({"time":1,"value":[NaN,"NaN"]})", {{kComputed, kComputed}}) == "1 nan nan;");
}

TEST_CASE("a currency sign that a column has throughout is passed over") {
  CHECK(column_of({"", "$5", "-$1,234.50", "$-2", "$ 3"}, kComputed) == "? 5 -1234.5 -2 3;");
  CHECK(column_of({"1.234,50 €", "2\u00A0€"}, kComputed) == "1234.5 2;");
  CHECK(column_of({"R$ 2,5"}, kComputed) == "2.5;");
  CHECK(column_of({"$5", "£5"}, kComputed) == Containing{"'£5' is in another currency"});
  CHECK(column_of({"$5", "5"}, kComputed) == Containing{"--types 'a=number'"});
  CHECK(column_of({"5", "$5"}, kComputed) == Containing{"--types 'a=number'"});
  CHECK(column_of({"5", "$5"}, kComputed, ColumnType::kNumber) == "5 5;");
  CHECK(read_all({"time,a\n1,$5\n", "time,a\n2,€5\n"}, {{kComputed}}) ==
        Containing{"another currency"});
}

TEST_CASE("a percentage must be called one") {
  CHECK(column_of({"1.48%"}, kComputed) == Containing{"--types 'a=percent'"});
  CHECK(column_of({"1.48%", "-25 %", "7", "n/a"}, kComputed, ColumnType::kPercent) ==
        "0.0148 -0.25 0.07 ?;");
  CHECK(column_of({"1,48%"}, kComputed, ColumnType::kPercent) == "0.0148;");
}

TEST_CASE("--types settles a column") {
  CHECK(column_of({"1.50"}, kCopied, ColumnType::kNumber) == "1.5;");
  CHECK(column_of({"1,50"}, kCopied, ColumnType::kText) == "'1,50';");
  CHECK(column_of({"1", "9007199254740993"}, kCopied, ColumnType::kInteger) ==
        "#1 #9007199254740993;");
  CHECK(column_of({"1.5"}, kComputed, ColumnType::kInteger) == Containing{"not a 64-bit integer"});
  CHECK(column_of({"1"}, kComputed, ColumnType::kText) ==
        Containing{"the program computes with it"});
  CHECK(read("time,a\n1,02/01/1970\n2,13/01/1970\n",
             {{kComputed},
              {.time_column = "time", .types = {{"a", ColumnType::kTime}}, .tick = 1s}}) ==
        "1 #86400;2 #1036800;");
  CHECK(read("time,price\n1,2\n", {{kComputed}, {.types = {{"prise", ColumnType::kNumber}}}}) ==
        Containing{"no column 'prise'; did you mean 'price'?"});
}

TEST_CASE("a name that two columns share is refused if it is used") {
  const Setup formula{{{}, kComputed}, {}, {{PortType::kVectorNumber, 2, {"x0", "v"}}}};
  CHECK(read("time,v,v\n1,2,3\n", formula) == Containing{"several columns named 'v'"});
  CHECK(read("time,a,v,a\n1,2,3,4\n", formula) == "1 _ 3 _;");
  CHECK(read_all({"time,a,v\n1,2,3\n", "time,a,v,v\n2,2,3,4\n"}, formula) ==
        Containing{"!2 has several columns"});
}

TEST_CASE("a JSON field that a formula names is looked for in the whole file") {
  const Setup formula{{{}, kComputed}, {}, {{PortType::kVectorNumber, 2, {"x0", "late"}}}};
  CHECK(read(many("{\"time\":1,\"a\":1}\n") + R"({"time":2,"late":3})", formula)
            .ends_with("1 _ ?;2 _ 3;"));
}

TEST_CASE("half of a surrogate pair is kept, so that such keys stay apart") {
  CHECK(read(R"({"time":1,"k":"\n\u00e9\ud83d\ude00\ud83d","\udc00":1})", {{kKey}}) ==
        "1 '\né😀\xED\xA0\xBD' _;");
  CHECK(read(R"({"time":1,"k":"\ud83d\q"})", {{kKey}}) == Containing{"not one whole JSON object"});
}

}  // namespace
}  // namespace weir::io
