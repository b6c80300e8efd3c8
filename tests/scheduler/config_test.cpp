#include <doctest/doctest.h>

#include <string>
#include <tuple>

#include "tests/scheduler/rig.hpp"
#include "tests/scratch.hpp"
#include "weir/error.hpp"

namespace weir::test {
namespace {

using scheduling::Pattern;

std::string config_error(const std::string& members) {
  try {
    static_cast<void>(pipe_node(members));
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string key_of(const std::string& key_template, const std::string& substitution,
                   const std::string& value) {
  const PipeMessage message{
      .time = 1'700'000'000'000, .properties = {{"V", value}}, .body = "text"};
  const VirtualClock clock(1'700'000'000'250);
  scheduling::Subject subject(message, clock);
  const scheduling::KeyRule rule(
      key_template, substitution.empty() ? nullptr : scheduling::parse_substitution(substitution));
  std::string scratch;
  const std::string* key = rule.make(subject, scratch);
  return key != nullptr ? *key : "(none)";
}

std::int64_t instant(const std::string& utc) { return scheduling::parse_instant(utc + " UTC"); }

TEST_CASE("a configuration's error names the member and the cause") {
  const std::pair<std::string, std::string> in_ruleset[] = {
      {"'Threshold':'many'", R"(ruleset 'a': Threshold: "many" is not a 64-bit integer)"},
      {"'Priority':1.5", "Priority: 1.5 is not a 64-bit integer"},
      {"'JMSPropertyGroup':[{'V':'(a'}]",
       R"(JMSPropertyGroup[0].V: "(a" is not a valid pattern: missing)"},
      {"'JMSPropertyGroup':{'V':'a'}", "must be a list"},
      {"'XJMSPropertyGroup':[{'V':['[1,2]','[5,1]']}]",
       R"(V[1]: "[5,1]" has its lower bound above)"},
      {"'JMSPropertyGroup':[{'V':['1-5']}]", "is not a range"},
      {"'JMSPropertyGroup':[{'V':['']}]", "is not a range"},
      {"'PatternGroup':[{'Pattern':['[a']}]", "PatternGroup[0].Pattern[0]: "},
      {"'KeyTemplate':'x','KeySubstitution':'s/a/b'", "is not of the form s/regex/"},
      {"'KeyTemplate':'x','KeySubstitution':'s//:=sqrt/e'", "':=sqrt', which is not supported"},
      {"'KeyTemplate':'x','KeySubstitution':'s//+=x/e'", "needs a number after +="},
      {"'ActiveTime':[{'TimeWindow':[{'Threshold':1}]}]",
       "ActiveTime[0].TimeWindow[0].Interval is missing"},
      {"'ActiveTime':[{'TimeWindow':[{'Interval':'1:0:0-25:0:0'}]}]", "later than 24:00:00"},
      {"'ActiveTime':[{'TimeWindow':[{'Interval':'noon'}]}]", "is not an interval"},
      {"'ActiveTime':[{'StartTime':'2023/02/29 00:00:00 UTC'}]", "StartTime: "},
      {"'ActiveTime':[{'Blackout':['13/01']}]", "Blackout[0]: "},
      {"'ActiveTime':[{'Blackout':['1 22:00:00-02:00:00']}]", "wraps midnight"},
      {"'Rate':'0'", "Rate: \"0\" must be a number of messages a second"},
      {"'Rate':1,'Burst':0", "Burst: 0 must be at least 1"},
      {"'Timeout':'-1'", "is not a duration"},
      {"'Duplicates':'merge'", "must be hold or drop"},
  };
  for (const auto& [members, cause] : in_ruleset) {
    CHECK(config_error("'Ruleset':[{'Name':'a'," + members + "}]") == Containing{cause});
  }
  const std::pair<std::string, std::string> in_node[] = {
      {"'Ruleset':[{}]", "Ruleset[0].Name is missing"},
      {"'Ruleset':['video']", R"(Ruleset[0]: "video" names no member)"},
      {"'MaxNumberRule':2,'Ruleset':[{'Name':'a'},{'Name':'b'}]", "than MaxNumberRule (2)"},
      {"'OutLink':[]", "OutLink: [] must name a link"},
      {"'OutLink':[{'Name':'o','Capacity':4,'Partition':'2,3'}]",
       "does not fit the link's 4 slots"},
      {"'Capacity':'9999999999'", "is above the limit"},
      {"'WaitTime':'soon'", "WaitTime: "},
      {"'TimePattern':'yyyy ww'", "has the letter 'w'"},
      {"'Name':null", "Name is missing"},
      {"'Name'", "the configuration is not valid JSON"},
  };
  for (const auto& [members, cause] : in_node) CHECK(config_error(members) == Containing{cause});
}

TEST_CASE("a configuration's warnings") {
  const PipeConfig config = pipe_node(
      "'Comment':'fine','Throughput':5,'Heartbeet':1,"
      "'Ruleset':[{'Name':'a','Treshold':3},{'Name':'a'},{'Name':'b','Threshold':100}]");
  const auto warnings = config.warnings();
  REQUIRE(warnings.size() == 5);
  CHECK(warnings[0] == "ruleset 'a': Treshold is ignored (did you mean 'Threshold'?)");
  CHECK(warnings[1] == "Ruleset[1] is skipped: the name 'a' is taken");
  CHECK(warnings[2] == Containing{"Throughput has no effect"});
  CHECK(warnings[3] == "Heartbeet is ignored (did you mean 'Heartbeat'?)");
  CHECK(warnings[4] == Containing{"Capacity is 100, too small for thresholds that add up to 101"});
  CHECK(pipe_node("'Ruleset':[{'Name':'a','Threshold':100}]").warnings().empty());
}

TEST_CASE("patterns are early Perl's") {
  const std::tuple<const char*, const char*, bool> cases[] = {{"^abc(?i)", "ABC", true},
                                                              {"a(?s).b|(?i)x", "A\nB", true},
                                                              {"[(?i)]x", "iX", false},
                                                              {R"(^[\w-.]+$)", "a-b.c", true},
                                                              {R"(^[.-\d]$)", "/", false},
                                                              {R"(^\w$)", "é", true},
                                                              {"^.$", "é", true},
                                                              {"b",
                                                               "\xFF"
                                                               "b",
                                                               true},
                                                              {R"(\y)", "y", true},
                                                              {"(?x) a # note", "a", true},
                                                              {"^[]a]$", "]", true},
                                                              {"a$", "a\r\n", false}};
  for (const auto& [source, text, hits] : cases) {
    CAPTURE(source);
    CHECK(Pattern(source).search(text) ==
          (hits ? Pattern::Outcome::kHit : Pattern::Outcome::kMiss));
  }
}

TEST_CASE("a long search is finished, and an endless one is cut off") {
  const std::string long_text = "--\xFF-" + std::string(300'000, 'a') + "c";
  const Pattern pattern("(a|b)+c");
  REQUIRE(pattern.search(long_text) == Pattern::Outcome::kHit);
  CHECK(pattern.group(long_text, 0).size() == 300'001);
  CHECK(Pattern("^(a|b)*$").search(std::string(300'000, 'a') + "c") == Pattern::Outcome::kMiss);

  const Pattern endless("(a+)+$");
  CHECK(endless.search(std::string(60, 'a') + "!") == Pattern::Outcome::kCutOff);
  // No one starting place takes long, but together they do.
  std::string many_places;
  for (int i = 0; i < 10'000; ++i) many_places += "aaaaaaaaaaaaaaaa!";
  CHECK(endless.search(many_places) == Pattern::Outcome::kCutOff);
}

TEST_CASE("bytes that a repeat passes count towards a search's limit") {
  const std::string text(50'000, 'a');
  // Each takes a few steps at each place, and one of those passes the rest of the text.
  for (const char* source : {R"((a)\1*+[bc])", R"((a++)\1[bc]|x)", "(?:(?=a*+)a)*[bc]"}) {
    CAPTURE(source);
    CHECK(Pattern(source).search(text) == Pattern::Outcome::kCutOff);
  }
  CHECK(Pattern(R"(\w+@\w+)").search(text + " a@b") == Pattern::Outcome::kHit);

  // The searches of one substitution share the limit.
  const Pattern each("a(?=a*+)");
  std::size_t from = 0;
  while (each.search(text, from) == Pattern::Outcome::kHit) ++from;
  CHECK(from > 0);
  CHECK(from < text.size() / 10);
  CHECK(each.search(text) == Pattern::Outcome::kHit);
}

TEST_CASE("a pattern means the same in a long text") {
  std::string many = "x";
  for (int i = 0; i < 3000; ++i) many += "|k" + std::to_string(i) + 'z';
  const std::string text = std::string(5000, '-') + "a|*aab k2999z";
  const std::pair<std::string, const char*> cases[] = {
      {R"(\Qa|*\E+)", "a|*"},       {R"(a+\Q|\E)", "a|"},
      {R"((a)\1+?b)", "aab"},       {"(?x) a + # b*\n b", "aab"},
      {R"([*+]\x{61}{2})", "*aa"},  {"(?<=a)(a|b)+", "ab"},
      {"(a)?(?(1)(?1)|z)b", "aab"}, {many, "k2999z"}};
  for (const auto& [source, match] : cases) {
    CAPTURE(match);
    const Pattern pattern(source);
    REQUIRE(pattern.search(text) == Pattern::Outcome::kHit);
    CHECK(pattern.group(text, 0) == match);
  }
}

TEST_CASE("keys") {
  CHECK(key_of("###V###body##V##", "", "##V##") == "###V###body##V##");
  CHECK(key_of("##body##/##W##/####", "", "") == "text//####");
  CHECK(key_of("##JMSDate## ##JMSAge## ##JMSFamily##", "", "") ==
        "2023/11/14.22:13:20.000.UTC 250 jms_text");
  const char* const cases[][3] = {
      {R"(s/(\w+) (\w+)/\u$1 \U$2\E!\1$3$/)", "émile zola", "Émile ZOLA!1$"},
      {R"(s/\w+/\u\L$0/g)", "ONE tWO", "One Two"},
      {"s/x*/-/g", "aé", "-a-é-"},
      {"s/^/>/m", "a\nb", ">a\n>b"},
      {"s/a/b/i", "A", "A"},
      {R"(s/,/\x09/)", "a,b", "a\tb"},
      {"s//*=1.5/e", "2", "3.0"},
      {"s//*=1.5/e", "1e10", "1.5E10"},
      {"s//+=1/e", "9223372036854775807", "-9223372036854775808"},
      {"s///=-1/e", "-9223372036854775808", "-9223372036854775808"},
      {"s//%=0/e", "1", "(none)"},
      {"s//+=1/e", "1.5", "(none)"},
  };
  for (const auto& [substitution, value, key] : cases)
    CHECK(key_of("##V##", substitution, value) == key);
}

TEST_CASE("dates are read by their pattern") {
  const scheduling::TimeZone paris("europe/paris");
  const auto read = [&](const char* pattern, const char* text) {
    return scheduling::DatePattern(pattern).read(text, paris).value_or(-1);
  };
  const std::int64_t expected = 1'700'000'000'000;
  CHECK(read("yyyyMMddHHmmss", "20231114231320") == expected);
  CHECK(read("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2023-11-14T17:13:20.007-05:00") == expected + 7);
  CHECK(read("EEE, d MMM yy h:mm:ss a z", "Tue, 14 Nov 23 5:13:20 PM EST") == expected);
  CHECK(read("yyyy-MM-dd", "2023-13-01") == -1);
  CHECK_THROWS_AS(scheduling::TimeZone("Mars/Olympus"), Error);
}

/// Each change of threshold from `from` on, as "HH:MM=threshold" in UTC, found by following the
/// allowances. Every minute on the way must agree with them.
std::string changes_in_new_york(const std::string& entry, const std::string& from, int hours) {
  const PipeConfig config = pipe_node("'Ruleset':[{'Name':'a','ActiveTime':[" + entry + "]}]");
  const scheduling::RulesetConfig& rule = node_of(config)->rulesets[1];
  const scheduling::TimeZone zone("America/New_York");
  const std::int64_t start = instant(from);
  std::string changes;
  scheduling::Allowance allowance = rule.allowance(zone, start);
  for (std::int64_t ms = start; ms < start + hours * 3'600'000L; ms += 60'000) {
    const scheduling::Allowance fresh = rule.allowance(zone, ms);
    if (fresh.threshold != allowance.threshold) {
      CHECK(allowance.until_ms == ms);
      changes +=
          scheduling::format_date(ms).substr(11, 5) + '=' + std::to_string(fresh.threshold) + ' ';
    }
    if (ms >= allowance.until_ms) allowance = fresh;
  }
  return changes;
}

TEST_CASE("windows follow the wall clock across both daylight-saving changes") {
  const auto window = [](const std::string& interval, const std::string& more = "") {
    return "{'TimeWindow':[{'Interval':'" + interval + "','Threshold':9}]" + more + "}";
  };
  const std::string spring = "2024/03/10 00:00:00";  // At 07:00 UTC, 02:00 becomes 03:00.
  const std::string autumn = "2024/11/03 00:00:00";  // At 06:00 UTC, 02:00 becomes 01:00.
  CHECK(changes_in_new_york(window("01:30:00-02:30:00"), spring, 12) == "06:30=9 07:00=1 ");
  CHECK(changes_in_new_york(window("02:10:00-02:50:00"), spring, 12).empty());
  CHECK(changes_in_new_york(window("02:30:00-04:00:00"), spring, 12) == "07:00=9 08:00=1 ");
  CHECK(changes_in_new_york(window("01:30:00-02:30:00"), autumn, 12) ==
        "05:30=9 06:00=1 06:30=9 07:30=1 ");
  const std::string saturday_night = window("22:00:00-06:00:00", ",'WeekDay':[6]");
  CHECK(changes_in_new_york(saturday_night, spring, 48) == "03:00=9 10:00=1 ");
  CHECK(changes_in_new_york(saturday_night, autumn, 48) == "02:00=9 11:00=1 ");
  CHECK(changes_in_new_york(saturday_night, "2050/03/13 00:00:00", 48) == "03:00=9 10:00=1 ");
  const std::string but_spring = window("0-24:00:00", ",'Blackout':['timechange0']");
  const std::string but_autumn = window("0-24:00:00", ",'Blackout':['timechange1']");
  CHECK(changes_in_new_york(but_spring, spring, 12) == "07:00=1 08:00=9 ");
  CHECK(changes_in_new_york(but_spring, autumn, 12).empty());
  CHECK(changes_in_new_york(but_autumn, autumn, 12) == "06:00=1 07:00=9 ");
}

}  // namespace
}  // namespace weir::test
