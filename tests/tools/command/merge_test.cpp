#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>
#include <random>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

/// join.json gives each trade with its symbol's latest quote.
struct Market : Workspace {
  Market() {
    write("join.json", R"({
      "operators": [
        {"id": "in", "type": "Input", "portTypes": ["vector_number", "vector_number"]},
        {"id": "out", "type": "KeyedPipeline", "inputs": [{"key": "symbol"}, {"key": "ticker"}],
         "prototype": {
          "operators": [{"id": "both", "type": "Latest"},
                        {"id": "pick", "type": "Expression", "select": ["price", "bid"]}],
          "connections": [{"from": "both", "to": "pick"}],
          "entry": {"operator": "both"}, "output": {"operator": "pick"}}}],
      "connections": [{"from": "in", "to": "out"},
                      {"from": "in", "fromPort": "o2", "to": "out", "toPort": "i2"}],
      "entryOperator": "in", "output": {"out": ["o1"]}})");
    write("trades.csv", "time,symbol,price\n1,a,10\n2,a,11\n5,b,20\n");
    write("quotes.csv", "bid;ticker;ts\n9;a;2\n19;b;3\n");
  }

  const std::string header = "time,symbol,price,bid\n";
  const std::string join = "run join.json --input i1=trades.csv --input i2=quotes.csv";
};

TEST_CASE_FIXTURE(Market, "files are merged by time, and a trade sees a quote of its own time") {
  CHECK(weir(join).out == header + "1,a,10,\n2,a,11,9\n5,b,20,19\n");
  CHECK(weir("run join.json --input 2=quotes.csv --input 1=trades.csv").out ==
        "ts,symbol,price,bid\n1,a,10,\n2,a,11,9\n5,b,20,19\n");
}

TEST_CASE_FIXTURE(Market, "each file has its own format, time and columns") {
  CHECK(weir("run join.json --input 1=trades.csv --input 2=- --time 2=at --columns i2=ticker,bid",
             R"({"time":7,"bid":8,"at":0,"ticker":"a"})")
            .out == header + "1,a,10,8\n2,a,11,8\n5,b,20,\n");

  write("quotes.csv", "time,ticker,bid\n1970-01-01T00:00:03Z,b,19\n");
  CHECK(weir(join).err == Containing{"--time-unit"});
  CHECK(weir(join + " --time-unit s").out.ends_with("\n5,b,20,19\n"));

  write("quotes.csv", "");
  CHECK(weir(join).out.ends_with("\n5,b,20,\n"));
}

TEST_CASE_FIXTURE(Market, "several files may go to one port") {
  write("more.csv", "price,time,symbol\n12,3,a\n");
  CHECK(weir(join + " --input i1=more.csv").out ==
        header + "1,a,10,\n2,a,11,9\n3,a,12,9\n5,b,20,19\n");
}

TEST_CASE_FIXTURE(Market, "a quote on a pipe that comes after the trade it was for is late") {
  const std::string piped = "run join.json --input i1=trades.csv --input i2=-";
  const std::string quotes = "time,ticker,bid\n3,b,17\n4,b,19\n1,a,18\n";
  const Exit stopped = weir(piped, quotes);
  CHECK(stopped.status == 1);
  CHECK(stopped.err == Containing{"standard input, line 4: this row is late"});
  CHECK(weir(piped + " --lateness 4", quotes).out == header + "1,a,10,18\n2,a,11,18\n5,b,20,19\n");

  const Exit late = weir(piped + " --rejects no.csv", quotes);
  CHECK(late.out.ends_with("\n5,b,20,19\n"));
  CHECK(late.err == Containing{"1 late row of 6 rows; the first is at standard input, line 4"});
  CHECK(read("no.csv") == "time,symbol,price\n");
  CHECK(read("no.csv.2") == "time,ticker,bid\n1,a,18\n");
}

TEST_CASE_FIXTURE(Market, "a file that is merged with a pipe is put in order") {
  write("quotes.csv", "time,ticker,bid\n3,b,19\n1,a,9\n");
  CHECK(weir("run join.json --input 1=- --input 2=quotes.csv", read("trades.csv")).out ==
        header + "1,a,10,9\n2,a,11,9\n5,b,20,19\n");
}

TEST_CASE_FIXTURE(Market, "a trade never sees a quote that an earlier run had from its future") {
  write("quotes.csv", "time,ticker,bid\n0,b,19\n10,b,50\n");
  CHECK(weir(join + " --state s.db").status == 0);
  write("trades.csv", read("trades.csv") + "7,b,21\n");
  const Exit next = weir(join + " --state s.db");
  CHECK(next.out == header);
  CHECK(next.err == Containing{"trades.csv, line 5: this row is late"});
}

TEST_CASE_FIXTURE(Market, "a quote that an earlier run's trade should have seen is late") {
  CHECK(weir(join + " --state s.db").status == 0);
  write("quotes.csv", read("quotes.csv") + "20;b;4\n");
  CHECK(weir(join + " --state s.db").err == Containing{"quotes.csv, line 4: this row is late"});
}

TEST_CASE_FIXTURE(Market, "files that grow are joined rightly though they are out of order") {
  const std::string growing = join + " --state s.db --output out.csv --growing";
  write("trades.csv", "time,symbol,price\n20,a,11\n20,b,21\n");
  write("quotes.csv", "time,ticker,bid\n10,a,1\n90,a,2\n10,b,3\n90,b,4\n");
  CHECK(weir(growing).err == Containing{"only as far as trades.csv has; --final"});
  const std::string first = header + "20,a,11,1\n20,b,21,3\n";
  CHECK(read("out.csv") == first);
  write("trades.csv", read("trades.csv") + "95,b,22\n30,a,12\n");
  CHECK(weir(growing).status == 0);
  CHECK(read("out.csv") == first + "30,a,12,1\n");
  CHECK(weir(growing + " --final").status == 0);
  CHECK(read("out.csv") == first + "30,a,12,1\n95,b,22,4\n");
  CHECK(weir("run join.json --input 1=- --input 2=quotes.csv --state t.db --growing").err ==
        Containing{"a pipe's cannot wait"});
}

TEST_CASE_FIXTURE(Market, "errors name their own file and line") {
  const Exit limit = weir(join + " --limit keys=1");
  CHECK(limit.status == 1);
  CHECK(limit.out == header + "1,a,10,\n2,a,11,9\n");
  CHECK(limit.err == Containing{"quotes.csv, line 3: "});

  write("quotes.csv", "time,ticker,bid\n2,a,9\n3,b,19\n4x,b,18\n");
  const Exit bad = weir(join);
  CHECK(bad.status == 1);
  CHECK(bad.out == limit.out);
  CHECK(bad.err == Containing{"quotes.csv, line 4, column 1"});
}

TEST_CASE_FIXTURE(Market, "a merge gives all that it can before it waits for a pipe") {
  Process run(*this, "run join.json --input 1=- --input 2=quotes.csv");
  run.send("time,symbol,price\n3,a,10\n");
  CHECK(run.receive_line() + '\n' == header);
  CHECK(run.receive_line() == "3,a,10,9");
  run.send("4,b,20\n");
  CHECK(run.receive_line() == "4,b,20,19");
}

TEST_CASE_FIXTURE(Market, "a merge of a thousand files takes each row in its turn") {
  std::string files;
  for (int file = 0; file < 1000; ++file) {
    write(fmt::format("{}.csv", file),
          fmt::format("time,key,value\n{},a,1\n{},a,1\n", 1000 - file, 2000 - file));
    files += fmt::format(" --input 1={}.csv", file);
  }
  std::string expected = "time,key,sum\n";
  for (int time = 1; time <= 2000; ++time) expected += fmt::format("{0},a,{0}\n", time);
  CHECK((weir("run sum.json" + files).out == expected));
}

TEST_CASE_FIXTURE(Market, "a merge of many blocks is the same for any workers") {
  std::mt19937 random(1);
  std::string trades = "time,symbol,price\n";
  std::string quotes = "time,ticker,bid\n";
  std::string expected = header;
  std::array<std::string, 50> bids;
  for (int time = 0; time < 40'000; ++time) {
    const std::size_t key = random() % bids.size();
    const std::string row = fmt::format("{0},key{1},{0}", time, key);
    if (random() % 3 == 0) {
      trades += row + '\n';
      expected += fmt::format("{},{}\n", row, bids.at(key));
    } else {
      quotes += row + '\n';
      bids.at(key) = std::to_string(time);
    }
  }
  write("trades.csv", trades);
  write("quotes.csv", quotes);
  for (const int workers : {0, 1, 3}) {
    CAPTURE(workers);
    CHECK((weir(fmt::format("{} --workers {}", join, workers)).out == expected));
  }
}

}  // namespace
}  // namespace weir::test
