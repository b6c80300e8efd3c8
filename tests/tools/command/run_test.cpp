#include <doctest/doctest.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <random>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

/// Several blocks of rows for sum.json, with all that may go amiss, and what must come of them.
struct Trades {
  explicit Trades(int rows) {
    std::mt19937 random(1);
    std::map<std::string, std::pair<int, long>> last_time_and_total;
    for (int i = 0; i < rows; ++i) {
      const unsigned id = random() % 300;
      const std::string key =
          id % 2 == 0 ? std::to_string(id) : fmt::format("\"long\nkey {}\"", id);
      const int time = i / 3 - (random() % 50 == 0 ? 200 : 0);
      const unsigned value = random() % 100;
      const std::string line =
          fmt::format("{},{},{}\n", time, key, value == 0 ? "NA" : std::to_string(value));
      input += line;
      auto& [last, total] = last_time_and_total.try_emplace(key, time, 0).first->second;
      if (time < last) {
        rejects += line;
        continue;
      }
      last = time;
      total += value;
      if (value != 0) output += fmt::format("{},{},{}\n", time, key, total);
    }
  }

  std::string input = "time,key,value\n";
  std::string rejects = input;
  std::string output = "time,key,sum\n";
};

TEST_CASE_FIXTURE(Workspace, "output and rejects are the same for any workers and batch") {
  const Trades trades(40'000);
  const std::string summary = weir("run sum.json --late skip", trades.input).err;
  for (const int workers : {0, 1, 2, 3, 8}) {
    for (const int batch : {1, 7, 1024}) {
      CAPTURE(workers);
      CAPTURE(batch);
      const Exit run = weir(
          fmt::format("run sum.json --workers {} --batch {} --rejects rejects.csv", workers, batch),
          trades.input);
      CHECK(run.status == 0);
      CHECK((run.out == trades.output));
      CHECK((read("rejects.csv") == trades.rejects));
      CHECK(run.err == summary);
    }
  }
}

TEST_CASE_FIXTURE(Workspace, "output is the same however a pipe cuts the input") {
  const Trades trades(40'000);
  Process run(*this, "run sum.json --late skip");
  std::mt19937 random(2);
  for (std::size_t at = 0, count = 0; at < trades.input.size(); at += count) {
    count = 1 + random() % (random() % 100 == 0 ? 100'000 : 50);
    run.send(std::string_view(trades.input).substr(at, count));
  }
  run.close_input();
  CHECK((run.wait().out == trades.output));
}

TEST_CASE_FIXTURE(Workspace, "keys keep their text, and dates come back as dates") {
  const Exit run = weir("run sum.json --columns id,price --timezone Europe/Paris",
                        "price,Date,id\n1,2024-01-31 10:00,7\n2,2024-01-31 10:00,7.0\n"
                        "3,2024-01-31 10:00:00.25,007\n4,2024-01-31,NA\n5,2024-01-31,=A1\n");
  CHECK(run.out ==
        "Date,id,sum\n2024-01-31T09:00:00Z,7,1\n2024-01-31T09:00:00Z,7,3\n"
        "2024-01-31T09:00:00.250Z,007,3\n2024-01-30T23:00:00Z,NA,4\n2024-01-30T23:00:00Z,'=A1,5\n");
  CHECK(run.err.empty());
}

TEST_CASE_FIXTURE(Workspace, "copied columns come back as they came") {
  const std::string table = "time,name,id,x\n1.5,\"a,\"\"b\"\"\",9007199254740993,\n2.0,,-1,NaN\n";
  CHECK(weir("run copy.json", table).out == table);
  CHECK(weir("run copy.json --raw-text", "time,a\n1,=B2\n").out == "time,a\n1,=B2\n");

  CHECK(weir("run copy.json --output out.jsonl", table).out.empty());
  CHECK(read("out.jsonl") ==
        R"({"time":1.5,"operator":"in","port":"o1","value":["a,\"b\"",9007199254740993,null]})"
        "\n"
        R"({"time":2.0,"operator":"in","port":"o1","value":[null,-1,"NaN"]})"
        "\n");
  CHECK(weir("run copy.json out.jsonl --output-format jsonl").out == read("out.jsonl"));
}

TEST_CASE_FIXTURE(Workspace, "in JSON a key is a number if it came as one") {
  CHECK(weir("run sum.json --output-format jsonl", "1,7.0,1\n2,007,2\n").out ==
        R"({"time":1,"operator":"per_key","port":"o1","value":[7,1]})"
        "\n"
        R"({"time":2,"operator":"per_key","port":"o1","value":["007",2]})"
        "\n");
}

TEST_CASE_FIXTURE(Workspace, "messages of all four types") {
  const std::string messages = R"({"time":1,"operator":"in","port":"o1","value":"-Infinity"})"
                               "\n"
                               R"({"time":2,"operator":"in","port":"o4","value":[true,false]})"
                               "\n"
                               R"({"time":3,"operator":"in","port":"o2","value":false})"
                               "\n"
                               R"({"time":4,"operator":"in","port":"o3","value":[1.5,2,3]})"
                               "\n";
  CHECK(weir("run ports.json --output-format jsonl", messages).out == messages);
  CHECK(weir("run ports.json", messages).out ==
        "time,operator,port,value,x0,x1,x2\n"
        "1,in,o1,-Infinity,,,\n2,in,o4,,true,false,\n3,in,o2,false,,,\n4,in,o3,,1.5,2,3\n");
}

TEST_CASE_FIXTURE(Workspace, "what was skipped or missing is reported and counted") {
  const Exit run = weir("run sum.json --skip-bad-rows --rejects rejects.csv --stats stats.json",
                        "time,key,value\n5,a,1\n4,a,1\n1,b,\n6,a,1\n,a,1\n7,a,x\n8,a,2\n");
  CHECK(run.status == 0);
  CHECK(run.out == "time,key,sum\n5,a,1\n6,a,2\n8,a,4\n");
  CHECK(run.err ==
        Containing{"skipped 1 late row of 7 rows; the first is at standard input, line 3\n"});
  CHECK(run.err ==
        Containing{"without a time of 7 rows; the first is at standard input, line 6\n"});
  CHECK(run.err == Containing{"standard input, line 7, column 3 ('value'): 'x' is not a number"});
  CHECK(run.err ==
        Containing{"1 missing cell in 'value'; the first is at standard input, line 4\n"});
  CHECK(read("rejects.csv") == "time,key,value\n4,a,1\n,a,1\n7,a,x\n");
  CHECK(
      read("stats.json") ==
      Containing{
          R"("rows_in":7,"rows_out":3,"rows_skipped":3,"skipped":{"late":1,"missing_key":0,)"
          R"("missing_time":1,"malformed":1,"overlap":0},"missing_cells":1,"keys":2,"ns_per_row":)"});
}

TEST_CASE_FIXTURE(Workspace, "rejects stay readable when the inputs differ") {
  write("a.csv", "time,key,value\n5,a,1\n4,a,1\n");
  write("b.csv", "key;value;time\na;1;3\n");
  CHECK(weir("run sum.json a.csv b.csv --order strict --rejects late").err ==
        Containing{"go to late.2"});
  CHECK(weir("run sum.json late late.2 --order arrival").out == "time,key,sum\n4,a,1\n3,a,2\n");
}

TEST_CASE_FIXTURE(Workspace, "--order") {
  const std::string rows = "2,a,1\n2,b,1\n1,c,1\n1,a,1\n";
  const auto results = [&](const std::string& order) {
    const std::string out = weir("run sum.json --late skip --order " + order, rows).out;
    return std::ranges::count(out, '\n') - 1;
  };
  CHECK(results("strict") == 1);
  CHECK(results("per-key") == 3);
  CHECK(results("arrival") == 4);
}

TEST_CASE_FIXTURE(Workspace, "a bad row stops the run after all earlier results") {
  const Trades trades(40'000);
  const auto line = std::ranges::count(trades.input, '\n') + 1;
  for (const char* workers : {"0", "3"}) {
    const Exit run = weir(fmt::format("run sum.json --late skip --workers {}", workers),
                          trades.input + "99999,a,1O\n");
    CHECK(run.status == 1);
    CHECK((run.out == trades.output));
    CHECK(run.err == Containing{fmt::format("input, line {}, column 3 ('value'): '1O'", line)});
  }
}

TEST_CASE_FIXTURE(Workspace, "a limit ends the run at its row") {
  const Exit run = weir("run sum.json --limit keys=2 --limit window=1k -",
                        "1,a,1\n2,b,1\n3,a,1\n4,c,1\n5,a,1\n");
  CHECK(run.status == 1);
  CHECK(run.out == "time,x0,sum\n1,a,1\n2,b,1\n3,a,2\n");
  CHECK(run.err == Containing{"standard input, line 4: "});
  CHECK(run.err == Containing{"--limit"});
}

TEST_CASE_FIXTURE(Workspace, "results far larger than their rows keep their order") {
  constexpr int kCopies = 40;
  std::string indices = "0";
  for (int i = 1; i < kCopies; ++i) indices += ",0";
  write("wide.json",
        R"({"operators": [{"id": "p", "type": "VectorProject", "indices": [)" + indices +
            R"(]}], "connections": [], "entryOperator": "p", "output": {"p": ["o1"]}})");
  std::string input;
  std::string output;
  for (int time = 0; time < 80'000; ++time) {
    const std::string cell = fmt::format(",{}", time % 7);
    input += std::to_string(time) + cell + '\n';
    output += std::to_string(time);
    for (int i = 0; i < kCopies; ++i) output += cell;
    output += '\n';
  }
  write("in.csv", input);
  const std::string out = weir("run wide.json in.csv").out;
  CHECK(out.starts_with("time,x0,x0_2,x0_3,"));
  CHECK((out.substr(out.find('\n') + 1) == output));
}

TEST_CASE_FIXTURE(Workspace, "an input without rows gives a header") {
  const Exit run = weir("run sum.json", "time,key,value\n");
  CHECK(run.status == 0);
  CHECK(run.out == "time,key,sum\n");
  CHECK(run.err == Containing{"no rows"});
  CHECK(weir("run sum.json").status == 0);
}

TEST_CASE_FIXTURE(Workspace, "no output replaces a file in use") {
  const std::string rows = "1,a,1\n";
  write("in.csv", rows);
  write("old.csv", "kept");
  REQUIRE(symlink("in.csv", path("link.csv").c_str()) == 0);
  for (const std::string options :
       {"--output ./in.csv", "--output link.csv", "--output old.csv --rejects in.csv",
        "--stats sum.json", "--output old.csv --stats old.csv"}) {
    CAPTURE(options);
    const Exit run = weir(fmt::format("run sum.json in.csv {}", options));
    CHECK(run.status == 2);
    CHECK(run.err == Containing{"will not overwrite"});
    CHECK(read("in.csv") == rows);
    CHECK(read("old.csv") == "kept");
  }
}

TEST_CASE_FIXTURE(Workspace, "a full disk is an error") {
  for (const char* option : {"--output", "--rejects", "--stats"}) {
    const Exit run = weir(fmt::format("run sum.json {} /dev/full", option), "time,k,v\n1,a,1\n");
    CHECK(run.status == 1);
    CHECK(run.err == Containing{"No space left"});
  }
}

}  // namespace
}  // namespace weir::test
