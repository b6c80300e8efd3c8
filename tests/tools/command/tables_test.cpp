// Cells on their way from a table to the results, and the options that say how.

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

TEST_CASE_FIXTURE(Workspace, "JSON output has keys and copied cells as they went in") {
  const auto values = [&](const std::string& input) {
    std::string text;
    const std::string out = weir("run --key k --select c --output-format jsonl", input).out;
    for (std::size_t at = 0; (at = out.find("\"value\":", at)) != std::string::npos; at += 8) {
      text += out.substr(at + 8, out.find("}\n", at) - at - 8);
    }
    return text;
  };
  CHECK(values("time,k,c\n1,7.0,2.10\n2,1.10,02134\n3,,NA\n") ==
        R"([7,2.10]["1.10","02134"]["","NA"])");
  CHECK(values(R"({"time":1,"k":"7","c":1.50})"
               "\n"
               R"({"time":2,"k":"7.0","c":"1.50"})"
               "\n"
               R"({"time":3,"k":"é\ud83d","c":true})") ==
        R"(["7",1.50]["7.0","1.50"]["é\ud83d",true])");
  CHECK(weir("run --select c", R"({"time":1,"c":"1.50"})").out == "time,c\n1,1.50\n");
}

TEST_CASE_FIXTURE(Workspace, "a table without a time prints none, and refuses durations") {
  const std::string table = "shop,v\nnorth,1\nnorth,2\n";
  CHECK(weir("run --key shop --select s=sum(v)", table).out == "shop,s\nnorth,1\nnorth,3\n");
  CHECK(weir("run --select v --output-format jsonl", table).out.starts_with(R"({"operator":)"));
  CHECK(weir("run --key date --select s=sum(v)", "date,v\n2025-03-04,1\n2025-03-03,2\n").out ==
        "date,s\n2025-03-04,1\n2025-03-03,2\n");
  for (const std::string timed :
       {"--select s=sum(v,5m) --time-unit s", "--key shop --select v --ttl 5",
        "--select v --lateness 5", "--select v --sort"}) {
    const Exit exit = weir("run " + timed, table);
    CHECK(exit.status == 2);
    CHECK(exit.err == Containing{"standard input has no time"});
  }
}

TEST_CASE_FIXTURE(Workspace, "a column that --types calls a time counts ticks") {
  CHECK(weir("run --time a --time-unit s --types a=time,b=time --select b --select d=b-a",
             "a,b\n2025-03-03 10:00,2025-03-03 10:20\n")
            .out == "a,b,d\n2025-03-03T10:00:00Z,2025-03-03T10:20:00Z,1200\n");
  CHECK(weir("run --select v --types v=float").err == Containing{"KIND is text, number"});
}

TEST_CASE_FIXTURE(Workspace, "the pipe and the catalog read joined files, dates and cut emoji") {
  write("node.json", R"({"Name": "n", "OutLink": ["out"]})");
  const std::string jobs = "id,day,at\n907,1970-01-02,00:01\n";
  const Exit simulated = weir("pipe simulate node.json -", jobs + jobs);
  CHECK(simulated.status == 0);
  CHECK(simulated.out == Containing{"86460000"});

  CHECK(weir("catalog publish c joined -", "id,name\n1,a\nid,name\n2,b\n").status == 0);
  CHECK(weir("catalog get c joined").out == R"({"id":"1","name":"a"})"
                                            "\n"
                                            R"({"id":"2","name":"b"})"
                                            "\n");
  const std::string cut = R"({"id":"a","text":"\ud83d"})"
                          "\n";
  CHECK(weir("catalog publish c cut - --partition-by id", cut).status == 0);
  CHECK(weir("catalog get c cut").out == cut);
}

TEST_CASE_FIXTURE(Workspace, "an option that is given an empty value is refused") {
  write("in.csv", "time,v\n1,1\n");
  for (const char* arguments :
       {"run --select v --output= in.csv", "run --select v --output --raw-text in.csv",
        "catalog publish c.weir layer in.csv --note="}) {
    const Exit exit = weir(arguments, "time,v\n");
    CHECK(exit.status == 2);
    CHECK(exit.err == Containing{"is given an empty value"});
  }
  CHECK(read("in.csv") == "time,v\n1,1\n");
}

TEST_CASE_FIXTURE(Workspace, "an output in a format that is not written is refused") {
  for (const std::string name : {"out.xlsx", "out.PARQUET", "out.csv.zst"}) {
    CHECK(weir("run --select v --output " + name, "time,v\n1,1\n").status == 2);
    CHECK_FALSE(std::filesystem::exists(path(name)));
  }
}

}  // namespace
}  // namespace weir::test
