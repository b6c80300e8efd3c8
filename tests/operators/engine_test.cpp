#include <stdexcept>

#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

Program passing_through() {
  return Program::parse(single("'type':'Output','portTypes':['vector_number']", "vector_number"));
}

TEST_CASE("columns keep their kinds and gaps, and results own their text") {
  Engine engine(passing_through(), {text("name"), int64("id"), number("x")});
  const std::vector<Time> times{1, 2, 3, 4, 5, 6};
  std::string long_name = "longer than a cell";
  const std::vector<std::string_view> names{"a", long_name, "", "d", "e", "f"};
  const std::vector<std::int64_t> ids{INT64_MIN, INT64_MAX, 3, 4, 5, 6};
  const std::vector<std::uint8_t> present{1, 1, 0, 1, 1, 1};
  const std::vector<ColumnView> columns{names, {ids, present}, {}};
  const Results& results = engine.push(Batch(times, columns).slice(0, 5));
  long_name.assign(long_name.size(), '?');
  CHECK(format(results, engine.outputs()) ==
        " 1:[a,-9223372036854775808,NA] 2:[longer than a cell,9223372036854775807,NA] 3:[,NA,NA] "
        "4:[d,4,NA] 5:[e,5,NA]");
}

TEST_CASE("rows that do not fit are reported, and counted") {
  Engine engine(passing_through(), {number("x"), int64("n")}, {.order = Order::kStrict});
  const auto pushed = [&](const Results& results) { return format(results, engine.outputs()); };
  CHECK(pushed(engine.push(5, 7, 2.0)) == " 5:[7,2]");
  CHECK(pushed(engine.push(5, "text", 2)) == " (kind)");
  CHECK(pushed(engine.push(5, 1.0, 2.5)) == " (kind)");
  CHECK(pushed(engine.push(5, INT64_MAX, 2)) == " (kind)");
  CHECK(pushed(engine.push(Port{3}, 5, std::array<Value, 2>{1, 2})) == " (port)");
  CHECK(pushed(engine.push(4, 1, 2)) == " (late)");
  CHECK(engine.results().skipped()[0].row == 5);
  const Counters counters = engine.counters();
  CHECK(std::array{counters.offered, counters.processed, counters.malformed, counters.late} ==
        std::array<std::uint64_t, 4>{6, 1, 4, 1});

  const std::vector<Time> times{1, 2};
  const std::vector<double> three{1, 2, 3};
  CHECK(error_of(ErrorCode::kUsage, [&] { engine.push({times, three}); }) ==
        Mentions{{"2 times", "3 numbers"}});
}

TEST_CASE("an error ends the run, after the earlier rows' results") {
  Engine engine(
      Program::parse(single(per_key("'key_index':0", "'type':'CumulativeSum'"), "vector_number"),
                     {.keys = 2}),
      {number("k"), number("x")});
  const std::vector<Time> times{1, 2, 3, 4};
  const std::vector<double> rows{1, 1, 2, 1, 3, 1, 1, 1};
  CHECK(error_of(ErrorCode::kLimit, [&] { engine.push({times, rows}); }) ==
        Mentions{{"'keys' is 2"}});
  CHECK(format(engine.results(), engine.outputs()) == " 1:[1,1] 2:[2,1]");
  CHECK_THROWS_AS(engine.push(9, 1.0, 1.0), Error);
  CHECK(engine.counters().processed == 2);
  CHECK(engine.counters().refused == 3);
}

/// The rate of x1 - x2 since the last row.
struct Slope {
  struct State {
    double gap = 0;
    std::int64_t time = -1;
  };
  static void stored(auto& visit, State& state) {
    visit("gap", state.gap);
    visit("time", state.time);
  }

  explicit Slope(const Parameters& parameters) : per(parameters.integer("per")) {
    parameters.require(per > 0, "per", "must be positive");
  }

  std::optional<double> step(State& state, Time time, double a, double b) const {
    if (time == state.time) throw std::domain_error("no time has passed");
    const State before = std::exchange(state, {a - b, time});
    if (before.time < 0) return std::nullopt;
    return (state.gap - before.gap) * static_cast<double>(per) /
           static_cast<double>(time - before.time);
  }

  std::int64_t per;
};

TEST_CASE("a registered operator works like a built-in one") {
  register_operator<Slope>("Slope", "A rate.", {{"per", "Ticks.", 1}});
  const auto slope = [](const std::string& fields, const std::string& links) {
    return graph("number number", "{'id':'op','type':'Slope'" + fields + "}",
                 "in>op in.o2>op.i2 " + links, "op");
  };
  CHECK(run(slope(",'per':10", ""), "0:5 i2/0:5 5:9 i2/4:0 i2/5:8") == "5:2");
  CHECK(run(slope("", "op>op"), "0:5 i2/0:5 5:9 i2/5:4") == "5:1");
  CHECK_THROWS_AS(run(slope("", ""), "0:1 i2/0:1 0:1 i2/0:1"), std::domain_error);
  CHECK(load_error(slope(",'per':0", "")) == Mentions{{"'op' (Slope)", "'per' must be positive"}});
  CHECK(error_of(ErrorCode::kUsage, [] { register_operator<Slope>("Add", ""); }) ==
        Mentions{{"already", "'Add'"}});
}

}  // namespace
}  // namespace weir::test
