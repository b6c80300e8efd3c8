#include <doctest/doctest.h>

#include <chrono>
#include <thread>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

TEST_CASE_FIXTURE(Workspace, "--metrics is renewed while a run waits for input") {
  Process run(*this, "run sum.json --workers 2 --late skip --metrics m.prom");
  run.send("time,key,value\n1,a,1\n");
  CHECK(run.receive_line() == "time,key,sum");
  CHECK(run.receive_line() == "1,a,1");
  run.send("2,b,1\n");
  const Containing both{"\nweir_rows_processed_total 2\n"};
  for (int tries = 0; read("m.prom") != both && tries < 3000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  CHECK(read("m.prom") == both);

  run.send("1,b,1\n");
  run.close_input();
  CHECK(run.wait().status == 0);
  CHECK(read("m.prom") == Containing{"\nweir_rows_skipped_total{reason=\"late\"} 1\n"});
}

TEST_CASE_FIXTURE(Workspace, "--metrics is not written by a run that is refused") {
  const std::string rows = "time,key,value\n1,a,1\n";
  write("m.prom", "of another run\n");
  write("out.csv", "results\n");
  CHECK(weir("run sum.json --state typo --output out.csv --metrics m.prom", rows).status == 2);
  CHECK(read("m.prom") == "of another run\n");
  CHECK(weir("run sum.json --state s --metrics s", rows).err == Containing{"it is the catalog"});
  CHECK(weir("run sum.json --state s", rows).status == 0);
}

TEST_CASE_FIXTURE(Workspace, "--metrics is written before the first row") {
  for (const std::string command : {"run sum.json", "replay - --rate 1 --program sum.json"}) {
    write("m.prom", "");
    const Process silent(*this, command + " --metrics m.prom");
    for (int tries = 0; read("m.prom").empty() && tries < 3000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    CHECK(read("m.prom") == Containing{"\nweir_rows_processed_total 0\n"});
  }
}

TEST_CASE_FIXTURE(Workspace, "metrics count the rows that the reader skips, and name no key") {
  std::string rows = "time,key,value\n,secret,1\n";
  for (int i = 0; i < 3000; ++i) rows += "1,secret,1\n";
  write("in.csv", rows);
  for (const std::string command : {"run", "replay --rate 1e9 --program"}) {
    CAPTURE(command);
    weir(command + " sum.json in.csv --skip-bad-rows --metrics m.prom");
    CHECK(read("m.prom") == Containing{"\nweir_rows_skipped_total{reason=\"missing_time\"} 1\n"});
    CHECK(read("m.prom") == Containing{"\nweir_rows_offered_total 3001\n"});
    CHECK(read("m.prom").find("secret") == std::string::npos);
    weir(command + " sum.json in.csv --skip-bad-rows --metrics m.prom --metrics-keys");
    CHECK(read("m.prom") == Containing{R"(key="secret")"});
  }

  write("node.json", R"({"Name": "node", "OutLink": ["out"]})");
  weir("pipe run node.json --rejects left --metrics m.prom", "{\"a\":1}\n{\"a\":\n{\"a\":2}\n");
  CHECK(read("m.prom") == Containing{"\nweir_rows_skipped_total{reason=\"malformed\"} 1\n"});
}

TEST_CASE_FIXTURE(Workspace, "a replay and a pipe have metrics, which replace no input") {
  write("in.csv", "time,key,value\n1,\"a\"\"b\",1\n");
  CHECK(weir("replay in.csv --program sum.json --rate 1e9 --laps 3000 --metrics - --metrics-keys")
            .out == Containing{R"(weir_hot_key_share{operator="per_key",key="a\"b"} 1)"});

  write("node.json", R"({"Name": "node", "OutLink": ["out"]})");
  CHECK(weir("pipe run node.json in.csv --metrics m.prom").status == 0);
  CHECK(read("m.prom") == Containing{R"(weir_pipe_completed_total{ruleset="nohit"} 1)"});

  CHECK(weir("run sum.json in.csv --metrics in.csv").err == Containing{"will not overwrite"});
  CHECK(weir("run sum.json in.csv --metrics /dev/full").status == 1);
}

}  // namespace
}  // namespace weir::test
