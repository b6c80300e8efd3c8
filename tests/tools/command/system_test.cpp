// What the command inherits from its parent, and what it leaves for others to see.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdio>
#include <filesystem>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

class Surroundings : public Workspace {
 public:
  Surroundings() {
    write("node.json", R"({"Name": "node", "OutLink": ["out"]})");
    write("in.csv", "time,key,value\n1,secret,1\n");
  }

  /// Runs a line of bash, in which $weir is the command. Returns its output once every process that
  /// it started has ended.
  [[nodiscard]] std::string bash(const std::string& line) const {
    write("script", fmt::format("cd '{}'; weir='{}'\n{}\n", folder(), WEIR_COMMAND, line));
    // NOLINTNEXTLINE(bugprone-command-processor): the shell is what sets the surroundings up.
    std::FILE* const shell = popen(("bash '" + path("script") + "' 2>&1").c_str(), "re");
    REQUIRE(shell != nullptr);
    std::string output;
    for (int c = 0; (c = std::fgetc(shell)) != EOF;) output += static_cast<char>(c);
    pclose(shell);
    return output;
  }
};

TEST_CASE_FIXTURE(Surroundings, "a job sees no inherited variable as its message's property") {
  CHECK(bash(R"(WEIR_f=stale OTHER=kept $weir pipe run node.json in.csv \
                  --exec 'echo "${WEIR_f-unset} $WEIR_key $OTHER"' 2>/dev/null)") ==
        "unset secret kept\n");
}

TEST_CASE_FIXTURE(Surroundings, "a job's status is known though the parent ignored SIGCHLD") {
  CHECK(bash(R"(for job in true false; do
                  env --ignore-signal=CHLD $weir pipe run node.json in.csv --exec $job 2>/dev/null
                  echo $?
                done)") == "0\n1\n");
}

TEST_CASE_FIXTURE(Surroundings, "no file takes the place of a closed standard descriptor") {
  write("gap.csv", "time,key,value\n1,a,1\n,b,1\n");
  const std::string run = "$weir run sum.json --skip-bad-rows --output out.csv --stats s.json ";
  for (const char* closed : {"2>&-", ">&- 2>&-", "<&- >&- 2>&-"}) {
    CAPTURE(closed);
    CHECK(bash(fmt::format("{} gap.csv {}; echo $?", run, closed)) == "0\n");
    CHECK(read("out.csv") == "time,key,sum\n1,a,1\n");
    CHECK(read("s.json").starts_with("{"));
  }
  for (const char* rest : {"in.csv >&-", "in.csv --output /dev/stdout >&-", "<&-"}) {
    CAPTURE(rest);
    CHECK(bash(fmt::format("$weir run sum.json {} 2>/dev/null || echo failed", rest)) ==
          "failed\n");
  }
}

TEST_CASE_FIXTURE(Surroundings, "a compiler that is killed leaves no temporary file") {
  REQUIRE(weir("catalog publish in.weir rows in.csv").status == 0);
  std::filesystem::create_directory(path("tmp"));
  CHECK(bash(R"(TMPDIR=$PWD/tmp $weir compile exec in.weir out.weir --layer rows \
                  --exec 'cat "$WEIR_INPUT" >&2; kill -9 $PPID')") == Containing{"secret"});
  CHECK(std::filesystem::is_empty(path("tmp")));
}

TEST_CASE_FIXTURE(Surroundings, "publish follows links only within its folder") {
  std::filesystem::create_directories(path("files/deep"));
  write("files/a", "inside");
  std::filesystem::create_symlink("../a", path("files/deep/link"));
  std::filesystem::create_directory_symlink("files", path("alias"));
  CHECK(weir("catalog publish c.weir files alias").status == 0);
  CHECK(weir("catalog get c.weir files deep/link").out == "inside");

  std::filesystem::create_symlink("../in.csv", path("files/out"));
  const Exit exit = weir("catalog publish c.weir files files");
  CHECK(exit.status == 1);
  CHECK(exit.err == Containing{"is a link out of the folder"});
  CHECK(weir("catalog get c.weir files out").status == 1);
}

TEST_CASE_FIXTURE(Surroundings, "a metrics file keeps its permissions") {
  using std::filesystem::perms;
  for (const perms mode : {perms{0600}, perms{0664}}) {
    std::filesystem::permissions(write("m.prom", ""), mode);
    CHECK(weir("run sum.json in.csv --metrics m.prom").status == 0);
    CHECK(read("m.prom") == Containing{"\nweir_keys 1\n"});
    CHECK(std::filesystem::status(path("m.prom")).permissions() == mode);
  }
}

TEST_CASE_FIXTURE(Surroundings, "a job that its Timeout kills is counted as timed out") {
  write("node.json", R"({"Name": "node", "OutLink": ["out"], "Ruleset": [
    {"Name": "all", "Threshold": 1, "Timeout": "1s", "JMSPropertyGroup": [{"key": "."}]}]})");
  CHECK(bash("$weir pipe run node.json in.csv --exec 'sleep 600' --metrics m.prom") ==
        Containing{"ran out of time"});
  CHECK(read("m.prom") == Containing{R"(weir_pipe_timed_out_total{ruleset="all"} 1)"});
  CHECK(read("m.prom") == Containing{R"(weir_pipe_failed_total{ruleset="all"} 0)"});
}

}  // namespace
}  // namespace weir::test
