#include <doctest/doctest.h>
#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

struct PipeWorkspace : Workspace {
  /// Writes node.json. In `members`, ' stands for ".
  void node(const std::string& members, int slots = 50) const {
    std::string text =
        fmt::format("{{'Name':'gate','Capacity':50,'OutLink':[{{'Name':'o','Capacity':{}}}],{}}}",
                    slots, members);
    std::ranges::replace(text, '\'', '"');
    write("node.json", text);
  }

  /// Arguments are split at spaces, so the command is a script.
  [[nodiscard]] std::string job(const std::string& script) const {
    write("job.sh", script);
    return " --exec .${IFS}./job.sh";
  }
};

constexpr const char* kPausedAllDay =
    "'ActiveTime':[{'TimeWindow':[{'Interval':'0-86400','Threshold':0}]}]";

TEST_CASE_FIXTURE(PipeWorkspace, "pipe explain answers the conformance cases") {
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  REQUIRE(glob(WEIR_SOURCE_DIR "/tests/conformance/pipe/*/", 0, nullptr, &found) == 0);
  const std::vector<std::string> cases(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  CHECK(cases.size() >= 28);
  for (const std::string& from : cases) {
    CAPTURE(from);
    const auto contents = [&](const char* name) {
      return (std::ostringstream() << std::ifstream(from + name).rdbuf()).str();
    };
    write("node.json", contents("node.json"));
    const Exit exit = weir("pipe explain node.json - --timezone UTC", contents("messages.jsonl"));
    CHECK(exit.status == 0);
    CHECK(exit.out == contents("expected.jsonl"));
  }
}

TEST_CASE_FIXTURE(PipeWorkspace, "messages may be framed, flat or CSV") {
  node("'Ruleset':[{'Name':'a','KeyTemplate':'##id##|##Id##|##body##|##JMSTimestamp##'}]");
  const auto key = [&](const std::string& input) {
    const Exit exit = weir("pipe explain node.json", input);
    const std::size_t start = exit.out.find("key\":") + 6;
    return exit.status != 0 ? exit.err
                            : exit.out.substr(start, exit.out.find(",\"thr") - 1 - start);
  };
  CHECK(key(R"({"time":5,"properties":{"id":7.50,"Id":true},"body":{"a":[1]} ,"id":"no"})") ==
        R"(7.50|true|{\"a\":[1]}|5)");
  CHECK(key(R"({"ts":"1970-01-01T00:00:01Z","id":"007","Id":null,"body":"b"})") == "007||b|1000");
  CHECK(key("\xEF\xBB\xBFid;time;body\r\n007;5;\"a;\r\nb\"\r\n") == R"(007||a;\u000d\nb|5)");
  CHECK(key("{\"time\":1}\n\n{\"time\":\"soon\"}\n") ==
        Containing{"line 3: column 'time': 'soon' is neither"});
  CHECK(key("{\"properties\":[]}\n") == Containing{"line 1: 'properties' must be an object"});
  CHECK(key("{\"time\":1}\n{\"properties\":{\"a\":}}\n") == Containing{"line 2: "});
  CHECK(key("time,id\n1,a\n2,b,c\n") ==
        Containing{"line 3: the row has 3 cells, and the header 2"});
}

TEST_CASE_FIXTURE(PipeWorkspace,
                  "a bad configuration is status 2, and a doubtful one is warned of") {
  node("'Ruleset':[{'Name':'a','Threshold':'x'}]");
  for (const char* command : {"run", "explain", "simulate"}) {
    const Exit exit = weir(fmt::format("pipe {} node.json", command));
    CHECK(exit.status == 2);
    CHECK(exit.err == Containing{"node.json: ruleset 'a': Threshold: \"x\" is not"});
    CHECK(weir(fmt::format("pipe {} --help", command)).out ==
          Containing{fmt::format("weir pipe {} node.json", command)});
  }
  node("'Ruleset':[{'Name':'a','Threshold':51,'Priorty':1}]");
  const Exit exit = weir("pipe explain node.json");
  CHECK(exit.status == 0);
  CHECK(exit.err == Containing{"did you mean 'Priority'?"});
  CHECK(exit.err == Containing{"Capacity is 50, too small"});
  CHECK(weir("pipe explain node.json --timezone Europe/Pariss").status == 2);
  node("'Ruleset':[{'Name':'a','KeyTemplate':'##AssetID##'}]");
  CHECK(weir("pipe explain node.json", "time,assetid\n1,2\n").err ==
        Containing{"read 'AssetID', which is not among the columns; did you mean 'assetid'?"});
}

TEST_CASE_FIXTURE(PipeWorkspace, "pipe simulate puts feedback before arrivals") {
  node(
      "'Ruleset':[{'Name':'low','JMSPropertyGroup':[{'r':'low'}]},{'Name':'high','Priority':1,'"
      "Timeout':'40ms'}]",
      1);
  const Exit exit = weir("pipe simulate node.json",
                         "time,r,service_ms\n1000,low,10\n1001,low,10\n1010,high,99\n1015,low,0\n");
  CHECK(exit.out == R"({"line":2,"ruleset":"low","dispatched":1000,"done":1010}
{"line":3,"ruleset":"low","dispatched":1010,"done":1020}
{"line":4,"ruleset":"high","dispatched":1020,"done":1060,"timed_out":true}
{"line":5,"ruleset":"low","dispatched":1060,"done":1060}
)");
  std::string words;
  std::istringstream table(exit.err);
  for (std::string word; table >> word;) words += word + ' ';
  CHECK(words == Containing{"low 3 9 45 45 1 0 0 high 1 10 10 10 1 1 0"});
}

TEST_CASE_FIXTURE(PipeWorkspace, "pipe simulate ends even if a ruleset never opens") {
  node(fmt::format("'Ruleset':[{{'Name':'a',{}}}]", kPausedAllDay));
  const Exit exit = weir("pipe simulate node.json --timezone UTC", "{\"time\":0}\n");
  CHECK(exit.status == 1);
  CHECK(exit.err == Containing{"ruleset 'a' would leave 1 message waiting"});
}

TEST_CASE_FIXTURE(PipeWorkspace, "pipe run passes records on as they were written") {
  node("'CacheEnabled':false,'Ruleset':[{'Name':'a','Rate':1000,'JMSPropertyGroup':[{'id':'0'}]}]");
  const std::string input = "id,note\n007,\"a, b\"\n1,\n2,c\n008,d\n";
  const Exit exit = weir("pipe run node.json", input);
  CHECK(exit.status == 0);
  CHECK(exit.out == input);
  CHECK(exit.err == Containing{"line 3 matches no ruleset"});
  CHECK(std::ranges::count(exit.err, '\n') == 1);

  const Exit broken = weir("pipe run node.json", "{\"id\":0}\n{\"id\n");
  CHECK(broken.status == 1);
  CHECK(broken.out == "{\"id\":0}\n");
}

TEST_CASE_FIXTURE(PipeWorkspace,
                  "a job gets its message as data, and a failed one can be run again") {
  node("'Ruleset':[{'Name':'a'}]");
  write("in.csv", "user name,status\n$(touch hacked),0\nb,3\n");
  const std::string exec = job("printf '%s ' \"$WEIR_user_name\"; cat; exit $WEIR_status");
  const Exit exit = weir("pipe run node.json in.csv --rejects left.csv" + exec);
  CHECK(exit.status == 1);
  CHECK(exit.out ==
        "$(touch hacked) {\"user name\":\"$(touch hacked)\",\"status\":\"0\"}\n"
        "b {\"user name\":\"b\",\"status\":\"3\"}\n");
  CHECK(exit.err == Containing{"in.csv, line 3: the command ended with status 3"});
  CHECK(read("left.csv") == "user name,status\nb,3\n");
  CHECK(weir("pipe run node.json left.csv --exec true").status == 0);
  CHECK(weir("pipe run node.json left.csv --exec true --rejects left.csv").status == 2);
  CHECK(weir("pipe run node.json --exec true", R"({"a":"\u0000"})").err ==
        Containing{"does not fit a variable"});
}

TEST_CASE_FIXTURE(PipeWorkspace, "a Timeout kills the job's whole group") {
  node("'Ruleset':[{'Name':'a','Timeout':'100ms'}]");
  // A survivor would hold the output open for longer than the test waits.
  const Exit exit =
      weir("pipe run node.json --rejects left.jsonl" + job("sleep 100 & sleep 100"), "{\"n\":1}\n");
  CHECK(exit.status == 1);
  CHECK(exit.err == Containing{"line 1: the command ran out of time"});
  CHECK(read("left.jsonl") == "{\"n\":1}\n");
}

TEST_CASE_FIXTURE(PipeWorkspace, "stopping waits for the job in flight, and rejects the rest") {
  node("'Ruleset':[{'Name':'a'}]");
  std::string rest;
  for (int n = 2; n <= 20'000; ++n) rest += fmt::format("{{\"n\":{}}}\n", n);
  write("in.jsonl", "{\"n\":1}\n" + rest);
  Process process(*this, "pipe run node.json in.jsonl --rejects left.jsonl" +
                             job("echo began; until [ -e go ]; do sleep 0.01; done; echo ended"));
  CHECK(process.receive_line() == "began");
  process.interrupt();
  while (read("left.jsonl").empty()) {
  }
  write("go", "");
  const Exit exit = process.wait();
  CHECK(exit.out == "ended\n");
  CHECK(exit.status == 1);
  CHECK(exit.err == Containing{"stopped with 19,999 messages not dispatched"});
  CHECK((read("left.jsonl") == rest));
}

TEST_CASE_FIXTURE(PipeWorkspace, "the rejects are whole before a second Ctrl-C can come") {
  node("'Ruleset':[{'Name':'a'}]");
  write("in.csv", "n\n1\n2\n3\n");
  Process process(*this,
                  "pipe run node.json in.csv --rejects left.csv" +
                      job("echo began; exec >&- 2>&-; while [ -e in.csv ]; do sleep 0.01; done"));
  CHECK(process.receive_line() == "began");
  process.interrupt();
  for (int tries = 0; tries < 3000 && !read("left.csv").ends_with("3\n"); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  process.interrupt();
  CHECK(process.wait().status == -SIGINT);
  CHECK(read("left.csv") == "n\n2\n3\n");
}

TEST_CASE_FIXTURE(PipeWorkspace, "a line that is no message is rejected, and the rest go on") {
  node("'Ruleset':[{'Name':'a'}]");
  const Exit exit = weir("pipe run node.json --rejects left.csv", "n,m\n1,a\n2,b,c\n3,d\n");
  CHECK(exit.status == 1);
  CHECK(exit.out == "n,m\n1,a\n3,d\n");
  CHECK(exit.err == Containing{"line 3: the row has 3 cells"});
  CHECK(read("left.csv") == "n,m\n2,b,c\n");
  CHECK(weir("pipe run node.json --rejects left.csv", "n,m\n1,a\n2,\"b\n3,d\n").err ==
        Containing{"what follows is not in left.csv"});
}

TEST_CASE_FIXTURE(PipeWorkspace, "messages that cannot be printed are rejected") {
  node("'CacheEnabled':false,'Ruleset':[{'Name':'a'}]");
  std::string input = "n,note\n0,\"two\nlines\"\n";
  for (int n = 1; n < 30'000; ++n) input += fmt::format("{},x\n", n);
  write("in.csv", input);
  write("start.jsonl", "{}\n");
  // A job is the way to a shell, which can redirect.
  const Exit exit =
      weir("pipe run node.json start.jsonl" +
           job(WEIR_COMMAND " pipe run node.json in.csv --rejects left.csv >/dev/full"));
  CHECK(exit.err == Containing{"30,000 messages not dispatched; see left.csv"});
  CHECK(exit.err == Containing{"cannot write standard output"});
  CHECK((read("left.csv") == input));
}

TEST_CASE_FIXTURE(PipeWorkspace, "no two properties share a variable") {
  node("'Ruleset':[{'Name':'a'}]");
  const std::string run = "pipe run node.json" + job("env | grep ^WEIR_x | LC_ALL=C sort");
  CHECK(weir(run, R"({"xä":1,"xö":2,"x a":3,"x-a":4,"x_a":5,"x b":6})").out ==
        "WEIR_x_20a=3\nWEIR_x_2Da=4\nWEIR_x_C3_A4=1\nWEIR_x_C3_B6=2\nWEIR_x_a=5\nWEIR_x_b=6\n");
}

TEST_CASE_FIXTURE(PipeWorkspace, "a header that nothing reads may be a job, and is warned of") {
  node("'Ruleset':[{'Name':'a'}]");
  CHECK(weir("pipe run node.json --exec cat", "a.mp4\nb.mp4\n").err ==
        Containing{"'a.mp4' is taken as the header, and is not run"});
  CHECK(weir("pipe run node.json --exec true${IFS}$WEIR_file", "file\nb.mp4\n").err.empty());
}

TEST_CASE_FIXTURE(PipeWorkspace, "plain lines are bodies, and the first is one too") {
  node("'Ruleset':[{'Name':'a','PatternGroup':[{'Pattern':['mp4$']}]}]");
  const Exit exit = weir("pipe run node.json --input-format lines --rejects left.txt" +
                             job(R"(echo "$WEIR_body"; [ "$WEIR_body" != '{b}.mp4' ])"),
                         "a, \"1\".mp4\r\n\r\n{b}.mp4");
  CHECK(exit.out == "a, \"1\".mp4\n{b}.mp4\n");
  CHECK(exit.err == Containing{"line 3: the command ended with status 1"});
  CHECK(read("left.txt") == "{b}.mp4\n");
}

TEST_CASE_FIXTURE(PipeWorkspace, "SIGHUP reloads the configuration") {
  const std::string held = "'Ruleset':[{'Name':'a','JMSPropertyGroup':[{'n':'1'}]";
  node(fmt::format("{},{}}}]", held, kPausedAllDay));
  Process process(*this, "pipe run node.json");
  process.send("{\"n\":1}\n{\"n\":2}\n");
  CHECK(process.receive_line() == "{\"n\":2}");
  node(held + "}]");
  process.signal(SIGHUP);
  CHECK(process.receive_line() == "{\"n\":1}");
  process.close_output();
  process.send("{\"n\":1}\n");
  CHECK(process.wait().status == 0);
}

constexpr const char* kRunningTotals = "run --key id --select total=sum(x) --pipe node.json";

TEST_CASE_FIXTURE(PipeWorkspace, "weir run --pipe goes by columns that the program does not read") {
  node(
      "'Ruleset':[{'Name':'gold','Priority':1,'JMSPropertyGroup':[{'tier':'^1[.]0$'}]},{'Name':'"
      "rest'}]",
      1);
  write("in.csv", "time,id,x,tier\n5,a,1,2\n6,a,10,1.0\n7,b,5,1.0\n1,b,7,1.0\n");
  for (const char* workers : {"0", "2"}) {
    const Exit exit = weir(
        fmt::format("{} --workers {} --rejects late.csv", kRunningTotals, workers), read("in.csv"));
    CHECK(exit.out == "time,id,total\n7,b,5\n5,a,1\n6,a,11\n");
    CHECK(exit.err == Containing{"standard input, line 5"});
    CHECK(read("late.csv") == "time,id,x,tier\n1,b,7,1.0\n");
  }
  const Exit unkeyed = weir("run --select total=sum(x) --pipe node.json in.csv");
  CHECK(unkeyed.status == 2);
  CHECK(unkeyed.err == Containing{"order is checked per key"});
}

TEST_CASE_FIXTURE(PipeWorkspace,
                  "at Ctrl-C, weir run --pipe runs the rows that wait, or stores them") {
  node(fmt::format("'Ruleset':[{{'Name':'held','JMSPropertyGroup':[{{'id':'a'}}],{}}}]",
                   kPausedAllDay));
  write("in.csv", "time,id,x\n1,a,1\n2,b,2\n3,a,3\n");
  const auto interrupted_run = [&](const char* more) {
    Process process(*this, fmt::format("{} in.csv {}", kRunningTotals, more));
    CHECK(process.receive_line() == "time,id,total");
    CHECK(process.receive_line() == "2,b,2");
    process.interrupt();
    return process.wait().out;
  };
  CHECK(interrupted_run("") == "1,a,1\n3,a,4\n");
  CHECK(interrupted_run("--state s.db --snapshot-every 1ms").empty());

  CHECK(weir("run --key id --select total=sum(x) in.csv --state s.db").err ==
        Containing{"waiting in a pipe"});
  node("'Ruleset':[]");
  write("in.csv", "time,id,x\n1,a,1\n2,b,2\n3,a,3\n4,a,4\n");
  CHECK(weir(fmt::format("{} in.csv --state s.db", kRunningTotals)).out ==
        "time,id,total\n1,a,1\n3,a,4\n4,a,8\n");
}

TEST_CASE_FIXTURE(PipeWorkspace, "a late row that was stored in the pipe reaches --rejects") {
  node(fmt::format("'Ruleset':[{{'Name':'held','JMSPropertyGroup':[{{'id':'a'}}],{}}}]",
                   kPausedAllDay));
  const std::string run = fmt::format("{} --state s.db --rejects late.csv", kRunningTotals);
  Process first(*this, run);
  first.send("time,id,x\n3,a,1\n1,a,2.50\n4,b,2\n");
  CHECK(first.receive_line() == "time,id,total");
  CHECK(first.receive_line() == "4,b,2");
  first.interrupt();
  CHECK(first.wait().status == 0);
  node("'Ruleset':[]");
  const Exit second = weir(run, "time,id,x\n5,a,4\n");
  CHECK(second.out == "time,id,total\n3,a,1\n5,a,5\n");
  CHECK(second.err == Containing{"the first is at standard input, line 3"});
  CHECK(read("late.csv") == "time,id,x\n1,a,2.50\n");
}

}  // namespace
}  // namespace weir::test
