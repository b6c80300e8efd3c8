#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>

#include "tests/tools/command/peer.hpp"
#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

class Recorded : public Workspace {
 public:
  Recorded() { write("in.csv", "time,key,value\r\n1, a ,1.50\r\n\r\n2,\"b\",2\r\n3,a,4"); }

  static constexpr const char* kLines = "1, a ,1.50\n2,\"b\",2\n3,a,4\n";
};

TEST_CASE_FIXTURE(Recorded, "lines go out as recorded, and the header only when asked for") {
  CHECK(weir("replay in.csv --time-unit us").out == kLines);
  CHECK(weir("replay in.csv --rate 1e6 --to - --header --laps 2").out ==
        fmt::format("time,key,value\n{0}{0}", kLines));
  CHECK(weir("replay - in.csv --rate 1e6", "time,x\n7,8\n").out == fmt::format("7,8\n{}", kLines));

  const std::string messages =
      "{\"time\":1,\"port\":\"i2\",\"value\":true}\n{\"time\": 2, \"value\": [1, 2]}\n";
  CHECK(weir("replay - --time-unit us", messages).out == messages);
  CHECK(weir("replay - --time-unit us", "time\n1\n2\n").out == "1\n2\n");
  CHECK(weir("replay - --rate 1e6", "name,city\nAda,\"St\nIves\"\n").out == "Ada,\"St\nIves\"\n");
}

TEST_CASE_FIXTURE(Recorded, "--retime rewrites only the time, and only in later laps") {
  CHECK(weir("replay - --rate 1e6 --laps 2 --retime", "n,time\n10,10\n20,\"20\"\n").out ==
        "10,10\n20,\"20\"\n10,30\n20,\"40\"\n");
  CHECK(weir("replay - --rate 1e6 --laps 2 --retime --time-unit s",
             R"({"a":"2024-01-01 00:00:00","time": "2024-01-01 00:00:00"})")
            .out.ends_with(R"({"a":"2024-01-01 00:00:00","time": "2024-01-01T00:00:01Z"})"
                           "\n"));
}

TEST_CASE_FIXTURE(Recorded, "what --retime writes, weir reads") {
  const std::array<std::string, 3> cases[] = {
      {"", "date,time,v\n2024-01-01,23:59:59.8,1\n2024-01-01,23:59:59.9,2\n",
       "2024-01-02,00:00:00,1\n2024-01-02,00:00:00.100,2\n"},
      {" --timezone Europe/Berlin", "time,v,date\n10:00:00,1,31/01/2024\n10:00:01,2,31/01/2024\n",
       "09:00:03Z,2,2024-01-31\n"},
      {"", "time;v\n1,5;1\n1,625;2\n", "1,875;2\n"},
      {"", "time,v\n\"1,5\",1\n2,2\n", "\"2,5\",1\n\"3,0\",2\n"},
      {" --dates serial", "{\"time\":45322,\"v\":1}\n{\"time\":45323,\"v\":2}\n",
       "{\"time\":\"2024-02-03T00:00:00Z\",\"v\":2}\n"},
  };
  for (const auto& test : cases) {
    CAPTURE(test[1]);
    const std::string out =
        weir("replay - --rate 1e6 --laps 2 --retime --header" + test[0], test[1]).out;
    CAPTURE(out);
    CHECK(out.ends_with(test[2]));
    CHECK(weir("run copy.json --stats s.json" + test[0], out).status == 0);
    CHECK(read("s.json") == Containing{R"("rows_out":4,)"});
  }
}

TEST_CASE_FIXTURE(Recorded, "a line taken as the header is told, and any text can be sent") {
  CHECK(weir("replay - --rate 1e6", "foo:1|c\nbar:2|c\n").err ==
        Containing{"line 1, 'foo:1|c', is taken as the header"});
  CHECK(weir("replay - --rate 1e6", "GET /a\nGET /b\n").err == Containing{"--input-format lines"});
  for (const std::string text : {"foo:1|c\nbar:2|c\n", "GET /a\n\n# b\n\"open,\n,,\n", "[[1]]\n"}) {
    CHECK(weir("replay - --rate 1e6 --input-format lines --laps 2", text).out == text + text);
  }
  CHECK(weir("replay - --rate 1e6 --input-format lines", "a\r\n\r\nb").out == "a\n\nb\n");
  CHECK(weir("replay in.csv --input-format lines").status == 2);
  CHECK(weir("run sum.json in.csv --input-format lines").status == 2);
}

TEST_CASE_FIXTURE(Recorded, "a replay that ends early misses its checks, and is no baseline") {
  const std::string replay = "replay in.csv --rate 1000 --loop --duration 1h ";
  Process looping(*this, replay + "--stats s.json --require rows_sent>=0");
  CHECK(!looping.receive_line().empty());
  SUBCASE("Ctrl-C") { looping.interrupt(); }
  SUBCASE("a closed pipe") { looping.close_output(); }
  const Exit exit = looping.wait();
  CHECK(exit.status == 3);
  CHECK(exit.err == Containing{"MISSED: rows_sent>=0"});
  CHECK(weir(replay + "--compare s.json").err == Containing{"s.json is of a run that ended early"});

  for (const std::string command : {"replay - --time-unit us", "run sum.json"}) {
    weir(command + " --stats s.json", "time,k,v\n1,a,1\n");
    CHECK(read("s.json") == Containing{R"("complete":true)"});
    weir(command + " --stats s.json", "time,k,v\n1,a,1\n2\n");
    CHECK(read("s.json") == Containing{R"("complete":false)"});
  }
}

TEST_CASE_FIXTURE(Recorded, "the options make the schedule") {
  write("idle.csv",
        "time,v\n2024-01-01T00:00:00Z,1\n2024-01-01T00:00:01Z,2\n2025-01-01T00:00:00Z,3\n");
  const std::pair<std::string, std::string> cases[] = {
      {"in.csv --time-unit s --speed 500", R"("scheduled_seconds":0.004,)"},
      {"idle.csv --speed 1000 --max-gap 2ms", R"("scheduled_seconds":0.003,)"},
      {"idle.csv --speed 1000 --duration 1h", R"("rows_sent":2,)"},
      {"in.csv --rate 100000 --loop --duration 10ms", R"("rows_sent":1000,)"},
      {"in.csv --rate 100000 --ramp-to 300000 --loop --duration 10ms", R"("rows_sent":2000,)"},
      {"in.csv --rate 1e6 --poisson --seed 5", R"("poisson_seed":5,)"},
  };
  for (const auto& test : cases) {
    CAPTURE(test.first);
    CHECK(weir("replay --stats s.json " + test.first).status == 0);
    CHECK(read("s.json") == Containing{test.second});
    CHECK(read("s.json") == Containing{R"("send_lag_ns":{"p50":)"});
    CHECK(read("s.json").find("latency_ns") == std::string::npos);
  }
}

TEST_CASE_FIXTURE(Recorded, "a program gets every lap with rising times, and each row is timed") {
  write("in.csv", "time,key,value\n10,a,1\n5,a,1\n,a,1\n15,b,2\n");
  for (const std::string workers : {"0", "2"}) {
    const Exit exit = weir(
        "replay in.csv --program sum.json --rate 1e5 --laps 2 --output - --stats s.json "
        "--skip-bad-rows --workers " +
        workers);
    CHECK(exit.out == "time,key,sum\n5,a,1\n10,a,2\n15,b,2\n20,a,3\n25,a,4\n30,b,4\n");
    CHECK(exit.err == Containing{"2 rows without a time"});
    CHECK(read("s.json") == Containing{R"("rows_in":8,"rows_out":6,"rows_skipped":2,)"});
    CHECK(read("s.json") == Containing{R"("rows_answered":6,"rows_unanswered":0,)"});
    CHECK(read("s.json") == Containing{R"("latency_ns":{"p50":)"});

    const Exit failed = weir(
        "replay in.csv --program sum.json --rate 1e5 --skip-bad-rows --limit keys=1 --workers " +
        workers);
    CHECK(failed.status == 1);
    CHECK(failed.err == Containing{"limit"});
  }
}

TEST_CASE_FIXTURE(Recorded, "a bad row ends a replay after the rows before it") {
  const Exit exit = weir("replay - --time-unit us --stats s.json", "time,v\n1,a\n2,b\n3\n4,d\n");
  CHECK(exit.status == 1);
  CHECK(exit.out == "1,a\n2,b\n");
  CHECK(exit.err == Containing{"line 4"});
  CHECK(read("s.json") == Containing{R"("rows_sent":2,)"});
  CHECK(weir("replay - --time-unit us", "time,v\n1,a\n5,b\n3,c\n6,d\n").err ==
        Containing{"1 row had an earlier time"});
}

TEST_CASE_FIXTURE(Recorded, "an endless replay ends with Ctrl-C, its reader or its duration") {
  Process looping(*this, "replay in.csv --rate 1000 --loop --stats s.json");
  CHECK(looping.receive_line() == "1, a ,1.50");
  SUBCASE("Ctrl-C") {
    looping.interrupt();
    CHECK(looping.wait().err == Containing{"interrupted after"});
  }
  SUBCASE("a closed pipe") {
    looping.close_output();
    CHECK(looping.wait().status == 0);
  }
  CHECK(read("s.json") == Containing{"rows_sent"});

  Process silent(*this, "replay - --rate 1000 --duration 20ms");
  silent.send("time,v\n1,2\n");
  CHECK(silent.wait().out == "1,2\n");
}

TEST_CASE_FIXTURE(Recorded, "rows do not wait for answers, over TCP or UDP") {
  for (const Peer::Protocol protocol : {Peer::kTcp, Peer::kUdp}) {
    Peer peer(protocol);
    Process replay(*this,
                   "replay in.csv --rate 1e5 --header --reply line --stats - --to " + peer.url());
    for (const char* line : {"time,key,value\n", "1, a ,1.50\n", "2,\"b\",2\n", "3,a,4\n"}) {
      CHECK(peer.receive() == line);
    }
    for (int i = 0; i < 4; ++i) peer.send(protocol == Peer::kTcp ? "ok\r\n" : "ok");
    peer.hang_up();
    const Exit exit = replay.wait();
    CHECK(exit.status == 0);
    CHECK(exit.out == Containing{R"("rows_answered":3,"rows_unanswered":0,)"});
    CHECK(exit.out == Containing{R"("latency_ns":{"p50":)"});
  }
}

TEST_CASE_FIXTURE(Recorded, "unanswered rows are counted, and miss a bound on latency") {
  Peer peer(Peer::kTcp);
  Process replay(*this,
                 "replay in.csv --rate 1e5 --reply line --timeout 1s --stats - "
                 "--require latency_ns.max<1h --to " +
                     peer.url());
  CHECK(!peer.receive().empty());
  peer.send("ok\nhalf a li");
  const Exit exit = replay.wait();
  CHECK(exit.status == 3);
  CHECK(exit.out == Containing{R"("rows_answered":1,"rows_unanswered":2,)"});
  CHECK(exit.err == Containing{"2 rows went unanswered"});
}

TEST_CASE_FIXTURE(Recorded, "a lost datagram fails a replay, unless a bound allows it") {
  for (const std::string bound : {"", " --require rows_unanswered<=3"}) {
    const Peer peer(Peer::kUdp);
    CHECK(weir("replay in.csv --rate 1e5 --reply line --timeout 10ms --to " + peer.url() + bound)
              .status == (bound.empty() ? 3 : 0));
  }
}

TEST_CASE_FIXTURE(Recorded, "surplus answers fail a replay, also after the last row's") {
  for (const Peer::Protocol protocol : {Peer::kTcp, Peer::kUnix}) {
    Peer peer(protocol);
    Process replay(*this, "replay in.csv --rate 1e5 --reply line --timeout 1m --to " + peer.url());
    for (int i = 0; i < 3; ++i) CHECK(!peer.receive().empty());
    peer.send("first\nof three\nlines\n");
    CHECK(peer.receive().empty());
    peer.send("second\n");
    const Exit exit = replay.wait();
    CHECK(exit.status == 1);
    CHECK(exit.err == Containing{"sent 4 lines in answer to 3"});
  }
}

TEST_CASE_FIXTURE(Recorded, "a replay succeeds only if the receiver closes in its turn") {
  for (const Peer::Protocol protocol : {Peer::kTcp, Peer::kUnix}) {
    for (const bool closes : {true, false}) {
      Peer peer(protocol);
      Process replay(*this, fmt::format("replay in.csv --rate 1e5 --timeout {} --to {}",
                                        closes ? "2s" : "50ms", peer.url()));
      std::string lines;
      for (std::string line; !(line = peer.receive()).empty();) lines += line;
      CHECK(lines == kLines);
      if (closes) peer.hang_up();
      const Exit exit = replay.wait();
      CHECK(exit.status == (closes ? 0 : 1));
      if (!closes) CHECK(exit.err == Containing{"did not close the connection after 3 rows"});
    }
  }
}

TEST_CASE_FIXTURE(Recorded, "a receiver that closes first must have answered each line") {
  for (const Peer::Protocol protocol : {Peer::kTcp, Peer::kUnix}) {
    for (const std::string answers : {"1\n2\n", "1\n2\n3\n"}) {
      Peer peer(protocol);
      Process replay(*this, "replay in.csv --rate 1e5 --timeout 1m --to " + peer.url());
      CHECK(!peer.receive().empty());
      peer.send(answers.substr(0, 2));
      for (int i = 0; i < 2; ++i) CHECK(!peer.receive().empty());
      peer.send(answers.substr(2));
      peer.hang_up();
      const Exit exit = replay.wait();
      CHECK(exit.status == (answers.size() == 6 ? 0 : 1));
      if (exit.status != 0) CHECK(exit.err == Containing{"before weir did"});
    }
  }
}

TEST_CASE_FIXTURE(Recorded, "a receiver that disconnects is an error") {
  for (const std::string options : {"--loop", "--loop --reply line", "--reply line"}) {
    CAPTURE(options);
    Peer peer(Peer::kTcp);
    Process replay(*this, fmt::format("replay in.csv --rate 1e4 --to {} {}", peer.url(), options));
    CHECK(!peer.receive().empty());
    peer.hang_up();
    const Exit exit = replay.wait();
    CHECK(exit.status == 1);
    CHECK(exit.err == Containing{peer.url() + " closed the connection after"});
  }
}

TEST_CASE_FIXTURE(Recorded, "a receiver that is absent, or takes nothing, is an error") {
  const auto error_with = [&](const Peer& peer, const std::string& options) {
    const Exit exit = weir(fmt::format("replay --rate 1e5 --to {} {}", peer.url(), options));
    CHECK(exit.status == 1);
    return exit.err;
  };
  write("long.csv", "time,v\n1," + std::string(70'000, 'x'));
  CHECK(error_with(Peer(Peer::kTcp, Peer::kRefusing), "in.csv") == Containing{"cannot connect"});
  CHECK(error_with(Peer(Peer::kUdp, Peer::kRefusing), "in.csv") == Containing{"not listening"});
  CHECK(error_with(Peer(Peer::kUdp), "long.csv") == Containing{"too many for a datagram"});
  CHECK(error_with(Peer(Peer::kTcp), "long.csv --loop --timeout 200ms") ==
        Containing{"took nothing for 200 ms"});
}

TEST_CASE_FIXTURE(Recorded, "a replay that makes no sense is refused before it sends anything") {
  const std::pair<std::string, std::string> cases[] = {
      {"", "--time-unit"},
      {"--rate 0", "--rate"},
      {"--rate 5 --speed 2", "excludes"},
      {"--rate 5 --ramp-to 9", "--duration"},
      {"--rate 5 --to localhost:80", "tcp://HOST:PORT"},
      {"--rate 5 --to - --program sum.json", "excludes"},
      {"--rate 5 --reply line", "--to"},
      {"--rate 5 --stats -", "standard output"},
      {"--rate 5 --report in.csv", "will not overwrite"},
      {"--rate 5 --require latency_ns.p99<5ms", "--reply line"},
      {"--rate 5 --require latency_ns.p98<5ms", "did you mean"},
  };
  for (const auto& test : cases) {
    CAPTURE(test.first);
    const Exit exit = weir("replay in.csv " + test.first);
    CHECK(exit.status == 2);
    CHECK(exit.out.empty());
    CHECK(exit.err == Containing{test.second});
  }
}

}  // namespace
}  // namespace weir::test
