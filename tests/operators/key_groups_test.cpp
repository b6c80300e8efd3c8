// State that moves between Engines by groups of keys.

#include "tests/operators/harness.hpp"
#include "weir/formulas.hpp"

namespace weir::test {
namespace {

const Schema kSales{number("price"), text("shop"), int64("till")};

Engine engine_of(const Formulas& formulas, const EngineOptions& options = {}) {
  return {Program::parse(formulas.json()), kSales, options};
}

std::string obstacle(const std::string& program, const EngineOptions& options = {}) {
  const Engine engine(Program::parse(program), {number("a"), number("b")}, options);
  return error_of(ErrorCode::kSchema, [&] { std::ignore = engine.key_columns(); });
}

TEST_CASE("keys that move from two Engines to three go on as they would in one") {
  constexpr std::size_t kGroups = 7;
  const Formulas formulas{{"till", "shop"}, {"sum(price)", "std(price, 3)"}};
  const auto group_of = [](std::span<const Value> key) {
    return (static_cast<std::size_t>(key[0].int64()) + key[1].text().size()) % kGroups;
  };
  Engine whole = engine_of(formulas);
  CHECK(std::ranges::equal(whole.key_columns(), std::array{2, 1}));

  std::vector<std::string> groups;
  Time time = 0;
  for (const std::size_t count : {2, 3, 1}) {
    std::vector<Engine> engines;
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<std::string_view> own;
      for (std::size_t g = i; g < groups.size(); g += count) own.emplace_back(groups[g]);
      engines.emplace_back(engine_of(formulas)).restore(own);
    }
    for (const Time end = time + 200; time < end; ++time) {
      const std::string shop(time % 11, 's');
      const std::array<Value, 2> key{time % 3, shop};
      Engine& engine = engines[group_of(key) % count];
      const double price = 0.1 * static_cast<double>(time);
      REQUIRE(format(engine.push(time, price, shop, time % 3), engine.outputs()) ==
              format(whole.push(time, price, shop, time % 3), whole.outputs()));
    }
    groups.resize(kGroups);
    std::uint64_t keys = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::vector<std::string> all = engines[i].collect(kGroups, group_of);
      for (std::size_t g = i; g < kGroups; g += count) groups[g] = all[g];
      keys += engines[i].counters().keys;
    }
    CHECK(keys == whole.counters().keys);
  }
}

TEST_CASE("of groups that had advanced to different times, the earliest holds") {
  const Formulas formulas{{"shop"}, {"sum(price)"}};
  std::vector<std::string> groups;
  for (const Time time : {20, 10}) {
    Engine engine = engine_of(formulas);
    engine.advance(time);
    groups.push_back(engine.collect(1, [](auto) { return 0; }).front());
  }
  Engine engine = engine_of(formulas);
  engine.restore(std::vector<std::string_view>(groups.begin(), groups.end()));
  CHECK(engine.push(9, 1.0, "a", 1).skipped().size() == 1);
  CHECK(engine.push(10, 1.0, "a", 1).size() == 1);
}

TEST_CASE("groups that do not belong together, or do not exist, are refused") {
  Engine engine = engine_of({{"shop"}, {"sum(price)"}});
  engine.push(1, 1.0, "a", 1);
  const std::string before = engine.collect();
  const std::string other = engine_of({{"shop"}, {"max(price)"}}).collect();
  CHECK(error_of(ErrorCode::kChanged, [&] {
          engine.restore(std::vector<std::string_view>{before, other});
        }) == Mentions{{"one program"}});
  CHECK(engine.collect() == before);
  CHECK(error_of(ErrorCode::kUsage, [&] {
          std::ignore = engine.collect(2, [](auto) { return 2; });
        }) == Mentions{{"group 2"}});
}

TEST_CASE("a program that cannot be split by key says why") {
  CHECK(obstacle(Formulas{{}, {"sum(b)"}}.json()) == Mentions{{"'formulas'", "spans all keys"}});
  CHECK(obstacle(Formulas{{}, {"a + b"}}.json()) == Mentions{{"no KeyedPipeline"}});
  CHECK(obstacle(keyed_sum(), {.order = Order::kStrict}) == Mentions{{"order of input i1"}});
  const std::string computed = "{'id':'e','type':'Expression','select':['a + 1','b']},{'id':'op'," +
                               per_key("'key_index':0", "'type':'CumulativeSum'") + "}";
  CHECK(obstacle(graph(kVector, computed, "in>e e>op", "op")) ==
        Mentions{{"'op'", "as they come"}});
}

}  // namespace
}  // namespace weir::test
