// What a plan says of its nodes, and which of them it merges.

#include "tests/operators/harness.hpp"
#include "weir/inspect.hpp"

namespace weir::test {
namespace {

std::string plan_text(const std::string& text) {
  const Program program = Program::parse(text);
  return describe_plan(program, narrowest_schema(program), Order::kPerKey);
}

std::size_t nodes_named(const std::string& operation, const std::string& formulas) {
  const std::string plan =
      plan_text(single("'type':'Expression','select':['" + formulas + "']", kVector));
  std::size_t count = 0;
  for (std::size_t at = 0; (at = plan.find(" = " + operation, at)) != std::string::npos; ++at)
    ++count;
  return count;
}

TEST_CASE("nodes are merged if their operations, parameters and operands are equal") {
  CHECK(nodes_named("trailing var", "p = var(a + 1, 5s)','q = var(a + 1, 5000ms)") == 1);
  CHECK(nodes_named("trailing var", "var(a, 5s)','var(a, 6s)','var(b, 5s)") == 3);
  CHECK(nodes_named("trailing", "var(a, 5s)','std(a, 5s)") == 2);
  CHECK(nodes_named("moments", "mean(a, 5)','std(a, 5)','sum(a, 5)") == 1);
  CHECK(nodes_named("math", "a - 1','1 - a','p = a - 1.0") == 2);
}

TEST_CASE("a parameter of -0 is not one of 0") {
  const std::string program =
      graph("number",
            "{'id':'a','type':'Scale','value':0.0},{'id':'b','type':'Scale','value':-0.0},"
            "{'id':'op','type':'VectorCompose','numPorts':2}",
            "in>a in>b a>op b>op.i2", "op");
  CHECK(values(program, "1") == "[0,-0]");
}

TEST_CASE("a plan prints each node's operation, parameters, values and state") {
  CHECK(plan_text(single("'type':'FiniteImpulseResponse','coeff':[0.25,2]")) ==
        Mentions{{"x0 v5 v4}", "v7 v8 = FIR(b: [0.25, 2]) of v4 v1 v5; 8 bytes at 0 of scope 0;",
                  "{v8 v2; op v7}"}});
  CHECK(plan_text(single("'type':'Bars','interval':'1s','timezone':'UTC'")) ==
        Mentions{{"bars(grid: 1000000000 ticks from midnight in UTC, round: 0)"}});
  CHECK(plan_text(keyed_sum("'key_index':0,'ttl':7")) == Mentions{{"find keys(", "ttl 7"}});
}

TEST_CASE("a plan prints the members of a cycle, and the nodes inside them") {
  const std::string cycle = graph(
      "number number", "{'id':'op','type':'Addition'},{'id':'later','type':'TimeShift','shift':3}",
      "in>op in.o2>op.i2 op>later later>op.i2", "op");
  CHECK(plan_text(cycle) ==
        Mentions{{"operator 'op' (Addition): binary arithmetic(", "math(function: SumFromZero)",
                  "shift time(ticks: 3)", "#0 o1 -> #1 i2", "#1 o1 -> #0 i1"}});
}

}  // namespace
}  // namespace weir::test
