#include <map>
#include <random>

#include "operators/state/key_table.hpp"
#include "tests/operators/harness.hpp"
#include "weir/inspect.hpp"

namespace weir::test {
namespace {

TEST_CASE("keys are exact") {
  CHECK(values(keyed_sum(), "[0,1] [-0,1] [0.5,1]") == "[0,1] [-0,2] [0.5,1]");
  CHECK(values(keyed_sum(), "[seven_7,1] [seven_78,1] [seven_79,1] [seven_78,1] [seven_7,1]") ==
        "[seven_7,1] [seven_78,1] [seven_79,1] [seven_78,2] [seven_7,2]");

  Engine ids(Program::parse(keyed_sum()), {int64("id"), number("x")});
  constexpr std::int64_t kBig = (std::int64_t{1} << 53) + 1;
  ids.push(1, kBig - 1, 5.0);
  CHECK(format(ids.push(2, kBig, 1.0), ids.outputs()) == " 2:[9007199254740993,1]");

  Engine texts(Program::parse(keyed_sum()), {text("id"), number("x")});
  for (const std::string_view key :
       {std::string_view(), std::string_view("\0", 1), std::string_view("\0\0", 2)}) {
    CHECK(texts.push(1, key, 1.0)[0].number(1) == 1);
  }
}

TEST_CASE("a row is late against its key, unless state outside the key would see it") {
  CHECK(run(keyed_sum(), "5:[1,1] 2:[2,1] 4:[1,1] 5:[1,1] 9:[NA,1] 6:[1,NA] 5:[1,1]") ==
        "5:[1,1] 2:[2,1] (late) 5:[1,2] (keyless) (late)");
  CHECK(run(keyed_sum(), "5:[1,1] 4:[1,1]", {.order = Order::kArrival}) == "5:[1,1] 4:[1,2]");
  const std::string beside =
      "{'id':'op'," + per_key("'key_index':0", "'type':'CumulativeSum'") +
      "},{'id':'x','type':'VectorExtract','index':1},{'id':'n','type':'CountNumber'}";
  CHECK(run(graph(kVector, beside, "in>op in>x x>n", "op"), "5:[1,1] 2:[2,1]") == "5:[1,1] (late)");
}

TEST_CASE("the callback is told of each new key once, with RtBot's hash") {
  std::vector<double> hashes;
  const auto note = [&](const NewKey& key) {
    CHECK(key.operator_id == "op");
    CHECK(key.columns.size() == 2);
    hashes.push_back(key.hash);
  };
  run(keyed_sum("'keyColumnIndices':[0,1]"), "[1,0] [0,1000003] [1,0] [2,5]", {.on_new_key = note});
  CHECK(hashes == std::vector<double>{1000003, 1000003, 2000011});
}

TEST_CASE("a key expires by its own gap, or by the input's highest time") {
  const std::string program = keyed_sum("'key':'a','ttl':10");
  CHECK(values(program, "0:[x,1] 10:[x,1] 21:[x,1]") == "[x,1] [x,2] [x,1]");
  CHECK(values(program, "0:[x,1] 11:[y,1] 1:[x,1]") == "[x,1] [y,1] [x,1]");
  // Sorted by key: y's rows are far behind the highest time, which no longer moves.
  CHECK(values(program, "90:[x,1] 100:[x,1] 0:[y,1] 10:[y,1] 20:[y,1]") ==
        "[x,1] [x,2] [y,1] [y,2] [y,3]");
}

TEST_CASE("expired slots, text and windows are used again") {
  const std::string window =
      per_key("'key':'id','ttl':100", "'type':'MovingSum','window_size':1000");
  Engine engine(Program::parse(single(window, kVector)), {text("id"), number("x")});
  std::uint64_t early = 0;
  for (Time time = 0; time < 200'000; ++time) {
    engine.push(time, "a key too long for a cell " + std::to_string(time), 1.0);
    if (time == 20'000) early = engine.counters().state_bytes;
  }
  CHECK(engine.counters().keys < 300);
  CHECK(engine.counters().state_bytes < early + early / 4);
}

TEST_CASE("each trade is answered at once with its key's last quote") {
  const std::string inner = prototype("{'id':'a','type':'Latest'}", "", "a");
  const std::string op =
      "{'id':'op','type':'KeyedPipeline','inputs':[{'key':'a'},{'key':'b'}],'prototype':" + inner +
      "}";
  const std::string program = graph("vector_number vector_number", op, "in>op in.o2>op.i2", "op");
  CHECK(run(program,
            "1:[x,5] i2/2:[10,x] i2/2:[20,y] 3:[x,6] i2/4:[NA,x] 2:[y,7] 5:[x,8] i2/3:[30,x]") ==
        "1:[x,x,5,NA,NA] 3:[x,x,6,10,x] 2:[y,y,7,20,y] 5:[x,x,8,10,x] (late)");
}

TEST_CASE("the plan says what is sharded, and why the rest is not") {
  const auto keyed = [](const std::string& id, const std::string& key) {
    return "{'id':'" + id + "'," + per_key(key, "'type':'CumulativeSum'") + "}";
  };
  const std::string operators = keyed("one", "'key_index':0") + "," +
                                keyed("same", "'key_index':0") + "," + keyed("op", "'key_index':1");
  const Program program =
      Program::parse(graph(kVector, operators, "in>one one>same same>op", "op"));
  CHECK(describe_plan(program, narrowest_schema(program), Order::kPerKey) ==
        Mentions{{"one: 32 bytes a key; sharded", "same: 16 bytes a key; sharded",
                  "op: 16 bytes a key; not sharded: rows are sharded by the key of 'one'"}});
}

TEST_CASE("the key table agrees with a map while it grows and loses keys") {
  StoreBudget budget;
  Store store(budget);
  KeyTable table(store, 0);
  std::map<std::uint64_t, Slot> model;
  std::mt19937_64 random(5);
  for (std::uint64_t step = 1; step < 200'000; ++step) {
    const std::uint64_t word = random() % (step / 2 + 8);
    const KeyTable::View view = table.view();
    Slot found = view.find(word, view.home(word), [](Slot) { return true; });
    REQUIRE(found == (model.contains(word) ? model[word] : nullptr));
    if (found == nullptr) {
      table.insert({word, model[word] = reinterpret_cast<Slot>(step)});
    } else if (step % 3 == 0) {
      table.erase({word, found});
      model.erase(word);
    }
  }
  CHECK(table.size() == model.size());
}

}  // namespace
}  // namespace weir::test
