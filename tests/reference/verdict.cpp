#include "tests/reference/verdict.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "tests/reference/interpreter/interpreter.hpp"
#include "tests/reference/library.hpp"
#include "weir/error.hpp"

namespace reference {
namespace {

using Rows = std::span<const InputRow>;

/// Threads are slow to start on a busy machine, so the seeds take turns with these.
constexpr Driver kThreadedDrivers[] = {{1, 1024}, {2, 0}, {3, 7}, {8, 1024}, {3, 1024}};

constexpr std::uint64_t kSeedsPerCatalog = 8;

/// An ulp of a subnormal number is not small beside it.
constexpr double kUnderflow = 1e-290;

/// The rows whose results are specified, and those that the library must take without an error.
std::pair<Rows, Rows> interpret(Interpreter& interpreter, Rows rows) {
  for (std::size_t done = 0; done < rows.size(); ++done) {
    try {
      interpreter.push(rows[done]);
    } catch (const LeftOpen&) {
      return {rows.first(done), rows};
    } catch (const Unspecified&) {
      return {rows.first(done), rows.first(done)};
    }
  }
  return {rows, rows};
}

bool is_refused(const weir::Program& program, const Scenario& scenario) {
  try {
    run_library(program, scenario.schema, scenario.order, {}, {});
    return false;
  } catch (const weir::Error&) {
    return true;
  }
}

Verdict compare(const Scenario& scenario) {
  // First, so that the interpreter never gets a program that shrinking has made invalid.
  const auto program = weir::Program::parse(scenario.program.dump());
  run_library(program, scenario.schema, Order::kPerKey, {}, {});

  Interpreter interpreter(scenario.program, scenario.order, scenario.lateness,
                          ranks_of(program, scenario.schema), keys_of(program, scenario.schema));
  if (scenario.order == Order::kArrival && interpreter.needs_ordered_time()) {
    if (is_refused(program, scenario)) return {};
    return {"arrival order is accepted", "the program needs ordered time"};
  }
  const auto run = [&](Rows rows, const Driver& driver) {
    return run_library(program, scenario.schema, scenario.order, rows, driver, scenario.lateness);
  };
  const auto [specified, rows] = interpret(interpreter, scenario.rows);
  Trace engine = run(specified, {});
  if (scenario.errors_are_bounded) {
    const std::string difference = difference_by_port(
        interpreter.trace(), engine, [&](const std::string& port, std::size_t column) {
          const std::vector<double>& errors = scenario.errors.at(port);
          return Tolerance{errors[std::min(column, errors.size() - 1)], kUnderflow};
        });
    if (!difference.empty()) return {"the Engine differs from the interpreter", difference};
  }
  if (rows.size() > specified.size()) engine = run(rows, {});
  const Driver threaded = kThreadedDrivers[scenario.seed % std::size(kThreadedDrivers)];
  std::vector<Driver> drivers{{.batch = 1}, {.batch = 7}, {.batch = 1024},
                              {0, 7},       threaded,     {{}, 7, 1 + rows.size() / 8}};
  // Commits wait for the disk.
  if (scenario.seed % kSeedsPerCatalog == 0) drivers.push_back({2, 3, 1 + rows.size() / 3});
  for (const Driver& driver : drivers) {
    const std::string difference = difference_in_bits(engine, run(rows, driver));
    if (!difference.empty()) {
      return {"the library differs from itself", driver.name() + ": " + difference};
    }
  }
  return {};
}

void for_each_graph(Json& json, const std::function<void(Json&)>& visit) {
  if (json.has("operators")) visit(json);
  for (Json& item : json.items()) for_each_graph(item, visit);
}

/// Removes an operator. If asked, what fed its first input now feeds what it fed.
void remove_operator(Json& graph, std::size_t index, bool bridge) {
  const std::string id = graph["operators"].items()[index]["id"].text();
  graph.field("operators").erase(index);
  Json kept = Json::array();
  for (Json connection : graph["connections"].items()) {
    if (connection["to"].text() == id) continue;
    if (connection["from"].text() != id) {
      kept.push(connection);
      continue;
    }
    for (const Json& feed : graph["connections"].items()) {
      if (!bridge || feed["to"].text() != id || feed.has("toPort")) continue;
      connection.field("from") = feed["from"];
      connection.field("fromPort") = feed["fromPort"].text("o1");
      kept.push(connection);
    }
  }
  graph.field("connections") = kept;
}

/// Programs that are one step smaller. Many are invalid.
std::vector<Json> smaller_programs(const Json& program) {
  std::vector<Json> smaller;
  for (const char* list : {"output", "prototypes"}) {
    for (std::size_t i = 0; i < program[list].size(); ++i) {
      smaller.emplace_back(program).field(list).erase(i);
    }
  }
  Json scratch = program;
  for_each_graph(scratch, [&](Json& graph) {
    const Json original = graph;
    for (std::size_t i = original["operators"].size(); i-- > 0;) {
      const std::string id = original["operators"].items()[i]["id"].text();
      const std::vector<Json>& connections = original["connections"].items();
      const bool feeds =
          std::ranges::any_of(connections, [&](const Json& c) { return c["from"].text() == id; });
      remove_operator(graph, i, feeds);
      smaller.push_back(scratch);
      graph = original;
    }
  });
  return smaller;
}

}  // namespace

Verdict judge(const Scenario& scenario) {
  try {
    return compare(scenario);
  } catch (const std::exception& error) {
    return {std::string("thrown: ") + error.what(), ""};
  }
}

Scenario shrink(Scenario scenario) {
  const std::string kind = judge(scenario).kind;
  bool shrank = true;
  const auto attempt = [&](const Scenario& smaller) {
    if (judge(smaller).kind != kind) return false;
    scenario = smaller;
    return shrank = true;
  };
  while (std::exchange(shrank, false)) {
    for (auto span = std::ssize(scenario.rows); span > 0; span /= 2) {
      for (auto end = std::ssize(scenario.rows); end >= span; end -= span) {
        Scenario smaller = scenario;
        smaller.rows.erase(smaller.rows.begin() + (end - span), smaller.rows.begin() + end);
        attempt(smaller);
      }
    }
    for (bool again = true; again;) {
      const std::vector<Json> programs = smaller_programs(scenario.program);
      Scenario smaller = scenario;
      again = std::ranges::any_of(programs, [&](const Json& program) {
        smaller.program = program;
        return attempt(smaller);
      });
    }
  }
  return scenario;
}

std::string describe(const Scenario& scenario) {
  constexpr const char* kOrders[] = {"per key", "strict", "arrival"};
  constexpr const char* kKinds[] = {" number", " int64", " text"};
  std::string text = scenario.program.dump() + "\norder: ";
  text += kOrders[static_cast<std::size_t>(scenario.order)];
  for (std::size_t port = 0; port < scenario.schema.ports.size(); ++port) {
    text += "; i" + std::to_string(port + 1) + ":";
    for (const weir::Column& column : scenario.schema.ports[port]) {
      text += kKinds[static_cast<std::size_t>(column.kind)];
    }
  }
  if (scenario.lateness) text += "; lateness " + std::to_string(*scenario.lateness);
  text += "\nrows:";
  for (const InputRow& row : scenario.rows) {
    if (row.call != Call::kPush) {
      text += row.call == Call::kFinish ? " finish" : " advance(" + std::to_string(row.time) + ")";
      continue;
    }
    text += row.port > 0 ? " i" + std::to_string(row.port + 1) + "@" : " ";
    text += describe(row.time, row.cells);
  }
  return text;
}

}  // namespace reference
