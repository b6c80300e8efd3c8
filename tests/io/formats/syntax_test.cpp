#include "io/read/syntax.hpp"

#include <doctest/doctest.h>

#include <random>
#include <string>

#include "io/buffer.hpp"
#include "io/read/cell_ends.hpp"
#include "io/read/lines.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using test::Containing;

Buffer buffer_of(std::string_view text) {
  Buffer buffer;
  buffer.append(text);
  return buffer;
}

/// Each record as `<cell|cell>`, or as `<!fault>`.
std::string records(std::string_view text, const Syntax& syntax = {}) {
  const Buffer buffer = buffer_of(text);
  std::string result;
  for (const auto all = cursor(syntax, buffer.view()); const Record* record = all->next();) {
    std::string cells;
    for (const Cell& cell : record->cells) (cells += '|') += cell.text;
    result += '<' + (record->fault.empty() ? cells.substr(1) : '!' + record->fault) + '>';
  }
  return result;
}

Opening csv(std::string_view text) { return open_csv(buffer_of(text).view(), kDelimiters); }
Opening json(std::string_view text) {
  return open_json_lines(buffer_of(text).view(), Syntax::kObjects);
}

using Names = std::vector<std::string>;

TEST_CASE("CSV cells") {
  CHECK(records("a,b\r\nc,\rd\n\n , \n,e") == "<a|b><c|><d><|e>");
  CHECK(records(R"("a,b","say ""hi""","")") == R"(<a,b|say "hi"|>)");
  CHECK(records("\"two\r\nlines\",x\n") == "<two\r\nlines|x>");
  CHECK(records("  a b \t, \" c \" \n") == "<a b| c >");
  CHECK(records("5\" disk,x\ny,z") == "<5\" disk|x><y|z>");
  CHECK(records("a\t\t b\n", {.delimiter = '\t'}) == "<a||b>");
}

TEST_CASE("every processor finds the same ends of cells") {
  constexpr std::string_view kAlphabet = ",,\n\r-+\x0B\x0C\x8A\x8D\xAC\xFF\x01";
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string window;
    std::uint64_t ends = 0;
    for (int i = 0; i < kWindowBytes; ++i) {
      window += kAlphabet[random() % kAlphabet.size()];
      ends |= std::uint64_t{window.back() == ',' || is_line_end(window.back())} << i;
    }
    REQUIRE(mark_cell_ends_by_words(window.data(), ',') == ends);
    REQUIRE(mark_cell_ends(window.data(), ',') == ends);
  }
}

TEST_CASE("a badly quoted cell spoils only its own row") {
  CHECK(records("a,\"b\"c\nd,e") == Containing{"<!column 2 goes on after its closing quote"});
  CHECK(records("a,\"b\"c\nd,e") == Containing{"><d|e>"});
  CHECK(records("a,\"b") == "<!column 2 opens a quote that is never closed>");
}

TEST_CASE("records are the same however the text arrives") {
  constexpr std::string_view kAlphabet = "ab\"\"\",, \t\n\r";
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (int i = 0; i < 40; ++i) text += kAlphabet[random() % kAlphabet.size()];

    RecordCutter cutter(",");
    std::string pending;
    std::string in_pieces;
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t count = 1 + random() % 6;
      pending += text.substr(at, count);
      at += count;
      const std::size_t whole = cutter.cut(pending);
      in_pieces += records(pending.substr(0, whole));
      pending.erase(0, whole);
    }
    CAPTURE(text);
    REQUIRE(in_pieces + records(pending) == records(text));
    // Nothing that is whole was kept waiting: what is left is one record at most.
    const std::string left = records(pending);
    REQUIRE(left.find("><") == std::string::npos);
  }
}

TEST_CASE("a row of endless cells is refused, and the next is read") {
  std::string cells = "1";
  for (std::size_t i = 0; i < kMostCells; ++i) cells += ",1";
  const std::string refusal = "<!the row has more than 1000000 cells>";
  CHECK(records(cells + "\na,b") == refusal + "<a|b>");
  CHECK(records("{\"value\":[" + cells + "]}", {.kind = Syntax::kMessages}) == refusal);
}

TEST_CASE("line ends are counted once each") {
  CHECK(count_line_ends("a\nb\r\nc\rd\n\r") == 5);
  std::string many;
  for (int i = 0; i < 1000; ++i) many += i % 3 == 0 ? "\r\n" : "\n";
  CHECK(count_line_ends(many) == 1000);
}

TEST_CASE("the delimiter is the one that the rows agree on") {
  CHECK(csv("time;a\n1;2,5\n").syntax.delimiter == ';');
  CHECK(csv("1;2,5\n2;3,5\n").syntax.delimiter == ';');
  CHECK(csv("time,a;b\n1,2\n").syntax.delimiter == ',');
  CHECK(csv("time\tlast, first\n1\tx, y\n").syntax.delimiter == '\t');
  CHECK(csv("\"time\"|\"a,b\"\n1|2\n").syntax.delimiter == '|');
}

TEST_CASE("the first row is a header unless it is data") {
  CHECK(csv("\n Time , \"a\"\n1,2\n").syntax.names == Names{"Time", "a"});
  CHECK(csv("day,1,2\n1,2,3\n").syntax.names == Names{"day", "1", "2"});
  CHECK(csv("2024-01-31,AAPL,2\n").syntax.names == Names{"time", "x0", "x1"});
  CHECK(csv("1x,AAPL,2\n").syntax.header.empty());
  CHECK(csv("Sales\ntime,a\n").syntax.names == Names{"time", "a"});
  CHECK(csv(",city\nx,y\n").syntax.names == Names{"", "city"});
}

TEST_CASE("flat objects are rows of a table") {
  const Syntax syntax{.kind = Syntax::kObjects, .names = {"time", "k", "v"}};
  CHECK(records(R"({"time":1,"k":"a\"\u00e9","v":9007199254740993})", syntax) ==
        "<1|a\"é|9007199254740993>");
  CHECK(records(R"( {"V": -1.50 , "other":{"k":[1]}, "time":2} )", syntax) == "<2||-1.50>");
  CHECK(records("{\"v\":null}\r\n\n{\"v\":NaN}\r{\"v\":true}", syntax) == "<||><||NaN><||true>");
  CHECK(records(R"({"v":1,"v":2})", syntax) == Containing{"twice"});
}

TEST_CASE("a line that is not one whole object is refused") {
  for (const auto kind : {Syntax::kObjects, Syntax::kMessages}) {
    for (const std::string line :
         {R"({"time":1)", R"({"time":1}{"time":2})", R"({"time":1},)", R"({"time":one})", "[1]",
          "7", R"({"time":})", R"({"time":1,})", R"({'time':1})", R"({"time":1 "value":2})",
          R"({"value":[1,2})", R"({"other":{"time":1})", R"({"time":"1})", R"({"other":[[[})"}) {
      CAPTURE(line);
      CHECK(records(line, {.kind = kind, .names = {"time", "value"}}) ==
            Containing{"not one whole JSON object"});
    }
  }
}

TEST_CASE("messages") {
  const Syntax syntax{.kind = Syntax::kMessages};
  CHECK(records(R"({"value":[1,"NaN",null],"time":3})", syntax) == "<3|1|NaN|>");
  CHECK(records(R"({"time":3,"port":"x1","value":1})", syntax) == Containing{"not a port"});
  CHECK(records(R"({"time":3})", syntax) == Containing{"no \"value\""});
}

TEST_CASE("the first object tells messages from a table") {
  CHECK(json(R"({"time":1,"value":[1]})").syntax.kind == Syntax::kMessages);
  CHECK(json(R"({"time":1,"operator":"out","port":"o1","value":1})").syntax.kind ==
        Syntax::kMessages);
  CHECK(json(R"({"time":1,"port":80,"value":1})").syntax.kind == Syntax::kObjects);
  CHECK(json("{\"t\":1,\"a\":2}\n{\"b\":1,\"A\":2}").syntax.names == Names{"t", "a", "b"});
  CHECK(json("{\"t\":1,\"T\":2}").syntax.names == Names{"t", "T"});
  CHECK(json("{\n \"time\": 1\n}\n").fault == Containing{"one object on each line"});
}

}  // namespace
}  // namespace weir::io
