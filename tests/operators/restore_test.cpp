// Which stored state a changed program keeps.

#include <numeric>

#include "tests/operators/harness.hpp"
#include "weir/formulas.hpp"

namespace weir::test {
namespace {

const Schema kQuotes{text("symbol"), number("price"), number("size")};

Program formulas_of(const std::string& select, const std::string& key = "'key':'symbol'") {
  return Program::parse(graph(
      "vector_number",
      "{'id':'k','type':'KeyedPipeline'," + key + ",'prototype':" +
          prototype("{'id':'a','type':'Expression','select':[" + select + "]}", "", "a") + "}",
      "in>k", "k"));
}

/// After the prices 1, 2 and 3, each with ten times that size.
std::string state_of(const Program& program, const Schema& schema = kQuotes) {
  Engine engine(program, schema);
  for (const double price : {1, 2, 3}) engine.push(1, "a long symbol", price, 10 * price);
  return engine.collect();
}

std::string next_row(Engine& engine, double price) {
  return format(engine.push(2, "a long symbol", price, 10 * price), engine.outputs()).substr(1);
}

std::string refusal(const Program& before, const Program& after, const Schema& schema = kQuotes) {
  Engine engine(after, schema);
  return error_of(ErrorCode::kChanged, [&] { engine.restore(state_of(before)); });
}

const std::string kPrice = "{'id':'x','type':'VectorExtract','index':1}";
const std::string kMean = "{'id':'m','type':'MovingAverage','window_size':4}";

Program chain(const std::string& operators, const std::string& links, const std::string& output) {
  return Program::parse(graph("vector_number", operators, "in>x " + links, output));
}

TEST_CASE("state survives another order of the JSON, another spelling, and edits after it") {
  const std::string state = state_of(chain(kPrice + ',' + kMean, "x>m", "m"));
  Engine engine(chain("{'id':'s','type':'Scale','value':2},{'window_size':4.0,'type':'"
                      "MovingAverage','id':'m'}," +
                          kPrice,
                      "m>s x>m", "s"),
                kQuotes);
  CHECK(engine.restore(state).empty());
  CHECK(next_row(engine, 4) == "2:5");
}

TEST_CASE("an operator that is new, gone, changed or fed otherwise is refused by name") {
  const Program before = chain(kPrice + ',' + kMean, "x>m", "m");
  CHECK(refusal(before, chain(kPrice + ',' + kMean + ",{'id':'n','type':'CumulativeSum'}",
                              "x>m m>n", "n")) == Mentions{{"'n' is new"}});
  CHECK(refusal(before, chain(kPrice, "", "x")) == Mentions{{"'m' is gone"}});
  CHECK(refusal(before,
                chain(kPrice + ",{'id':'m','type':'MovingAverage','window_size':5}", "x>m", "m")) ==
        Mentions{{"'m' was MovingAverage window_size=4", "window_size=5"}});
  CHECK(refusal(before, before, {text("symbol"), number("size"), number("price")}) ==
        Mentions{{"'m' was fed by price, and now by size"}});
  CHECK(refusal(before, chain(kPrice + ",{'id':'s','type':'Scale','value':2}," + kMean, "x>s s>m",
                              "m")) == Mentions{{"'m' is fed by operators"}});
}

TEST_CASE("another key or time unit is refused") {
  const Program before = formulas_of("'sum(price)'");
  CHECK(refusal(before, formulas_of("'sum(price)'", "'key':'size'")) ==
        Mentions{{"'k' had the key symbol (text)", "size (number)"}});
  Schema in_seconds = kQuotes;
  in_seconds.tick = std::chrono::seconds(1);
  CHECK(refusal(before, before, in_seconds) == Mentions{{"time unit"}});
}

TEST_CASE("a formula's state follows its text, whatever its name, spelling or neighbours") {
  const std::string state =
      state_of(formulas_of("'twice = price*2', 'a = mean(twice,4)', 'b = sum(size)'"));
  Engine engine(formulas_of("'c = SUM( Size ) + 1', 'd = mean((price * 2.0), 4)'"), kQuotes);
  CHECK(engine.restore(state).empty());
  CHECK(next_row(engine, 4) == "2:[a long symbol,101,5]");

  CHECK(refusal(formulas_of("'mean(price, 4)'"), formulas_of("'mean(size, 4)'")) ==
        Mentions{{"mean(size, 4) in operator 'k/a' is new",
                  "mean(price, 4) in operator 'k/a' is gone"}});
}

TEST_CASE("columns whose names are alike keep states of their own") {
  const auto goes_on = [](const std::string& select, const Schema& schema) {
    const Program program = formulas_of(select);
    Engine engine(program, schema);
    engine.restore(state_of(program, schema));
    return next_row(engine, 4);
  };
  CHECK(goes_on("'sum(b)', 'sum(B)'", {text("symbol"), number("b"), number("B")}) ==
        "2:[a long symbol,10,100]");
  CHECK(goes_on("'sum(a * 2)', 'sum(a * `2`)'", {text("symbol"), number("a"), number("2")}) ==
        "2:[a long symbol,20,300]");

  Engine engine(formulas_of("'sum(price)'"), {text("Symbol"), number("PRICE"), number("size")});
  CHECK(engine.restore(state_of(formulas_of("'sum(price)'"))).empty());
}

TEST_CASE("a window that starts afresh does not share the ring of one that goes on") {
  const Program both = formulas_of("'mean(price, 2)', 'sum(price, 2)'");
  Engine engine(both, kQuotes);
  CHECK(engine.restore(state_of(formulas_of("'mean(price, 2)'")), OnChange::kStartAfresh).size() ==
        1);
  Engine later(both, kQuotes);
  later.restore(engine.collect());
  CHECK(next_row(later, 5) == "2:[a long symbol,4,NA]");
  CHECK(next_row(later, 7) == "2:[a long symbol,6,12]");
}

TEST_CASE("a restore that fails changes nothing, and one that succeeds reports no new key") {
  const Program program = formulas_of("'sum(price)'");
  int new_keys = 0;
  Engine engine(program, kQuotes, {.on_new_key = [&](const NewKey&) { ++new_keys; }});
  const std::span<const Output> outputs = engine.outputs();
  CHECK(next_row(engine, 100) == "2:[a long symbol,100]");
  const std::string state = state_of(program);
  CHECK(error_of(ErrorCode::kDamaged, [&] { engine.restore(state.substr(0, state.size() - 1)); }) ==
        Mentions{{"ends too soon"}});
  CHECK(next_row(engine, 100) == "2:[a long symbol,200]");
  engine.restore(state);
  CHECK(format(engine.push(2, "a long symbol", 4.0, 0.0), outputs) == " 2:[a long symbol,10]");
  CHECK(new_keys == 1);
}

TEST_CASE("expired keys do not pile up over many short runs") {
  const Formulas formulas{.key = {"id"}, .select = {"count()"}, .ttl = "20"};
  Engine engine(Program::parse(formulas.json()), {number("id")});
  constexpr int kNewKeys = 200;
  for (Time run = 0; run < 150; ++run) {
    std::vector<double> ids(kNewKeys);
    std::iota(ids.begin(), ids.end(), static_cast<double>(run * kNewKeys));
    const std::vector<Time> times(kNewKeys, run);
    engine.push(Batch(times, ids));
    engine.restore(engine.collect());
  }
  CHECK(engine.counters().keys >= 21 * kNewKeys);
  CHECK(engine.counters().keys < 2 * 21 * kNewKeys);
}

}  // namespace
}  // namespace weir::test
