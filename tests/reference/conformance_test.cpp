// The cases of tests/conformance, against the interpreter and against the library.

#include <doctest/doctest.h>

#include <fstream>
#include <string>
#include <vector>

#include "tests/effort.hpp"
#include "tests/reference/interpreter/interpreter.hpp"
#include "tests/reference/json.hpp"
#include "tests/reference/library.hpp"
#include "weir/error.hpp"

namespace reference {
namespace {

constexpr Driver kDrivers[] = {{}, {.batch = 1024}, {0, 1024}, {1, 0}, {3, 7}};

struct Case {
  std::string name;
  Json program;
  weir::Schema schema;
  std::vector<InputRow> rows;
  Trace expected;
  std::string error;
};

Cells read_value(const Json& value) {
  if (value.type() != Json::Type::kArray) {
    return {value.is_text() ? std::stod(value.text()) : value.number()};
  }
  Cells cells;
  for (const Json& item : value.items()) cells.push_back(read_value(item)[0]);
  return cells;
}

Case read_case(const Json& json) {
  Case test{.name = json["name"].text(), .program = json["program"], .error = json["error"].text()};
  for (const Json& message : json["input"].items()) {
    const std::vector<Json>& parts = message.items();
    const std::size_t port = parts.size() > 2 ? std::stoul(parts[2].text().substr(1)) - 1 : 0;
    test.rows.push_back({port, parts[0].integer(), read_value(parts[1])});
    if (test.schema.ports.size() <= port) test.schema.ports.resize(port + 1);
    std::vector<weir::Column>& columns = test.schema.ports[port];
    while (columns.size() < test.rows.back().cells.size()) {
      columns.push_back(weir::number("x" + std::to_string(columns.size())));
    }
  }
  for (const std::string& port : json["expected"].names()) {
    for (const Json& message : json["expected"][port].items()) {
      const std::vector<Json>& parts = message.items();
      test.expected.outputs.push_back({port, parts[0].integer(), read_value(parts[1])});
    }
  }
  return test;
}

std::vector<Case> read_cases(std::initializer_list<const char*> families) {
  std::vector<Case> cases;
  for (const char* family : families) {
    std::ifstream file(WEIR_SOURCE_DIR "/tests/conformance/" + std::string(family) + ".jsonl");
    const std::size_t before = cases.size();
    for (std::string line; std::getline(file, line);) cases.push_back(read_case(Json::parse(line)));
    REQUIRE_MESSAGE(cases.size() > before, "no cases in ", std::string(family));
  }
  return cases;
}

const std::vector<Case>& accepted_cases() {
  static const std::vector<Case> cases = read_cases({"core", "graph", "op", "sql"});
  return cases;
}

/// A debug build runs each case in one of the ways, and a release build in all.
std::span<const Driver> drivers_for(std::size_t number) {
  if (weir::test::kFullEffort) return kDrivers;
  return {&kDrivers[number % std::size(kDrivers)], 1};
}

/// The cases list no skipped rows.
std::string difference(const Case& test, Trace actual) {
  actual.skipped.clear();
  return difference_by_port(test.expected, actual,
                            [](const std::string&, std::size_t) { return Tolerance{1e-9, 1e-12}; });
}

Trace run(const Case& test, const Driver& driver) {
  return run_library(weir::Program::parse(test.program.dump()), test.schema, Order::kPerKey,
                     test.rows, driver);
}

TEST_CASE("the interpreter gives each conformance case's output" *
          doctest::skip(!weir::test::kFullEffort)) {
  for (const Case& test : accepted_cases()) {
    INFO(test.name);
    Interpreter interpreter(test.program);
    for (const InputRow& row : test.rows) interpreter.push(row);
    CHECK(difference(test, interpreter.trace()) == "");
  }
}

TEST_CASE("the library gives each conformance case's output") {
  std::size_t number = 0;
  for (const Case& test : accepted_cases()) {
    for (const Driver& driver : drivers_for(number++)) {
      INFO(test.name, ": ", driver.name());
      std::string problem;
      try {
        problem = difference(test, run(test, driver));
      } catch (const weir::Error& error) {
        problem = error.what();
      }
      CHECK(problem == "");
      if (!problem.empty()) break;
    }
  }
}

TEST_CASE("each conformance case gives the same bits when its state is restored after every row") {
  for (std::size_t i = 0; i < accepted_cases().size(); i += weir::test::effort(1, 30)) {
    const Case& test = accepted_cases()[i];
    INFO(test.name);
    CHECK(difference_in_bits(run(test, {}), run(test, {.calls_per_restore = 1})) == "");
  }
}

TEST_CASE("the library names the fault of each rejected conformance case") {
  std::size_t number = 0;
  for (const Case& test : read_cases({"reject"})) {
    for (const Driver& driver : drivers_for(number++)) {
      INFO(test.name, ": ", driver.name());
      CHECK_THROWS_WITH_AS(run(test, driver), doctest::Contains(test.error.c_str()), weir::Error);
    }
  }
}

}  // namespace
}  // namespace reference
