#include "tests/operators/harness.hpp"
#include "weir/inspect.hpp"

namespace weir::test {
namespace {

constexpr const char* kTwoVectors = "vector_number vector_number";
constexpr const char* kLatestOp = "{'id':'op','type':'Latest'}";

/// A KeyedPipeline "op" with two inputs, around a Latest that takes them by these links.
std::string keyed_latest(const std::string& links = "a>b a.o2>b.i2") {
  return "{'id':'op','type':'KeyedPipeline','inputs':[{'key':'a'},{'key':'a'}],'prototype':" +
         prototype(
             "{'id':'a','type':'Input','portTypes':['vector_number','vector_number']},"
             "{'id':'b','type':'Latest'},{'id':'c','type':'VectorProject','indices':[1,3]}",
             links + " b>c", "c") +
         "}";
}

/// Bars of element 1 for each key, as [key, sum].
std::string keyed_sums_of_bars(const std::string& id) {
  return "{'id':'" + id + "','type':'KeyedPipeline','key':'a','prototype':" +
         prototype(
             "{'id':'a','type':'VectorExtract','index':1},{'id':'b','type':'Bars','interval':10},"
             "{'id':'c','type':'VectorProject','indices':[5]}",
             "a>b b>c", "c") +
         "}";
}

PlanSummary summary_of_two(const std::string& program) {
  Schema schema;
  schema.ports = {{number("a"), number("b")}, {number("b"), number("a")}};
  return summarize(Program::parse(program), schema);
}

TEST_CASE("the port that feeds a Latest's values has the lower rank") {
  using Numbers = std::vector<std::size_t>;
  const PlanSummary straight =
      summary_of_two(graph(kTwoVectors, keyed_latest(), "in>op in.o2>op.i2", "op"));
  CHECK(straight.rank == Numbers{1, 0});
  CHECK(straight.key_columns == std::vector<Numbers>{{0}, {1}});
  CHECK(summary_of_two(graph(kTwoVectors, keyed_latest("a>b.i2 a.o2>b"), "in>op in.o2>op.i2", "op"))
            .rank == Numbers{0, 1});
  const PlanSummary unkeyed =
      summary_of_two(graph(kTwoVectors, kLatestOp, "in>op.i2 in.o2>op", "op"));
  CHECK(unkeyed.rank == Numbers{0, 1});
  CHECK(unkeyed.key_columns == std::vector<Numbers>(2));

  // Two ports that are looked up owe each other nothing.
  const Program chain =
      Program::parse(graph("vector_number vector_number vector_number",
                           "{'id':'first','type':'Latest'}," + std::string(kLatestOp),
                           "in>first in.o2>first.i2 first>op in.o3>op.i2", "op"));
  CHECK(summarize(chain, narrowest_schema(chain)).rank == Numbers{2, 0, 0});
}

TEST_CASE("a row that is earlier than its key's last value is late, also after a restore") {
  const std::string rows =
      "i2/5:[x,1] 4:[y,2] 4:[x,3] | 4:[x,4] 5:[x,5] 9:[x,6] i2/7:[x,7] 9:[x,8]";
  const std::string expected = "4:[y,2,NA] (late) (late) 5:[x,5,1] 9:[x,6,1] 9:[x,8,7]";
  CHECK(run(graph(kTwoVectors, keyed_latest(), "in>op in.o2>op.i2", "op"), rows) == expected);

  const auto through = [](const std::string& id) {
    return "{'id':'" + id + "'," + per_key("'key':'a'", "'type':'MovingSum','window_size':1") +
           "},";
  };
  CHECK(run(graph(kTwoVectors, through("p") + through("q") + keyed_latest(),
                  "in>p in.o2>q p>op q>op.i2", "op"),
            rows) == expected);
}

TEST_CASE("without keys, a row that is earlier than the last value is late") {
  const std::string program = graph(kTwoVectors, kLatestOp, "in>op in.o2>op.i2", "op");
  const std::string rows = "i2/5:[1] 3:[2] | 4:[3] 5:[4]";
  CHECK(run(program, rows) == "(late) (late) 5:[4,1]");
  CHECK(run(program, rows, {.order = Order::kArrival}) == "3:[2,1] 4:[3,1] 5:[4,1]");
}

TEST_CASE("Latest sees a bar of the same time, whichever operator closed its own first") {
  const std::string operators =
      "{'id':'x','type':'VectorExtract','index':0},{'id':'y','type':'VectorExtract','index':1},"
      "{'id':'p','type':'Bars','interval':10},{'id':'q','type':'Bars','interval':10},"
      "{'id':'sums','type':'VectorProject','indices':[5,12]}," +
      std::string(kLatestOp);
  for (const std::string first : {"in>x in>y", "in>y in>x"}) {
    const auto joined = [&](const std::string& links) {
      return run(graph(kVector, operators,
                       std::string(first).append(" x>p y>q op>sums ").append(links), "sums"),
                 "1:[1,10] 11:[2,20] @20 21:[3,30] $");
    };
    CHECK(joined("p>op q>op.i2") == "11:[1,10] 20:[2,20] 30:[3,30]");
    CHECK(joined("p>op.i2 q>op") == "11:[10,1] 20:[20,2] 30:[30,3]");
  }
}

TEST_CASE("so does one in a KeyedPipeline that the bars of two others feed") {
  const std::string bars = keyed_sums_of_bars("p") + "," + keyed_sums_of_bars("q") + ",";
  const std::string rows = "2:[x,1] 1:[y,2] i2/3:[x,10] i2/2:[y,20] @10 11:[x,3] i2/12:[x,30] $";
  const std::string expected = "10:[x,1,10] 10:[y,2,20] 20:[x,3,30]";
  CHECK(run(graph(kTwoVectors, bars + keyed_latest(), "in>p in.o2>q p>op q>op.i2", "op"), rows) ==
        expected);
  CHECK(run(graph(kTwoVectors, bars + keyed_latest(), "in>q in.o2>p q>op p>op.i2", "op"), rows) ==
        expected);
  CHECK(run(graph(kTwoVectors, bars + keyed_latest("a>b.i2 a.o2>b"), "in>p in.o2>q q>op p>op.i2",
                  "op"),
            rows) == expected);
}

TEST_CASE("a row sees the bar that it closes, and its order is checked per key") {
  CHECK(run(graph(kVector, keyed_sums_of_bars("p") + "," + keyed_latest(), "in>op in>p p>op.i2",
                  "op"),
            "8:[x,1] 2:[y,2] 12:[x,3] 11:[x,4] 10:[y,5]") ==
        "8:[x,1,NA] 2:[y,2,NA] 12:[x,3,1] (late) 10:[y,5,2]");
}

TEST_CASE("Latest never sees a value that the program itself made later") {
  const auto through = [](const std::string& fields, const std::string& links) {
    return graph(kVector,
                 "{'id':'x','type':'VectorExtract','index':0},{'id':'t'," + fields +
                     "},{'id':'v','type':'VectorCompose','numPorts':1}," + kLatestOp,
                 "in>x x>t t>v " + links, "op");
  };
  CHECK(run(through("'type':'TimeShift','shift':5", "in>op v>op.i2"), "1:[7] | 2:[NA] 6:[NA]") ==
        "1:[7,NA] 2:[NA,NA] 6:[NA,7]");
  CHECK(run(through("'type':'ResamplerConstant','interval':10,'t0':0", "v>op in>op.i2"),
            "1:[7] 25:[8] 30:[9]") == "10:[7,7] 20:[7,7] 30:[9,9]");
}

}  // namespace
}  // namespace weir::test
