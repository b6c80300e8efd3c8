#include <doctest/doctest.h>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

constexpr const char* kSmallBench = "bench sum.json --rows 5000 --keys 300 --duration 10ms ";

std::string small_bench(const std::string& more) { return kSmallBench + more; }

TEST_CASE_FIXTURE(Workspace, "bench processes every row of every pass") {
  for (const std::string workers : {"0", "2"}) {
    const Exit bench =
        weir(small_bench("--rate 20000 --stats s.json --hgrm l.hgrm --workers " + workers));
    CHECK(bench.out == Containing{"ns a row"});
    for (const char* part :
         {R"("rows_in":5000,"rows_out":5000,"rows_skipped":0,)", R"("keys":300,"ns_per_row":)",
          R"("bytes_per_key":)", R"("passes":{"count":5,)", R"("rows_answered":200,)",
          R"("operators":[{"id":"per_key",)", R"({"id":"per_key/sum",)"}) {
      CHECK(read("s.json") == Containing{part});
    }
    CHECK(read("l.hgrm") == Containing{"Total count    =          200]"});
  }
  write("in.csv", "time,key,value\n5,a,1\n4,a,1\n6,b,1\n7,b,\n");
  CHECK(weir("bench sum.json in.csv --duration 1ms --stats -").out ==
        Containing{R"("rows_in":4,"rows_out":3,"rows_skipped":0,)"});
  CHECK(weir("bench sum.json - --duration 1ms", read("in.csv")).err ==
        Containing{"standard input, line 3: this row is late"});
  CHECK(weir("bench sum.json - --duration 1ms --late skip --stats -", read("in.csv")).out ==
        Containing{R"("rows_in":4,"rows_out":2,"rows_skipped":1,)"});
}

TEST_CASE_FIXTURE(Workspace, "bench says when its figures may mislead") {
  write("years.csv", "time,key,value\n2001-01-01,a,1\n2002-01-01,a,1\n");
  const Exit exit = weir("bench years.csv --select value --where value>1 --rate 1e6 --repeats 300");
  CHECK(exit.status == 0);
  CHECK(exit.err == Containing{"gave no results"});
  CHECK(exit.err == Containing{"ended early"});
}

TEST_CASE_FIXTURE(Workspace, "bench merges files by time") {
  write("a.csv", "time,x\n1,5\n4,6\n");
  write("b.csv", "time,x,y\n2,1,1\n3,,2\n9,3,3\n");
  CHECK(weir("bench ports.json --input i1=a.csv --input i3=b.csv --duration 1ms --stats -").out ==
        Containing{R"("rows_in":5,"rows_out":5,"rows_skipped":0,)"});
}

TEST_CASE_FIXTURE(Workspace, "bench sweeps, sees skew, and searches for a rate") {
  const std::string sweep =
      weir(small_bench("--workers 0,1 --batch 7,500 --repeats 2 --stats -")).out;
  for (const char* cell : {R"({"workers":0,"batch":7,)", R"({"workers":0,"batch":500,)",
                           R"({"workers":1,"batch":7,)", R"({"workers":1,"batch":500,)"}) {
    CHECK(sweep == Containing{cell});
  }
  CHECK(weir(small_bench("--workers 2 --require worker_skew<1.2")).status == 0);
  CHECK(weir(small_bench("--workers 2 --zipf 50 --require worker_skew=2")).status == 0);
  CHECK(weir(small_bench("--hold-p99 1h --require max_rate>0")).status == 0);
  CHECK(weir(small_bench("--hold-p99 1ns")).out == Containing{"none held"});
}

TEST_CASE_FIXTURE(Workspace, "a missed --require is status 3, and the files are still written") {
  const Exit exit =
      weir(small_bench("--require keys=300 --require latency_ns.p99<1ns --report r.html"));
  CHECK(exit.status == 3);
  CHECK(exit.err == Containing{"held: keys=300"});
  CHECK(exit.err == Containing{"MISSED: latency_ns.p99<1ns"});
  CHECK(read("r.html") == Containing{"<b>Missed</b> latency_ns.p99&#60;1ns"});
  CHECK(weir(small_bench("--require max_rate>1")).status == 2);
}

TEST_CASE_FIXTURE(Workspace,
                  "--compare knows a workload by its contents, and refuses an unlike one") {
  const auto compare = [&](const std::string& arguments) {
    return weir("bench --throughput-only --compare old.json --tolerance 1e9% " + arguments);
  };
  write("in.csv", "time,key,value\n1,a,1\n2,b,1\n");
  REQUIRE(weir("bench sum.json in.csv --throughput-only --stats old.json").status == 0);
  write("moved.json", read("sum.json"));
  CHECK(compare("moved.json ./in.csv").status == 0);
  CHECK(compare("sum.json in.csv --stats old.json").err == Containing{"will not overwrite"});
  CHECK(compare("sum.json in.csv --batch 5").err == Containing{"batch: was 256, is 5"});
  CHECK(compare("copy.json in.csv").status == 2);
  write("sum.json", read("sum.json") + ' ');
  CHECK(compare("sum.json in.csv").err == Containing{"program: the contents"});
  CHECK(compare("sum.json in.csv --allow-unlike program").status == 0);

  std::string old = read("old.json");
  const std::size_t at = old.find("\"bytes_per_key\"");
  write("old.json", old.replace(at, old.find(',', at) - at, "\"bytes_per_key\":1e-9"));
  CHECK(compare("moved.json in.csv").status == 3);

  write("in.csv", "time,key,value\n1,a,1\n2,c,1\n");
  CHECK(compare("moved.json in.csv").err == Containing{"inputs: the contents"});
  for (const char* wrong : {"", "[1]", "{}", "time,key"}) {
    write("old.json", wrong);
    CHECK(compare("moved.json in.csv").err == Containing{"is not what --stats writes"});
  }
}

TEST_CASE_FIXTURE(Workspace, "in a report, the user's text stays text") {
  write("<i>.json", R"({"operators": [{"id": "<script>\"&", "type": "CumulativeSum"}],
      "connections": [], "entryOperator": "<script>\"&", "output": {"<script>\"&": ["o1"]}})");
  write("<u>.csv", "time,v\n1,1\n2,2\n");
  REQUIRE(weir("replay <u>.csv --program <i>.json --rate 1e5 --report r.html").status == 0);
  const std::string page = read("r.html");
  CHECK(page == Containing{"Replay of &#60;u&#62;.csv into &#60;i&#62;.json"});
  CHECK(page == Containing{"&#60;script&#62;&#34;&#38; (CumulativeSum)"});
  for (const char* wrong : {"<script", "<i>", "<u>", "http:", "https:", "nan,", "inf,"}) {
    CHECK_MESSAGE(page.find(wrong) == std::string::npos, wrong);
  }
}

}  // namespace
}  // namespace weir::test
