// Several KeyedPipelines in one program, and several outputs of one.

#include <filesystem>
#include <random>

#include "tests/operators/harness.hpp"
#include "tests/scratch.hpp"
#include "weir/inspect.hpp"

namespace weir::test {
namespace {

constexpr const char* kPipelinesFixture = WEIR_SOURCE_DIR "/tests/fixtures/pipelines";
constexpr const char* kTotal = "'type':'CumulativeSum'";
constexpr const char* kRecent = "'type':'TimeWindow','aggregate':'sum','duration':5";
constexpr const char* kTenBars = "'type':'Bars','interval':10";

std::string stage(const std::string& id, const std::string& key, const std::string& fields) {
  return "{'id':'" + id + "'," + per_key(key, fields) + "}";
}

PlanSummary summary_of(const std::string& program, Order order = Order::kPerKey) {
  Schema schema{number("a"), number("b"), number("c")};
  schema.tick = std::chrono::seconds(1);
  return summarize(Program::parse(program), schema, order);
}

using Places = std::vector<std::vector<std::size_t>>;

TEST_CASE("a program that keeps no state has no late rows, unless the order is strict") {
  for (const std::string& program :
       {single("'type':'VectorProject','indices':[0,1]", kVector),
        single(per_key("'key':'a'", "'type':'Identity'"), kVector),
        single(per_key("'key':'a','ttl':9", "'type':'Identity'"), kVector)}) {
    CHECK(!summary_of(program).keeps_state);
    CHECK(run(program, "5:[7,1] 3:[7,2] | 1:[7,3]") == "5:[7,1] 3:[7,2] 1:[7,3]");
    CHECK(run(program, "5:[7,1] 3:[7,2]", {.order = Order::kStrict}) == "5:[7,1] (late)");
  }
  CHECK(summary_of(keyed_sum()).keeps_state);
  const std::string join =
      graph("number number", "{'id':'op','type':'Addition'}", "in>op in.o2>op.i2", "op");
  CHECK(run(join, "5:1 3:1") == "(late)");
}

TEST_CASE("the summary names the columns within which order matters, and the shortest ttl") {
  const auto after_total = [](const std::string& next) {
    return summary_of(graph(kVector,
                            stage("one", "'key':['c','a'],'ttl':'1m'", kTotal) + "," + next,
                            "in>one one>op", "op"));
  };
  const PlanSummary same = after_total(stage("op", "'key':['a','c'],'ttl':7", kRecent));
  CHECK(same.key_columns == Places{{2, 0}});
  CHECK(same.shortest_ttl == 7);
  CHECK(same.rank == std::vector<std::size_t>{0});
  CHECK(same.uses_durations);
  CHECK(!summary_of(keyed_sum()).uses_durations);
  CHECK(!summary_of(keyed_sum()).shortest_ttl);

  // A total over several keys depends on their order, though no row is late for it.
  for (const std::string& mixing :
       {stage("op", "'key':'a'", kTotal),
        std::string("{'id':'op','type':'Expression','select':'sum(b)'}")}) {
    CHECK(after_total(mixing).key_columns == Places{{}});
    CHECK(after_total(mixing).ordered_per_key[0]);
  }
}

TEST_CASE("order is checked per key in pipelines on one key, and otherwise per port") {
  const std::string rows = "9:[1,1] 4:[2,2] 8:[1,3]";
  const auto two = [&](const std::string& key, const std::string& links) {
    return run(
        graph(kVector, stage("one", "'key_index':0", kTotal) + "," + stage("op", key, kRecent),
              links, "op"),
        rows);
  };
  CHECK(two("'key':'a'", "in>one in>op") == "9:[1,1] 4:[2,2] (late)");
  CHECK(two("'key':'a'", "in>one one>op") == "9:[1,1] 4:[2,2] (late)");
  CHECK(two("'key_index':1", "in>one in>op") == "9:[1,1] (late) (late)");
  CHECK(two("'key_index':1", "in>one one>op") == "9:[1,1] (late) (late)");
}

TEST_CASE("a row that is late for one pipeline changes no other") {
  const std::string operators =
      "{'id':'small','type':'Expression','select':['a','b'],'where':'b < 5'},"
      "{'id':'large','type':'Expression','select':['a','b'],'where':'b > 1'}," +
      stage("op", "'key':'a'", kTotal) + "," + stage("other", "'key':'a'", kTotal);
  CHECK(run(graph(kVector, operators, "in>small in>large small>op large>other", "op"),
            "9:[x,7] | 8:[x,2] 3:[y,1] 9:[x,3]") == "(late) 3:[y,1] 9:[x,3]");
}

TEST_CASE("a key's last time lasts as long as any pipeline keeps the key") {
  const std::string operators =
      stage("one", "'key':'a','ttl':2", kTotal) + "," + stage("op", "'key':'a'", kRecent);
  CHECK(run(graph(kVector, operators, "in>one one>op", "op"),
            "9:[x,1] 20:[y,1] 21:[y,1] 8:[x,1]") == "9:[x,1] 20:[y,1] 21:[y,3] (late)");
}

TEST_CASE("a prototype's outputs are the ports of its KeyedPipeline, or of its instance") {
  const std::string both =
      "'prototypes':{'both':{'operators':[{'id':'a','type':'VectorExtract','index':1},"
      "{'id':'sum','type':'CumulativeSum'},{'id':'bars','type':'Bars','interval':10}],"
      "'connections':[{'from':'a','to':'sum'},{'from':'a','to':'bars'}],'entry':{'operator':'a'},"
      "'output':[{'operator':'sum'},{'operator':'bars','port':'o1'}]}}";
  const auto port = [&](const std::string& user, const std::string& from) {
    return graph(kVector,
                 "{'id':'op','prototype':'both'" + user +
                     "},{'id':'out','type':'Output','portTypes':['vector_number']}",
                 "in>op op." + from + ">out", "out", both);
  };
  const std::string keyed = ",'type':'KeyedPipeline','key':'a'";
  const std::string rows = "9:[x,1] 4:[y,2] | 12:[x,3] $";
  CHECK(run(port(keyed, "o1"), rows) == "9:[x,1] 4:[y,2] 12:[x,4]");
  CHECK(run(port(keyed, "o2"), rows) ==
        "12:[x,0,1,1,1,1,1,1] 20:[y,0,2,2,2,2,2,1] 20:[x,10,3,3,3,3,3,1]");
  CHECK(run(port("", "o2"), "1:[x,1] 4:[y,2] $") == "10:[0,1,2,1,2,3,2]");
  CHECK(load_error(port(keyed, "o3")) == Mentions{{"'op'", "no port o3"}});
  CHECK(load_error(port("", "o3")) == Mentions{{"'op'", "no port o3"}});

  ProgramBuilder inner;
  inner.add("x", "VectorExtract", {{"index", 1}}).then("sum", "CumulativeSum");
  inner.output("sum").output("x");
  ProgramBuilder outer;
  outer.prototype("both", inner).add("op", "KeyedPipeline", {{"key", "a"}, {"prototype", "both"}});
  CHECK(run(outer.output("op", "o1").output("op", "o2").json(), "[x,1] [x,2]") ==
        "1:[x,1] 1:[x,1] 2:[x,3] 2:[x,2]");
}

TEST_CASE("a key may be given by its place in one pipeline, and by name in the next") {
  const std::string operators =
      stage("one", "'key_index':0", kTenBars) + "," + stage("op", "'key':'id'", kTotal);
  const Schema schema =
      narrowest_schema(Program::parse(graph(kVector, operators, "in>one one>op", "op")));
  CHECK(schema.ports[0].front().name == "id");
}

struct Trade {
  Time time;
  std::string id;  ///< Empty for an advance.
  double price;
};

Schema trade_schema() {
  Schema schema{text("id"), number("price")};
  schema.tick = std::chrono::seconds(1);
  return schema;
}

Program several_pipelines() { return Program::load(kPipelinesFixture + std::string(".json")); }

std::string run_trades(std::span<const Trade> trades, RuntimeOptions options, std::size_t batch) {
  std::string seen;
  std::span<const Output> outputs;
  Runtime runtime(several_pipelines(), trade_schema(), std::move(options),
                  [&](const Results& results) { seen += format(results, outputs); });
  outputs = runtime.outputs();
  Inlet inlet = runtime.inlet();
  while (!trades.empty()) {
    std::vector<Time> times;
    std::vector<std::string_view> ids;
    std::vector<double> prices;
    for (; times.size() < batch && !trades.empty() && !trades[0].id.empty();
         trades = trades.subspan(1)) {
      times.push_back(trades[0].time);
      ids.emplace_back(trades[0].id);
      prices.push_back(trades[0].price);
    }
    if (times.empty()) {
      inlet.advance(trades[0].time);
      trades = trades.subspan(1);
    } else {
      inlet.push(Batch(times, std::vector<ColumnView>{ids, prices}));
    }
  }
  inlet.finish();
  runtime.stop();
  return seen;
}

TEST_CASE("pipelines on one key are sharded together, with the same results on any workers") {
  const std::string plan = describe_plan(several_pipelines(), trade_schema(), Order::kPerKey);
  CHECK(plan == Mentions{{"order is checked per key"}});
  CHECK(plan.find("not sharded") == std::string::npos);
  CHECK(plan.find("After the merge") == std::string::npos);

  // Each key has a delay of its own, so the port's times go back all the while.
  std::mt19937_64 random(7);
  std::vector<Trade> trades;
  for (Time step = 0; step < 3000; ++step) {
    const auto key = static_cast<Time>(random() % 300);
    trades.push_back({step / 20 + key % 9, "a long key " + std::to_string(key),
                      static_cast<double>(random() % 100) / 7});
    if (step % 500 == 499) trades.push_back({step / 20, "", 0});
  }
  const std::string expected = run_trades(trades, {.workers = 0}, 1);
  CHECK(std::ranges::count(expected, '[') > 2 * 3000);
  CHECK(expected.find("(late)") == std::string::npos);
  for (const auto& [workers, batch] : {std::pair{0U, 1000U}, {1U, 7U}, {3U, 1000U}, {4U, 50U}}) {
    CAPTURE(workers);
    CHECK((run_trades(trades, {.workers = workers}, batch) == expected));
  }
}

// That release checked this program's order per port, and ran all but `signals` after the merge.
TEST_CASE("the state that the first release stored for several pipelines goes on whole") {
  constexpr std::size_t kStored = 45;
  std::vector<Trade> trades;
  trades.reserve(90);
  for (Time t = 0; t < 90; ++t)
    trades.push_back({t, "k" + std::to_string(t * 3 % 7), static_cast<double>(t % 11) + 0.5});
  Engine whole(several_pipelines(), trade_schema());
  std::string expected = " (late)";
  for (const Trade& trade : trades) {
    const Results& results = whole.push(trade.time, trade.id, trade.price);
    if (std::cmp_greater_equal(trade.time, kStored)) expected += format(results, whole.outputs());
  }
  expected += format(whole.finish(), whole.outputs());

  trades[kStored - 1] = trades[20];
  for (const std::size_t workers : {0, 3}) {
    const Scratch scratch;
    const std::string catalog = scratch.path("state.weir");
    std::filesystem::copy_file(kPipelinesFixture + std::string("-1.weir"), catalog);
    CHECK(run_trades(std::span(trades).subspan(kStored - 1),
                     {.workers = workers, .state = StateOptions{catalog}}, 1) == expected);
  }
}

}  // namespace
}  // namespace weir::test
