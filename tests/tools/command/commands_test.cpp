#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <fstream>
#include <sstream>

#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

TEST_CASE_FIXTURE(Workspace, "counts and rates may end in k, M or G") {
  CHECK((weir("generate --rows 2k --keys 1M").out ==
         weir("generate --rows 2000 --keys 1000000").out));
  CHECK(weir("replay - --rate 0.5k --duration 3ms", "1,a\n2,b\n3,c\n").out == "1,a\n2,b\n");
  CHECK(weir("generate --rows 18446744074G --keys 1").status == 2);
  CHECK(weir("generate --rows k --keys 1").status == 2);
}

TEST_CASE_FIXTURE(Workspace, "a bad command line or program is status 2, with its cause") {
  write("bad.json", R"({"operators": [{"id": "m", "type": "MovingAverage", "window_size": 0}],
                        "connections": [], "entryOperator": "m", "output": {}})");
  write("in.csv", "time,key,value\n1,a,1\n");
  const std::pair<std::string, std::string> cases[] = {
      {"", "subcommand"},
      {"rnu sum.json", "did you mean 'run'?"},
      {"run", "PROGRAM"},
      {"run sum.json --worker 2", "did you mean '--workers'"},
      {"run sum.json --workers -1", "from 0 to 256"},
      {"run sum.json --batch 0", "--batch"},
      {"run sum.json --order sorted", "per-key|strict|arrival"},
      {"run sum.json --timezone Europe/Pariss", "'Europe/Paris'"},
      {"run sum.json --limit key=1", "did you mean 'keys'?"},
      {"run sum.json --limit keys=lots", "'lots'"},
      {"run sum.json --limit program_bytes=10", "--limit"},
      {"run sum.json in.csv absent.csv", "absent.csv"},
      {"run sum.json in.csv --columns key,price", "no column 'price'"},
      {"run sum.json in.csv --columns key", "index"},
      {"run --where x>1 in.csv", "--select"},
      {"run --select value --ttl 5 in.csv", "--key"},
      {"run --select value --key key --ttl 0 in.csv", "positive"},
      {"run --select value --key key --ttl 5m in.csv", "tick"},
      {"run --select value --key kee in.csv", "'kee'"},
      {"run --select z=valeu in.csv", "no column 'valeu'; there are key, value"},
      {"run sum.json in.csv --lateness -1", "--lateness"},
      {"run sum.json in.csv --lateness 5m", "--time-unit"},
      {"run sum.json in.csv --lateness 1ms --time-unit s", "whole number of ticks"},
      {"run sum.json --input in.csv", "a port and a file"},
      {"run sum.json --input 2=in.csv", "no input port i2"},
      {"run sum.json in.csv --input 1=in.csv", "needs a port"},
      {"run sum.json --input 1=- --input 1=-", "only once"},
      {"run sum.json --input 1=in.csv --output in.csv", "will not overwrite"},
      {"run sum.json in.csv --time i2=time", "needs --input i2"},
      {"run absent.json", "absent.json"},
      {"run bad.json", "window_size"},
      {"check bad.json", "window_size"},
      {"check sum.json --columns key", "index"},
      {"operators MovingAvrage", "did you mean 'MovingAverage'"},
      {"generate --rows 5 --keys 0", "--keys"},
      {"bench sum.json in.csv --keys 5", "--keys"},
  };
  for (const auto& test : cases) {
    CAPTURE(test.first);
    const Exit exit = weir(test.first);
    CHECK(exit.status == 2);
    CHECK(exit.out.empty());
    CHECK(exit.err == Containing{test.second});
  }
}

TEST_CASE_FIXTURE(Workspace, "check shows the plan, and warns of fields that it ignores") {
  write("in.csv", "time,symbol,price\n1,a,1\n");
  CHECK(weir("check sum.json in.csv").out == Containing{"symbol"});
  CHECK(weir("check sum.json --columns station,wind").out == Containing{"station"});
  CHECK(weir("check sum.json --dot").out.starts_with("digraph"));

  write("odd.json", R"({"operators": [{"id": "s", "type": "Scale", "value": 2, "vaule": 3}],
                        "connections": [], "entryOperator": "s", "output": {"s": ["o1"]}})");
  const Exit check = weir("check odd.json");
  CHECK(check.status == 0);
  CHECK(check.err == Containing{"vaule"});
}

TEST_CASE_FIXTURE(Workspace, "operators") {
  CHECK(weir("operators").out == Containing{"\n  CumulativeSum "});
  CHECK(weir("operators movingaverage").out == Containing{"window_size"});
  CHECK(weir("operators --markdown").out == Containing{"\n### MovingAverage\n"});
}

TEST_CASE_FIXTURE(Workspace, "docs/operators.md is what `weir operators --markdown` prints") {
  std::ostringstream file;
  file << std::ifstream(WEIR_DOCS "/operators.md").rdbuf();
  CHECK((file.str() == weir("operators --markdown").out));
}

TEST_CASE_FIXTURE(Workspace, "generate is fixed by its seed") {
  const std::string rows = weir("generate --rows 100 --keys 10 --seed 3").out;
  CHECK(rows.starts_with("time,key,value\n1,"));
  CHECK(rows == weir("generate --rows 100 --keys 10 --seed 3").out);
  CHECK(rows != weir("generate --rows 100 --keys 10 --seed 4").out);
}

TEST_CASE_FIXTURE(Workspace, "generated keys follow Zipf's law") {
  constexpr int kRows = 40'000;
  for (const double exponent : {0.0, 0.5, 1.0, 2.0}) {
    std::istringstream lines(
        weir(fmt::format("generate --rows {} --keys 5 --zipf {}", kRows, exponent)).out);
    std::array<int, 5> counts{};
    std::string line;
    std::getline(lines, line);
    while (std::getline(lines, line)) ++counts.at(std::stoul(line.substr(line.find(',') + 1)));

    double all_weights = 0;
    for (int rank = 1; rank <= 5; ++rank) all_weights += std::pow(rank, -exponent);
    for (int rank = 1; rank <= 5; ++rank) {
      const double expected = kRows * std::pow(rank, -exponent) / all_weights;
      CHECK(std::abs(counts.at(rank - 1) - expected) < 4 * std::sqrt(expected));
    }
  }
}

}  // namespace
}  // namespace weir::test
