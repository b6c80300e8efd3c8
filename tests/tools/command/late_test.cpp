// What becomes of rows that are out of order.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

constexpr std::string_view kOutOfOrder = "time,key,value\n10,a,1\n13,a,4\n12,a,2\n20,a,8\n";

TEST_CASE_FIXTURE(Workspace, "a late row on a pipe stops the run, with a lateness that takes it") {
  for (const int workers : {0, 2}) {
    const Exit run =
        weir(fmt::format("run sum.json --time-unit s --workers {}", workers), kOutOfOrder);
    CHECK(run.status == 1);
    CHECK(run.out == "time,key,sum\n10,a,1\n13,a,5\n");
    CHECK(run.err == Containing{"standard input, line 4: this row is late"});
    CHECK(run.err == Containing{"--lateness 1s "});
  }
  const std::string in_order = "time,key,sum\n10,a,1\n12,a,3\n13,a,7\n20,a,15\n";
  CHECK(weir("run sum.json --time-unit s --lateness 1s", kOutOfOrder).out == in_order);
  CHECK(weir("run sum.json --sort", kOutOfOrder).out == in_order);
}

TEST_CASE_FIXTURE(Workspace, "a late row is skipped only if that was asked for") {
  for (const char* asked : {"--late skip", "--lateness 0", "--order strict", "--rejects no.csv"}) {
    const Exit run = weir(fmt::format("run sum.json {}", asked), "1,a,1\n5,a,1\n6,a,1\n2,a,1\n");
    CHECK(run.status == 0);
    CHECK(run.err == Containing{"line 4: this row is late, and is skipped"});
  }
  for (const char* options :
       {"--skip-bad-rows", "--lateness 0 --late stop", "--order strict --late stop"}) {
    CHECK(weir(fmt::format("run sum.json {}", options), "1,a,1\n5,a,1\n6,a,1\n2,a,1\n").status ==
          1);
  }
}

TEST_CASE_FIXTURE(Workspace, "rows that wait for the lateness are run at Ctrl-C and at a bad row") {
  const Exit bad = weir("run sum.json --lateness 50", std::string(kOutOfOrder) + "21,a,x\n");
  CHECK(bad.status == 1);
  CHECK(bad.out.ends_with("\n20,a,15\n"));

  Process run(*this, "run sum.json --lateness 5");
  run.send(std::string(kOutOfOrder) + "21,a,1\n");
  while (run.receive_line() != "13,a,7") {
  }
  run.interrupt();
  CHECK(run.wait().out == "20,a,15\n21,a,16\n");
}

TEST_CASE_FIXTURE(Workspace,
                  "a key that has expired only because others ran ahead does not start afresh") {
  const std::string run = "run --key k --ttl 10 --select n=count()";
  for (const char* time : {"3", "6"}) {
    const std::string rows = fmt::format("time,k\n1,a\n5,a\n100,b\n101,c\n{},a\n", time);
    CHECK(weir(run, rows).err == Containing{"line 6: this row is late"});
    write("in.csv", rows);
    CHECK(weir(run + " in.csv").out == Containing{",a,3\n"});
  }
  CHECK(weir(run, "time,k\n1,a\n9999,z\n2,a\n50,a\n").out ==
        "time,k,n\n1,a,1\n9999,z,1\n2,a,2\n50,a,1\n");
}

TEST_CASE_FIXTURE(Workspace, "a replay at the recorded pace sends a file's lines in time order") {
  write("in.csv", "time,key\n3,a\n1,b\n2,a\n");
  CHECK(weir("replay in.csv --time-unit ms").out == "1,b\n2,a\n3,a\n");
  CHECK(weir("replay in.csv --rate 1M").out == "3,a\n1,b\n2,a\n");
  CHECK(weir("replay in.csv --rate 1M --sort").out == "1,b\n2,a\n3,a\n");
}

TEST_CASE_FIXTURE(Workspace, "files in the wrong order are found though each is very long") {
  // Wide rows pass the look-ahead soon.
  const std::string note(4000, 'x');
  for (const int first : {0, 5000}) {
    std::string rows = "time,key,value,note\n";
    for (int time = first; time < first + 5000; ++time)
      rows += fmt::format("{},a,1,{}\n", time, note);
    write(fmt::format("{}.csv", first), rows);
  }
  CHECK(weir("run sum.json 5000.csv 0.csv").out.ends_with("\n9999,a,10000\n"));

  write("both.csv", read("5000.csv") + "1,a,1,x\n");
  const Exit far = weir("run sum.json both.csv");
  CHECK(far.status == 1);
  CHECK(far.err == Containing{"both.csv, line 5002: this row is late"});
  CHECK(far.err == Containing{"--sort"});
  CHECK(weir("run sum.json both.csv --sort").out.ends_with("\n9999,a,5001\n"));
}

}  // namespace
}  // namespace weir::test
