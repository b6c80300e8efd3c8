#include <doctest/doctest.h>

#include <string>

#include "scheduler/core/display.hpp"
#include "tests/scheduler/rig.hpp"
#include "tests/scratch.hpp"
#include "weir/error.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

std::string two_rulesets(const std::string& a, const std::string& b) {
  return "'Ruleset':[" + ruleset_named("a") + ',' + a + "}," + ruleset_named("b") + ',' + b + "}]";
}

TEST_CASE("one feedback releases one message, and a duplicate waits for its own") {
  Rig rig(pipe_node(two_rulesets("'Threshold':2,'KeyTemplate':'##K##'", "'KeyTemplate':'##K##'")));
  rig.offer("ax1 ax2 ay az bx ax3");
  CHECK(rig.take() == "ax1 ay bx");
  rig.done("ay");
  CHECK(rig.take() == "az");
  rig.done("az");
  CHECK(rig.take().empty());
  rig.done("ax1");
  CHECK(rig.take() == "ax2");
  const RulesetCounters a = rig.counters("a");
  CHECK(a.in_flight == 1);
  CHECK(a.pending == 1);
  CHECK(a.completed == 3);
}

TEST_CASE("nohit takes the next slot, and nothing behind it is read until then") {
  Rig rig(pipe_node(two_rulesets("'Priority':1", "'Priority':2"), 1));
  rig.offer("a1 n1 b1 n2");
  CHECK(rig.counters("b").pending == 0);
  CHECK(rig.counters("b").waiting == 1);
  CHECK(rig.play() == "n1@0 n2@0 b1@0 a1@0");
}

TEST_CASE("a window that opens is noticed at once") {
  Rig rig(
      pipe_node(two_rulesets("'ActiveTime':[{'TimeWindow':[{'Interval':'0-90','Threshold':0}]}]",
                             "'Priority':-1")),
      500);
  rig.offer("a1 b1");
  CHECK(rig.play() == "b1@0 a1@89500");
  CHECK(rig.counters("a").last_change == 90'000);
}

TEST_CASE("a Rate holds up only its own ruleset") {
  Rig rig(pipe_node(two_rulesets("'Priority':1,'Rate':'4','Burst':'2'", "'Rate':0.5")));
  rig.offer("a1 a2 a3 a4 b1 b2");
  CHECK(rig.play() == "a1@0 a2@0 b1@0 a3@250 a4@500 b2@2000");
}

TEST_CASE("a Timeout reclaims the slot, and late feedback changes nothing") {
  Rig rig(pipe_node(two_rulesets("'Timeout':'1.5','KeyTemplate':''", "'Timeout':'1h'")));
  rig.offer("a1 a2 a3");
  CHECK(rig.take() == "a1");
  CHECK(rig.scheduler.next_event() == 1500ms);
  rig.clock.advance_to(1500ms);
  CHECK(rig.take() == "a2");
  rig.done("a1");
  CHECK(rig.take().empty());
  CHECK(rig.counters("a").timed_out == 1);
  CHECK(rig.counters("a").completed == 1);
  CHECK(rig.warnings.size() == 1);
}

TEST_CASE("a pattern that is cut off is reported, and the pipe goes on") {
  Rig rig(pipe_node(
      "'Ruleset':[{'Name':'slow','PatternGroup':[{'Pattern':['^(a+)+$']}]},{'Name':'rest'}]"));
  rig.offer(std::string(50, 'a') + "! aaa");
  CHECK(rig.counters("slow").waiting == 1);
  CHECK(rig.counters("rest").waiting == 1);
  REQUIRE(rig.warnings.size() == 1);
  CHECK(rig.warnings[0] == Containing{"the pattern '^(a+)+$' backtracks too much"});
}

TEST_CASE("Throughput paces each session, and nothing carries over") {
  const Scratch scratch;
  Rig rig(
      pipe_node("'CacheEnabled':'FALSE','Ruleset':[],'Throughput':4,'Heartbeat':2,'StatsLog':'" +
                scratch.path("flow.stats.log") + "'"));
  rig.offer("n1 n2 n3 n4 n5");
  CHECK(rig.play() == "n1@0 n2@500 n3@1000 n4@1500 n5@2000");
  CHECK(rig.counters("nohit").pending == 4);
  rig.clock.advance_to(7100ms);
  rig.offer("n6 n7 n8 n9 n0");
  CHECK(rig.play() == "n6@7100 n7@7100 n8@7100 n9@7500 n0@8000");
  CHECK(scratch.read("flow.stats.log") ==
        "1970/01/01.00:00:02.000.UTC flow 4\n1970/01/01.00:00:04.000.UTC flow 1\n"
        "1970/01/01.00:00:06.000.UTC flow 0\n1970/01/01.00:00:08.000.UTC flow 4\n");
}

TEST_CASE("a Throughput of 0 only counts") {
  Rig rig(pipe_node("'CacheEnabled':false"));
  rig.offer("n1 n2 n3");
  CHECK(rig.play() == "n1@0 n2@0 n3@0");
  CHECK(rig.scheduler.next_event() == 60s);
  for (const auto& [at, count] : {std::pair(60s, 3U), {1000s, 0U}}) {
    rig.clock.advance_to(at);
    rig.scheduler.advance();
    CHECK(rig.counters("nohit").pending == count);
  }
  CHECK(rig.scheduler.next_event() == 1020s);
}

TEST_CASE("random intervals are exponential, and start after one Heartbeat") {
  Rig rig(pipe_node("'CacheEnabled':false,'Throughput':-1,'Heartbeat':2"));
  rig.offer("n1");
  CHECK(rig.play() == "n1@2000");
  constexpr int kGaps = 10'000;
  int short_gaps = 0;
  for (int i = 0; i < kGaps; ++i) {
    const Nanos before = rig.clock.now();
    rig.offer("n");
    rig.play();
    short_gaps += rig.clock.now() - before < 2s ? 1 : 0;
  }
  CHECK((rig.clock.now() - 2s) / 1ms / kGaps == doctest::Approx(2000).epsilon(0.04));
  CHECK(short_gaps == doctest::Approx(0.632 * kGaps).epsilon(0.03));
}

TEST_CASE("original intervals follow the latest timestamp") {
  Rig rig(
      pipe_node("'CacheEnabled':false,'Throughput':-1,'Heartbeat':0,'KeyTemplate':'##body##',"
                "'KeySubstitution':'s/^t//','TimePattern':'mm:ss'"));
  rig.offer("t05:00 t05:03 t05:01 t05:04 what t01:00 t01:02");
  CHECK(rig.play() ==
        "t05:00@0 t05:03@3000 t05:01@3000 t05:04@4000 what@4000 t01:00@4000 t01:02@6000");
  REQUIRE(rig.warnings.size() == 1);
  CHECK(rig.warnings[0] == Containing{"the timestamp 'what' cannot be read"});
}

TEST_CASE("an update keeps messages and counters, or is refused whole") {
  const std::string only_b = "'Ruleset':[" + ruleset_named("b") + ",'Threshold':9}]";
  Rig rig(pipe_node(two_rulesets("'Threshold':1", "'Threshold':1")));
  rig.offer("a1 a2 b1 b2");
  CHECK(rig.take() == "a1 b1");
  CHECK_THROWS_WITH(rig.scheduler.update(pipe_node(only_b)),
                    "ruleset 'a' cannot be removed: it has 1 in flight and 1 waiting");
  CHECK_THROWS_WITH(rig.scheduler.update(pipe_node(only_b, 3)),
                    "OutLink cannot change without a restart");
  CHECK_THROWS_WITH(rig.scheduler.update(pipe_node("'Capacity':3")),
                    "Capacity cannot change without a restart");
  CHECK(rig.take().empty());

  rig.scheduler.update(pipe_node("'Ruleset':[" + ruleset_named("b") +
                                 "},{'Name':'a','Threshold':2,'JMSPropertyGroup':[{'R':'z'}]}]"));
  CHECK(rig.take() == "a2");
  CHECK(rig.scheduler.counters()[1].name == "b");
  rig.done("a1");
  rig.done("a2");

  std::string key;
  scheduling::Envelope* overtaken = rig.scheduler.make_envelope();
  overtaken->message = pipe_message("z1", "z");
  overtaken->address_to(rig.scheduler.classify(overtaken->message, key));
  rig.scheduler.update(pipe_node(only_b));
  rig.scheduler.admit(overtaken);
  CHECK(rig.take() == "z1 b2");
  CHECK(rig.counters("nohit").in_flight == 1);
}

TEST_CASE("a dispatch shows what its mask asks for") {
  const auto shown = [](int mask) {
    Rig rig(pipe_node("'StringProperty':{'K':'','gone':''},'Ruleset':[{'Name':'a','DisplayMask':" +
                      std::to_string(mask) + "}]"),
            1250);
    rig.scheduler.admit({1000, {{"K", "x"}, {"L", "y"}, {"JMSType", "t"}}, "two\nlines"});
    rig.take();
    return display_line("gate", *rig.flying[0], rig.clock);
  };
  const std::string start = "gate: a dispatched a message: ";
  CHECK(shown(1) == start + "body: two\\x0alines");
  CHECK(shown(65536) == start + "K: x");
  CHECK(shown(2 + 4 + 2048) == start + "JMSDate: 1970/01/01.00:00:01.000.UTC ~ size: 9 ~ K: x");
  CHECK(shown(16 + 64 + 2048 + 4096 + 32768) ==
        start + "JMSTimestamp: 1000 ~ JMSType: t ~ JMSAge: 250 ~ K: x ~ L: y");
}

TEST_CASE("the pending list, in each format") {
  Rig rig(pipe_node("'OutLink':[{'Name':'out','Partition':'4,2'}],'StringProperty':{'K':''},"
                    "'Ruleset':[{'Name':'a'}]"),
          5000);
  rig.offer("a< a\"");
  rig.take();
  const scheduling::PendingList list(rig.scheduler);
  CHECK(list.format(PendingFormat::kText) ==
        "ID CellID Status Rule OutLink Time Summary\n"
        "0 0 PROPAGATING a out:4 1970/01/01.00:00:05.000.UTC K: <\n"
        "1 1 PENDING a - 1970/01/01.00:00:00.000.UTC K: \"\n");
  CHECK(list.format(PendingFormat::kJson) ==
        Containing{R"(},{"ID":1,"CellID":1,"Status":"PENDING","Rule":"a","OutLink":"-",)"
                   R"("Time":"1970/01/01.00:00:00.000.UTC","Summary":"K: \""}])"});
  CHECK(list.format(PendingFormat::kXml) ==
        Containing{"<Summary>K: &lt;</Summary></Record><Record><ID>1<"});
}

}  // namespace
}  // namespace weir::test
