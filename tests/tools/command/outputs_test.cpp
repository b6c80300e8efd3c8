// Results that the user has had are never lost.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

class Service : public Workspace {
 public:
  static constexpr const char* kRun =
      "run sum.json --state s.db --output out.csv --snapshot-every 1h";
  const std::string in = "time,key,value\n";
  const std::string out = "time,key,sum\n";

  /// Whether the file comes to hold just that, within a minute.
  [[nodiscard]] bool becomes(const std::string& name, const std::string& text) const {
    for (int tries = 0; tries < 12'000; ++tries) {
      if (std::filesystem::exists(path(name)) && read(name) == text) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return false;
  }

  [[nodiscard]] bool has_log() const {
    return std::ranges::any_of(std::filesystem::directory_iterator(folder()), [](const auto& file) {
      return file.path().filename().string().starts_with("s.db-rows");
    });
  }
};

TEST_CASE_FIXTURE(Service, "a pipe's rows outlast a kill, even before the first snapshot") {
  std::string shown = out;
  for (int time = 1; time <= 3; ++time) {
    Process run(*this, kRun);
    run.send(fmt::format("{}{},a,1\n", in, time));
    REQUIRE(becomes("out.csv", shown += fmt::format("{0},a,{0}\n", time)));
    run.signal(SIGKILL);
    CHECK(run.wait().status == -SIGKILL);
  }
  CHECK(has_log());
  const Exit last = weir(kRun, in + "3,a,1\n4,a,1\n");
  CHECK(last.err == Containing{"took up 1 row"});
  CHECK(last.err == Containing{"counted twice"});
  CHECK(weir(kRun, in + "4,a,1\n").status == 0);
  CHECK(read("out.csv") == shown + "4,a,4\n");
  CHECK(!has_log());
  CHECK(!std::filesystem::exists(path("out.csv.cut-1")));
}

TEST_CASE_FIXTURE(Service, "so they do an error, and the row that caused it is not tried again") {
  CHECK(weir(kRun, in + "1,a,1\n3,a,1\n2,a,1\n").status == 1);
  CHECK(weir(kRun, in + "4,a,1\n5,a,x\n").status == 1);
  CHECK(weir(kRun, in + "5,a,1\n").status == 0);
  CHECK(read("out.csv") == out + "1,a,1\n3,a,2\n4,a,3\n5,a,4\n");
}

TEST_CASE_FIXTURE(Service, "a file that is read before a pipe is not read twice after a kill") {
  write("history.csv", in + "2,a,2\n1,a,1\n");
  const std::string command = std::string(kRun) + " history.csv -";
  Process run(*this, command);
  run.send(in + "3,a,4\n");
  REQUIRE(becomes("out.csv", out + "1,a,1\n2,a,3\n3,a,7\n"));
  run.signal(SIGKILL);
  CHECK(run.wait().status == -SIGKILL);
  CHECK(weir(command, in + "4,a,8\n").err == Containing{"history.csv has been read before"});
  CHECK(read("out.csv") == out + "1,a,1\n2,a,3\n3,a,7\n4,a,15\n");
}

TEST_CASE_FIXTURE(Service, "the log of a state that was removed is not taken up") {
  CHECK(weir(kRun, in + "1,a,1\n2,a,x\n").status == 1);
  std::filesystem::remove(path("s.db"));
  CHECK(weir(std::string(kRun) + " --overwrite", in + "1,a,5\n").err.empty());
  CHECK(read("out.csv") == out + "1,a,5\n");
}

TEST_CASE_FIXTURE(Service, "a new state replaces no results unasked, and an old one keeps them") {
  write("out.csv", "earlier results\n");
  const Exit refused = weir(kRun, in + "1,a,1\n");
  CHECK(refused.status == 2);
  CHECK(refused.err == Containing{"--overwrite"});
  CHECK(!std::filesystem::exists(path("s.db")));
  CHECK(weir("run sum.json --state s.db absent.csv").status == 2);
  CHECK(weir(kRun, in + "1,a,1\n").err == Containing{"--overwrite"});

  CHECK(weir("run sum.json --state s.db", in + "1,a,1\n").status == 0);
  CHECK(weir(kRun, in + "2,a,1\n").err == Containing{"are now in out.csv.cut-1"});
  CHECK(read("out.csv.cut-1") == "earlier results\n");
  CHECK(read("out.csv") == out + "2,a,2\n");
}

TEST_CASE_FIXTURE(Service, "a sort that fails leaves the output as it was") {
  write("out.csv", "earlier results\n");
  CHECK(weir("run sum.json --sort --output out.csv", in + "2,a,1\n1,a,x\n").status == 1);
  CHECK(read("out.csv") == "earlier results\n");
}

TEST_CASE_FIXTURE(Service, "SIGHUP takes a snapshot, and a rotated output begins again") {
  Process run(*this, kRun);
  run.send(in + "1,a,1\n");
  REQUIRE(becomes("out.csv", out + "1,a,1\n"));
  CHECK(weir("run sum.json --output out.csv", in).err == Containing{"in use by another run"});
  std::filesystem::rename(path("out.csv"), path("out.csv.1"));
  run.signal(SIGHUP);
  REQUIRE(becomes("out.csv", out));
  CHECK(weir("state show s.db --key a").out == Containing{"value: 1\n"});
  run.send("2,a,1\n");
  REQUIRE(becomes("out.csv", out + "2,a,2\n"));

  write("out.csv", "");
  run.send("3,a,1\n");
  REQUIRE(becomes("out.csv", out + "3,a,3\n"));
  while (weir("state show s.db --key a").out.find("value: 3\n") == std::string::npos) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  run.signal(SIGKILL);
  CHECK(run.wait().status == -SIGKILL);
  CHECK(read("out.csv.1") == out + "1,a,1\n");
  CHECK(weir(kRun, in + "4,a,1\n").status == 0);
  CHECK(read("out.csv") == out + "3,a,3\n4,a,4\n");
}

}  // namespace
}  // namespace weir::test
