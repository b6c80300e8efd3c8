#include "tests/effort.hpp"
#include "tests/operators/harness.hpp"
#include "weir/inspect.hpp"

namespace weir::test {
namespace {

std::string limit_error(const std::string& program, const Limits& limits = {}) {
  return error_of(ErrorCode::kLimit, [&] { Engine(Program::parse(program, limits), {}); });
}

TEST_CASE("load errors name the place, the cause and a likely remedy") {
  CHECK(load_error("{\n\"operators\": [,") == Mentions{{"not valid JSON", "line 2, column 15"}});
  CHECK(load_error("{\"operators\": [],\n}") == Mentions{{"no comma may follow"}});
  CHECK(load_error("// bands\n{}") == Mentions{{"no comments"}});
  CHECK(load_error("```json\n{}\n```") == Mentions{{"Markdown fence"}});
  CHECK(load_error("{'operators': []}") == Mentions{{"double ones"}});
  CHECK(load_error("\n") == Mentions{{"it is empty"}});
  CHECK(load_error(single("'type':'MovingAvrage'")) ==
        Mentions{{"'op'", "did you mean 'MovingAverage'"}});
  CHECK(load_error(single("'type':'MovingSum','window_size':'3'")) ==
        Mentions{{"'op' (MovingSum)", "an integer of at least 1, not \"3\""}});
  CHECK(load_error(single("'type':'LogicalAnd'")) ==
        Mentions{{"from 'in' to 'op'", "gives number", "takes boolean"}});
  CHECK(error_of(ErrorCode::kSystem, [] { (void)Program::load("/nonexistent/p.json"); }) ==
        Mentions{{"/nonexistent/p.json", "No such file"}});
}

TEST_CASE("fields without effect are warned of") {
  for (const std::string more : {"'epsilom':2,'epsilon':1", "'epsilom':2,'tolerance':1"}) {
    const Program program = Program::parse(single("'type':'EqualTo','value':1," + more));
    REQUIRE(program.warnings().size() == 1);
    CHECK(program.warnings()[0] == Mentions{{"'op'", "'epsilom' is ignored"}});
  }
  const std::string notes = per_key("'key':'a','title':'t','note':'n'", "'type':'Identity'");
  CHECK(Program::parse(graph(kVector, "{'id':'op'," + notes + "}", "in>op", "op", "'authors':[]"))
            .warnings()
            .size() == 3);
}

TEST_CASE("a slip for a field that is absent is refused, wherever in a program it is") {
  const std::string program = json(R"({
    'prototypes': {'p': {
      'parameters': [{'name': 'w', 'type': 'number', 'default': 2}],
      'operators': [{'id': 'x', 'type': 'VectorExtract', 'index': 1},
                    {'id': 'm', 'type': 'MovingSum', 'window_size': '${w}'}],
      'connections': [{'from': 'x', 'to': 'm', 'toPort': 'i1'}],
      'entry': {'operator': 'x'}, 'output': {'operator': 'm', 'port': 'o1'}}},
    'operators': [
      {'id': 'k', 'type': 'KeyedPipeline', 'prototype': 'p', 'inputs': [{'key': 'a'}], 'ttl': 5},
      {'id': 'e', 'type': 'Expression', 'select': 'a', 'where': 'a > 0'},
      {'id': 'i', 'prototype': 'p', 'parameters' : {'w': 3}}],
    'connections' : [{'from': 'k', 'to': 'e'}],
    'entryOperator': 'k', 'output': {'e': ['o1']}})");
  REQUIRE(Program::parse(program).warnings().empty());
  // A space tells the second use of a name from the first.
  for (const auto& [field, after, slip] :
       std::vector<std::array<std::string, 3>>{{"ttl", "", "tll"},
                                               {"ttl", "", "TTL"},
                                               {"ttl", "", "tlt"},
                                               {"where", "", "wehre"},
                                               {"window_size", "", "windowSize"},
                                               {"key", "", "keys"},
                                               {"toPort", "", "to_port"},
                                               {"port", "", "prot"},
                                               {"default", "", "defualt"},
                                               {"prototypes", "", "protoypes"},
                                               {"parameters", "", "parameter"},
                                               {"parameters", " ", "paramters"},
                                               {"connections", "", "conections"},
                                               {"connections", " ", "connection"}}) {
    std::string slipped = program;
    slipped.replace(slipped.find(('"' + field + '"').append(after) + ':') + 1, field.size(), slip);
    CHECK(load_error(slipped) == Mentions{{"'" + slip + "'", "did you mean '" + field + "'"}});
  }
}

TEST_CASE("a program may be saved with a byte order mark, or as UTF-16") {
  const std::string program = single("'type':'Add','value':1");
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : program) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& saved : {"\xEF\xBB\xBF" + program, little, big})
    CHECK(values(saved, "1") == "2");
}

TEST_CASE("programs past a limit are refused by its name") {
  CHECK(limit_error(std::string(100'000, '[')) == Mentions{{"'nesting'"}});
  CHECK(limit_error(single("'type':'Abs'"), {.program_bytes = 50}) ==
        Mentions{{"'program_bytes' is 50"}});
  CHECK(limit_error(single("'type':'MovingSum','window_size':1e12")) ==
        Mentions{{"window_size", "'window'"}});
  CHECK(limit_error(single("'type':'Addition','numPorts':1e9")) ==
        Mentions{{"numPorts", "'width'"}});
  CHECK(limit_error(single("'type':'MovingSum','window_size':200"), {.plan_bytes = 2000}) ==
        Mentions{{"'plan_bytes'"}});
  CHECK(error_of(ErrorCode::kLimit, [] {
          run(single("'type':'TimeWindow','duration':9,'aggregate':'sum'"), "1 1 1", {},
              {.window = 2});
        }) == Mentions{{"'op'", "'window'"}});
}

TEST_CASE("a prototype that expands a billion-fold is refused") {
  std::string prototypes = "'prototypes':{'p0':" + prototype("{'id':'a','type':'Abs'}", "", "a");
  for (int level = 1; level <= 30; ++level) {
    const std::string inner = "'prototype':'p" + std::to_string(level - 1) + "'}";
    std::string both = "{'id':'a'," + inner;
    both += ",{'id':'b'," + inner;
    prototypes += ",'p" + std::to_string(level) + "':" + prototype(both, "a>b", "b");
  }
  CHECK(limit_error(graph("number", "{'id':'u','prototype':'p30'}", "in>u", "u", prototypes + "}"),
                    effort(Limits{}, Limits{.operators = 1000})) == Mentions{{"the limit '"}});
}

TEST_CASE("a chain as long as the limit allows loads and runs") {
  constexpr std::size_t kLength = effort(20'000, 500);
  ProgramBuilder builder;
  builder.add("in", "Input", {{"portTypes", {"number"}}});
  for (std::size_t i = 0; i < kLength; ++i)
    builder.then("add" + std::to_string(i), "Add", {{"value", 1}});
  CHECK(values(builder.json(), "5") == std::to_string(kLength + 5));
  CHECK(limit_error(builder.json(), {.operators = kLength}) == Mentions{{"'operators'"}});
}

TEST_CASE("the builder makes the graphs that JSON does") {
  ProgramBuilder doubled;
  doubled.add("line", "Function", {{"points", {{0, 0}, {1, 2.0}}}});
  ProgramBuilder builder;
  builder.prototype("doubled", doubled)
      .add("in", "Input", {{"portTypes", {"number"}}})
      .instance("a \"quoted\"\nid", "doubled")
      .add("less", "Subtraction")
      .connect("in", "a \"quoted\"\nid")
      .connect("a \"quoted\"\nid", "less")
      .connect("in", "less", "i2")
      .output("less")
      .output("a \"quoted\"\nid");
  CHECK(run(builder.json(), "3") == "1:6 1:3");
  CHECK(to_dot(builder.build()) == Mentions{{R"(label="a \"quoted\"\nid::line\nFunction")"}});
}

TEST_CASE("the plan knows which columns it reads, and which it copies") {
  const Program program = Program::parse(
      single(per_key("'key_index':2", "'type':'MovingAverage','window_size':2"), "vector_number"));
  const PlanSummary summary = summarize(program, narrowest_schema(program));
  const std::vector<ColumnUse>& uses = summary.inputs[0];
  REQUIRE(uses.size() == 3);
  CHECK(!uses[0].read);
  CHECK((uses[1].read && uses[1].computed && !uses[1].key));
  CHECK((uses[2].read && uses[2].key && !uses[2].computed));
  CHECK(summary.copies[0][0]->column == 2);
  CHECK(!summary.copies[0][1]);
  CHECK(summary.outputs[0].columns[1].name == "b");
}

}  // namespace
}  // namespace weir::test
