#include "io/read/reader.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <string>
#include <vector>

#include "tests/io/formats/reading.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using namespace std::literals;
using test::Containing;

TEST_CASE("a table reads the same however it was saved") {
  for (const std::string file : {
           "time,key,value\n1,a,1.5\n2,b,2\n",
           "time,key,value\r\n1,a,1.5\r\n2,b,2",
           "time,key,value\r1,a,1.5\r2,b,2\r",
           "\xEF\xBB\xBF\"time\",\"key\",\"value\"\n\"1\",\"a\",\"1.5\"\n\"2\",\"b\",\" 2 \"",
           "\n\n TIME ; Key ; Value\n\n 1 ; a ; 1.5 \n;;\n2;b;2\n\n",
           "key\ttimestamp\tvalue\na\t1\t1.5\nb\t2\t2\n",
           "when|key|value|\n1|a|1.5|\n2|b|2|\n",
           ",time,key,value\n0,1,a,1.5\n1,2,b,2\n",
           "1,a,1.5\n2,b,2\n",
           "{\"time\":1,\"key\":\"a\",\"value\":1.5}\n{\"value\":2,\"key\":\"b\",\"time\":2}",
           "\xEF\xBB\xBF{\"time\":1,\"value\":[\"a\",1.5]}\r\n{\"time\":2,\"value\":[\"b\",2]}\r\n",
       }) {
    CAPTURE(file);
    CHECK(read(file) == "1 'a' 1.5;2 'b' 2;");
  }
}

TEST_CASE("what cannot be read is refused with its cause") {
  CHECK(read("\0\0\0\1binary"s) == Containing{"is not UTF-8"});
  CHECK(read("PK\x03\x04") == Containing{"workbook"});
  CHECK(read("{\"time\":1},\n") == Containing{"a comma follows it"});
  CHECK(read("[\n {\"time\":1}\n]") == Containing{"JSON array"});
  CHECK(read("time key value\n1 a 2\n") == Containing{"no comma"});
  CHECK(read("time,k,v\n1,a,2,5\n") ==
        Containing{"line 2: the row has 4 cells, but the header has 3"});
  CHECK(read("time,k,v\n1,a,1\n2,\"b,2\n3,c,3\n", {.options = {.skip_bad_rows = true}}) ==
        "1 'a' 1;!1, line 3: a quote in this row is never closed");
}

TEST_CASE("lines are counted through blocks, blank lines and quoted breaks") {
  const std::string rows = many("1,\"a\r\nb\",2\r\n\r\n");
  const std::size_t line = 2 + 3 * (rows.size() / 14);
  for (std::size_t shift = 0; shift < 14; ++shift) {
    const std::string text = read("time,k,v" + std::string(shift, ' ') + "\r\n" + rows + "2,c,x");
    CHECK(text.substr(text.find('!')) == Containing{fmt::format("!1, line {}, column 3", line)});
  }
}

TEST_CASE("columns are picked by name, and the others may hold anything") {
  const std::string file = "Price,junk,At,id\n1.5,é?,7,a\n";
  CHECK(read(file, {.options = {.time_column = "at", .columns = {"ID", "price"}}}) == "7 'a' 1.5;");
  CHECK(read("time,k,v,note\n1,a,2,?\n") == "1 'a' 2 _;");
  CHECK(read(file, {.options = {.columns = {"id", "prise"}}}) ==
        Containing{"no column 'prise'; did you mean 'Price'?"});
  CHECK(read("time,k,v,v\n1,a,2,3\n", {.options = {.columns = {"k", "v"}}}) ==
        Containing{"several columns named 'v'"});
  CHECK(read("time,a,b\n1,2,3\n", {.ports = {{PortType::kNumber}}}) == Containing{"pick one"});
}

TEST_CASE("a column keeps its place though its name is repeated or left out") {
  CHECK(read("time,,v\n1,a,2\n") == "1 'a' 2;");
  CHECK(read("time,,k,v\n1,,a,2\n") == "1 'a' 2;");
  CHECK(read("time,v,v\n1,a,2\n") == "1 'a' 2;");
}

TEST_CASE("a bad row that is skipped leaves nothing behind") {
  CHECK(read("time,a,b\n1,,x\n2,3,4\n3,5\n", {{kComputed, kComputed}, {.skip_bad_rows = true}}) ==
        "2 3 4;skipped 1,,x;skipped 3,5;");
}

TEST_CASE("a later cell that contradicts its column is an error") {
  const auto error_of = [](const std::string& last_row, Use use) {
    const std::string text = read("time,a\n" + many("1,7\n") + last_row, {{use}});
    return text.substr(text.rfind("1 7;") + 4);
  };
  CHECK(error_of("2,9007199254740993", kComputedKey) == Containing{"would lose digits"});
  CHECK(error_of("2.5,7", kComputed) == Containing{"decimal seconds"});
  CHECK(error_of("2,007", kComputed) == "2 7;");
}

TEST_CASE("one decimal among the first times makes them all seconds") {
  CHECK(read("time,k,v\n1,a,1\n1.5,a,1\n", {.options = {.tick = 1ms}}) == "1000 'a' 1;1500 'a' 1;");
}

TEST_CASE("inputs are read in turn, and their columns matched by name") {
  CHECK(read_all({"", "time,k,v\n", "time,k,v\n1,a,1", "V;K;Time\n2;b;2\n", "\n",
                  R"({"k":"c","time":3})"}) == "1 'a' 1;2 'b' 2;3 'c' ?;");
  CHECK(read_all({"time,k,v\n1,a,1\n", "time,k,w\n2,b,2\n"}) ==
        Containing{"1 'a' 1;!2 has no column 'v'"});
  CHECK(read_all({"time,k,v\n1,a,1\n", "time,k,v,w\n2,b,2,3\n"}, {{kKey, kCopied, kCopied}}) ==
        Containing{"!2 has a column 'w' that the first input lacks"});
}

TEST_CASE("a field that comes late is found if it was asked for") {
  const std::string file = many("{\"time\":1,\"k\":1}\n") + R"({"time":2,"k":1,"v":5})";
  CHECK(read(file, {.options = {.columns = {"k", "v"}}}).ends_with("1 '1' ?;2 '1' 5;"));
  CHECK(read(file, {.options = {.columns = {"k", "w"}}}) == Containing{"no column 'w'"});
  CHECK(read(file).find("the field 'v' was not in the first rows") != std::string::npos);
}

TEST_CASE("messages must fit their port") {
  const Setup setup{
      {kComputed, kComputed, kComputed}, {}, {{PortType::kBoolean}, {PortType::kVectorNumber}}};
  const std::string first =
      "{\"time\":1,\"value\":true}\n{\"time\":2,\"port\":\"i2\",\"value\":[1,2]}\n";
  CHECK(read(first, setup) == "1 1;>2 1 2;");
  CHECK(read(first + R"({"time":3,"value":1})", setup) ==
        Containing{"line 3: the value has the wrong type"});
  CHECK(read(first + R"({"time":3,"port":"i2","value":[1]})", setup) ==
        Containing{"has a width of 2"});
  CHECK(read(first + R"({"time":3,"port":"i2","value":[1,[2]]})", setup) ==
        Containing{"line 3, value[1]"});
  CHECK(read(first + R"({"time":3,"port":"i3","value":1})", setup) ==
        Containing{"no input port i3"});

  const std::string late =
      many("{\"time\":1,\"value\":true}\n") + R"({"time":2,"port":"i2","value":[1,2,3]})";
  CHECK(read(late, setup).ends_with(">2 1 2 3;"));
}

TEST_CASE("a row may be long, up to the limit") {
  const std::string key(3 * Input::kBlockBytes, 'k');
  for (const std::string before : {"", "1,a,1\n"}) {
    const std::string file = fmt::format("time,k,v\n{}2,{},2\n", before, key);
    CHECK(read(file).ends_with(key + "' 2;"));
    CHECK(read(file, {.options = {.line_bytes = 1000}}) ==
          Containing{fmt::format("line {}: the row is longer than the limit line_bytes",
                                 before.empty() ? 2 : 3)});
  }
  CHECK(read("time,k,v\n1,abcdefgh,1\n", {.options = {.line_bytes = 10}}) ==
        Containing{"line_bytes"});
}

}  // namespace
}  // namespace weir::io
