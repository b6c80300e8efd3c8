// The input stays open and silent in all of these, so a needless wait is a failure by timeout.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

TEST_CASE_FIXTURE(Workspace, "a row's result does not wait for the next row") {
  for (const int workers : {0, 2}) {
    for (const char* line_end : {"\n", "\r\n", "\r"}) {
      Process run(*this, fmt::format("run sum.json --workers {}", workers));
      run.send(fmt::format("time,key,value{0}1,a,1{0}", line_end));
      CHECK(run.receive_line() == "time,key,sum");
      CHECK(run.receive_line() == "1,a,1");
      run.send(fmt::format("2,a,2{}3,a", line_end));
      CHECK(run.receive_line() == "2,a,3");
      run.send(fmt::format(",3{}", line_end));
      CHECK(run.receive_line() == "3,a,6");
    }
  }
}

TEST_CASE_FIXTURE(Workspace, "nor does the last result of a flood") {
  constexpr int kRows = 100'000;
  std::string rows;
  for (int time = 1; time <= kRows; ++time) rows += fmt::format("{},a,1\n", time);
  Process run(*this, "run sum.json --output-format csv");
  run.send(rows + "1x,a,1\n");
  const Exit exit = run.wait();
  CHECK(exit.status == 1);
  CHECK(exit.out.ends_with("\n100000,a,100000\n"));
  CHECK(exit.err == Containing{"line 100001, column 1"});
}

TEST_CASE_FIXTURE(Workspace, "nor a row of gzip or UTF-16 that comes in pieces") {
  using namespace std::literals;
  // A gzip header, and then a block that is stored and is not the last.
  const auto packed =
      "\x1F\x8B\x08\0\0\0\0\0\0\x03\0\x06\0\xF9\xFF"
      "1,a,1\n"sv;
  const auto wide =
      "\xFF\xFE"
      "1\0,\0a\0,\0"
      "1\0\n\0"sv;
  for (const std::string_view bytes : {packed, wide}) {
    Process run(*this, bytes == wide ? "run sum.json --encoding utf-16" : "run sum.json");
    for (const char& byte : bytes) run.send({&byte, 1});
    CHECK(run.receive_line() == "time,x0,sum");
    CHECK(run.receive_line() == "1,a,1");
  }
}

TEST_CASE_FIXTURE(Workspace, "CR and LF in different reads are one line end") {
  Process run(*this, "run sum.json");
  run.send("1,a,1\r");
  CHECK(run.receive_line() == "time,x0,sum");
  CHECK(run.receive_line() == "1,a,1");
  run.send("\n2,a,x\r\n");
  CHECK(run.wait().err == Containing{"standard input, line 2, column 3"});
}

TEST_CASE_FIXTURE(Workspace, "Ctrl-C drains, and takes no half of a row") {
  Process run(*this, "run sum.json --workers 2 --stats stats.json");
  run.send("1,a,1\n2,a,12");
  CHECK(run.receive_line() == "time,x0,sum");
  run.interrupt();
  const Exit exit = run.wait();
  CHECK(exit.status == 0);
  CHECK(exit.out == "1,a,1\n");
  CHECK(exit.err == Containing{"interrupted after 1 row"});
  CHECK(read("stats.json") == Containing{R"("rows_in":1,)"});
}

TEST_CASE_FIXTURE(Workspace, "a closed output pipe ends a command quietly") {
  for (const char* command :
       {"run sum.json --late skip", "generate --rows 1000000000000 --keys 3"}) {
    Process process(*this, command);
    process.close_output();
    process.send("2,a,1\n1,a,1\n");
    const Exit exit = process.wait();
    CHECK(exit.status == 0);
    CHECK(exit.err.empty());
  }
}

TEST_CASE_FIXTURE(Workspace, "a port whose first message comes late") {
  const auto after_a_pause = [&](const std::string& arguments) {
    Process run(*this, "run --output-format jsonl " + arguments);
    run.send("{\"time\":1,\"value\":1}\n");
    CHECK(run.receive_line() == Containing{R"("time":1,)"});
    run.send("{\"time\":2,\"port\":\"i3\",\"value\":[1,2,3]}\n");
    run.close_input();
    return run.wait();
  };
  const Exit unstated = after_a_pause("ports.json --skip-bad-rows");
  CHECK(unstated.status == 1);
  CHECK(unstated.err == Containing{"--width i3=3"});
  CHECK(after_a_pause("ports.json --width i3=3").out == Containing{R"("value":[1,2,3])"});

  write("second.json", R"({
    "operators": [{"id": "in", "type": "Input", "portTypes": ["number", "number", "vector_number"]},
                  {"id": "second", "type": "VectorExtract", "index": 1}],
    "connections": [{"from": "in", "fromPort": "o3", "to": "second"}],
    "entryOperator": "in", "output": {"in": ["o1"], "second": ["o1"]}})");
  CHECK(after_a_pause("second.json").out == Containing{R"("value":2})"});
}

}  // namespace
}  // namespace weir::test
