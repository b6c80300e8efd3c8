#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

std::string keyed_bars(const std::string& key = "'key_index':0") {
  return single(per_key(key, "'type':'Bars','interval':10"), "vector_number");
}

TEST_CASE("a bar closes on its key's first row past the end") {
  CHECK(run(keyed_bars(), "-1:[a,9] 0:[a,2] 3:[a,5] 4:[b,7] 9:[a,1] 9:[a,3] 25:[a,4]") ==
        "0:[a,-10,9,9,9,9,9,1] 25:[a,0,2,5,1,3,11,4]");
}

TEST_CASE("an advance emits the due bars by start and then key, and makes earlier rows late") {
  CHECK(run(keyed_bars(), "1:[z,1] 12:[b,2] 13:[a_long_key,3] 21:[c,4] @19 @20 19:[d,5] @5 $") ==
        "19:[z,0,1,1,1,1,1,1] 20:[a_long_key,10,3,3,3,3,3,1] 20:[b,10,2,2,2,2,2,1] (late) "
        "30:[c,20,4,4,4,4,4,1]");
}

TEST_CASE("a lateness advances as rows come") {
  CHECK(run(keyed_bars(), "1:[a,1] 12:[b,1] 9:[a,2] 13:[b,1] 9:[a,4]", {.lateness = 3}) ==
        "10:[a,0,1,2,1,2,3,2] (late)");
}

TEST_CASE("the end of input closes bars of bars") {
  const std::string operators =
      "{'id':'a','type':'Bars','interval':10},{'id':'n','type':'VectorExtract','index':6},{'id':'b'"
      ",'type':'Bars','interval':100}";
  CHECK(run(graph("number", operators, "in>a a>n n>b", "b"), "1:1 2:1 11:1 $") ==
        "100:[0,2,2,2,2,2,1] 100:[100,1,1,1,1,1,1]");
}

TEST_CASE("bars that bars feed emit each interval once, however long the chain") {
  const auto bars = [](const std::string& id, int interval) {
    return "{'id':'" + id + "','type':'Bars','interval':" + std::to_string(interval) + "}";
  };
  const auto sum = [](const std::string& id) {
    return ",{'id':'" + id + "','type':'VectorExtract','index':5},";
  };
  const std::string chain = bars("p", 10) + sum("x") + bars("q", 20) + sum("y") + bars("r", 100);
  CHECK(run(graph("number", chain, "in>p p>x x>q q>y y>r", "r"), "1:1 11:2 21:4 31:8 $") ==
        "100:[0,1,1,1,1,1,1] 100:[100,6,8,6,8,14,2]");

  const std::string inner =
      prototype("{'id':'a','type':'VectorExtract','index':1}," + chain, "a>p p>x x>q q>y y>r", "r");
  CHECK(run(single("'type':'KeyedPipeline','key':'a','prototype':" + inner, kVector),
            "1:[k,1] 11:[k,2] 21:[k,4] 31:[k,8] $") ==
        "100:[k,0,1,1,1,1,1,1] 100:[k,100,6,8,6,8,14,2]");
}

TEST_CASE("a value that comes after its interval was emitted counts in the next") {
  const std::string operators =
      "{'id':'t','type':'TimeShift','shift':-5},{'id':'b','type':'Bars','interval':10}";
  CHECK(run(graph("number", operators, "in>t t>b", "b"), "9:1 @10 | 11:2 16:4 $") ==
        "10:[0,1,1,1,1,1,1] 20:[10,2,4,2,4,6,2]");
}

TEST_CASE("an advance that closes a bar into a key also closes the keys' bars") {
  const std::string inner = prototype(
      "{'id':'a','type':'VectorExtract','index':6},{'id':'b','type':'Bars','interval':100}", "a>b",
      "b");
  const std::string operators =
      "{'id':'a','type':'Bars','interval':10},{'id':'k','type':'KeyedPipeline','key_index':1,"
      "'prototype':" +
      inner + "}";
  CHECK(run(graph("number", operators, "in>a a>k", "k"), "1:1 2:1 11:2 21:1 $") ==
        "100:[1,0,2,2,2,2,2,1] 100:[2,0,1,1,1,1,1,1] 100:[1,100,1,1,1,1,1,1]");
}

TEST_CASE("bars follow a time zone's midnights across both changes of the clocks") {
  const auto start = [](const std::string& interval, const std::string& time) {
    const std::string bar =
        run(single("'type':'Bars','timezone':'America/New_York','interval':'" + interval + "'"),
            time + ":1 $");
    return bar.substr(0, bar.find(','));  // "end:[start"
  };
  CHECK(start("1d", "1710100000") == "1710129600:[1710046800");  // 10 March 2024: 23 hours.
  CHECK(start("1d", "1730650000") == "1730696400:[1730606400");  // 3 November: 25.
  CHECK(start("6h", "1710129599") == "1710129600:[1710111600");  // The last bar is an hour short.
  CHECK(error_of(ErrorCode::kSchema, [] {
          run(single("'type':'Bars','interval':1,'timezone':'Mars/Base'"), "1");
        }) == Mentions{{"'op'", "timezone", "Mars/Base"}});
}

TEST_CASE("a key with an open bar does not expire") {
  CHECK(run(keyed_bars("'key_index':0,'ttl':2"), "1:[a,1] 8:[a,2] 50:[a,3]") ==
        "50:[a,0,1,2,1,2,3,2]");
}

TEST_CASE("a bar inside a TriggerSet does not keep its key") {
  const std::string inner = prototype(
      "{'id':'a','type':'VectorExtract','index':1},{'id':'b','type':'Bars','interval':1},"
      "{'id':'x','type':'VectorExtract','index':5},{'id':'t','type':'TriggerSet',"
      "'input_port_type':'number','output_port_type':'vector_number','entryOperator':'c',"
      "'outputOperator':'c','operators':[{'id':'c','type':'Bars','interval':5}]}",
      "a>b b>x x>t", "t");
  const auto with_ttl = [&](const std::string& ttl) {
    return run(
        single("'type':'KeyedPipeline','key':'a','ttl':" + ttl + ",'prototype':" + inner, kVector),
        "1:[k,1] @2 30:[k,2] @31");
  };
  CHECK(with_ttl("99") == "31:[k,0,1,1,1,1,1,1]");
  CHECK(with_ttl("8").empty());
}

TEST_CASE("a duration in units needs a tick that divides it") {
  const Program program = Program::parse(single("'type':'Bars','interval':'1500ms'"));
  CHECK(error_of(ErrorCode::kSchema, [&] { Engine(program, {}); }) ==
        Mentions{{"interval", "no unit"}});
  CHECK(error_of(ErrorCode::kSchema, [] {
          run(single("'type':'Bars','interval':'1500ms'"), "1");
        }) == Mentions{{"1500ms", "whole number"}});
  CHECK(load_error(single("'type':'Bars','interval':'5 minutes'")) ==
        Mentions{{"interval", "5 minutes"}});
}

}  // namespace
}  // namespace weir::test
