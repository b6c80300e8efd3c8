// Formulas on the command line, and the bars that time closes. Arguments are split at spaces, so
// these formulas have none.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

constexpr std::string_view kPrices = "time,id,note,price\n1,a,x,1\n2,b,y,10\n3,a,z,3\n9,a,w,7\n";

TEST_CASE_FIXTURE(Workspace, "formulas print the time, the key and the outputs") {
  write("in.csv", kPrices);
  CHECK(weir("run --key id --select m=mean(price,2) --select note in.csv").out ==
        "time,id,m,note\n1,a,,x\n2,b,,y\n3,a,2,z\n9,a,5,w\n");
  CHECK(weir("run --key id --select s=sum(price) --where s>4", kPrices).out ==
        "time,id,s\n2,b,10\n9,a,11\n");
  CHECK(weir("run --select s=sum(price) in.csv").out == "time,s\n1,1\n2,11\n3,14\n9,21\n");
  CHECK(weir("run --key id,note --select n=count() in.csv").out.ends_with("\n9,a,w,1\n"));
  CHECK(weir("run --key id --ttl 5 --select s=sum(price) in.csv").out.ends_with("\n9,a,7\n"));
  CHECK(weir("run --key id --select s=sum(price,3s) --time-unit s in.csv").out ==
        "time,id,s\n1,a,1\n2,b,10\n3,a,4\n9,a,7\n");
  CHECK(weir("bench --key id --select s=sum(price) in.csv").out == Containing{"4 rows out"});
}

TEST_CASE_FIXTURE(Workspace, "formulas on an input with no rows print a header") {
  for (const char* input : {"", "time,id,price\n"}) {
    CHECK(weir("run --key id --select m=mean(price,5m)", input).out == "time,id,m\n");
  }
}

TEST_CASE_FIXTURE(Workspace, "check prints the program that formulas stand for") {
  const std::string options = "--key id --ttl 5s --select s=sum(\"price\") --where s>1";
  write("made.json", weir("check " + options).out);
  const std::string expected = "time,id,s\n2,b,10\n3,a,4\n9,a,7\n";
  CHECK(weir("run made.json --time-unit s", kPrices).out == expected);
  CHECK(weir("run --time-unit s " + options, kPrices).out == expected);
}

TEST_CASE_FIXTURE(Workspace, "an error in a formula ends with its caret") {
  write("in.csv", kPrices);
  for (const char* formula : {"z=1+*2", "z=1+prise"}) {
    const Exit exit = weir(fmt::format("run --key id --select {} in.csv", formula));
    CHECK(exit.status == 2);
    const std::size_t text = exit.err.rfind(formula);
    REQUIRE(text != std::string::npos);
    const std::size_t indent = text - exit.err.rfind('\n', text) - 1;
    CHECK(exit.err.substr(text) == fmt::format("{}\n{:{}}^\n", formula, "", indent + 4));
  }
}

struct Bars : Workspace {
  Bars() {
    write("bars.json", R"({
      "operators": [
        {"id": "in", "type": "Input", "portTypes": ["vector_number"]},
        {"id": "out", "type": "KeyedPipeline", "key": "id", "prototype": {
          "operators": [{"id": "price", "type": "VectorExtract", "index": 1},
                        {"id": "bar", "type": "Bars", "interval": "1m"}],
          "connections": [{"from": "price", "to": "bar"}],
          "entry": {"operator": "price"}, "output": {"operator": "bar"}}}],
      "connections": [{"from": "in", "to": "out"}],
      "entryOperator": "in", "output": {"out": ["o1"]}})");
  }

  static std::string body(const Exit& exit) { return exit.out.substr(exit.out.find('\n') + 1); }
};

TEST_CASE_FIXTURE(Bars, "the end of input closes bars, whose starts are spelt as times") {
  const std::string rows = "time,id,price\n2024-01-31 09:30:10,a,2\n2024-01-31 09:30:20,a,3\n";
  CHECK(body(weir("run bars.json", rows)) ==
        "2024-01-31T09:31:00Z,a,2024-01-31T09:30:00Z,2,3,2,3,5,2\n");
  CHECK(weir("run bars.json --output-format jsonl", rows).out ==
        Containing{R"("value":["a","2024-01-31T09:30:00Z",2,3,2,3,5,2]})"});
  CHECK(body(weir("run bars.json", rows + "2024-01-31 09:3x,a,1\n")).empty());
}

TEST_CASE_FIXTURE(Bars, "Ctrl-C leaves open bars open") {
  Process run(*this, "run bars.json --time-unit s");
  run.send("time,id,price\n1,a,2\n61,a,3\n");
  CHECK(run.receive_line().starts_with("time,id,start,"));
  CHECK(run.receive_line() == "61,a,0,2,2,2,2,2,1");
  run.interrupt();
  CHECK(run.wait().out.empty());
}

TEST_CASE_FIXTURE(Bars, "--lateness closes the bars of silent keys, and makes rows late") {
  const std::string rows = "time,id,price\n1,a,2\n65,b,3\n59,c,4\n75,b,5\n58,d,6\n";
  for (const int workers : {0, 3}) {
    const std::string command = fmt::format("run bars.json --time-unit s --workers {}", workers);
    const Exit run = weir(command + " --lateness 10s", rows);
    CHECK(body(run) == "65,a,0,2,2,2,2,2,1\n65,c,0,4,4,4,4,4,1\n120,b,60,3,5,3,5,8,2\n");
    CHECK(run.err == Containing{"1 late row of 5 rows; the first is at standard input, line 6"});
    // No row of another key bears out the times of b, so the clock stays at 59.
    for (const char* zero : {" --lateness 0", " --lateness 0s"}) {
      CHECK(body(weir(command + zero, rows)) ==
            "120,a,0,2,2,2,2,2,1\n120,c,0,4,4,4,4,4,1\n120,b,60,3,5,3,5,8,2\n");
    }
  }
}

TEST_CASE_FIXTURE(Bars, "the end of input may close very many bars") {
  constexpr int kKeys = 70'000;  // Their results are more than one block may hold.
  std::string rows = "time,id,price\n";
  for (int key = 0; key < kKeys; ++key) rows += fmt::format("1,k{},1\n", key);
  write("in.csv", rows);
  const std::string out = weir("run bars.json in.csv --time-unit s").out;
  CHECK(std::ranges::count(out, '\n') == kKeys + 1);
  CHECK((out == weir("run bars.json in.csv --time-unit s --workers 3").out));
}

}  // namespace
}  // namespace weir::test
