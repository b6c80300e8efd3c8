// An operator of your own, used from JSON and sharded like any other.

#include <cmath>
#include <cstdio>
#include <optional>
#include <string>

#include "weir/weir.hpp"

/// Emits a value only when it has moved far enough from the last one emitted.
struct Deadband {
  struct State {
    double last = 0;
    bool started = false;
  };

  static void stored(auto& visit, State& state) {
    visit("last", state.last);
    visit("started", state.started);
  }

  explicit Deadband(const weir::Parameters& parameters) : width(parameters.number("width")) {
    parameters.require(width >= 0, "width", "must not be negative");
  }

  std::optional<double> step(State& state, double x) const {
    if (state.started && std::abs(x - state.last) < width) return std::nullopt;
    state = {x, true};
    return x;
  }

  double width;
};

int main() {
  weir::register_operator<Deadband>("Deadband", "x, when it has moved by `width`.",
                                    {{"width", "The least move.", 1.0}});

  const auto program = weir::Program::parse(R"({
    "operators": [
      {"id": "in", "type": "Input", "portTypes": ["vector_number"]},
      {"id": "per_sensor", "type": "KeyedPipeline", "key": "sensor", "prototype": {
        "operators": [{"id": "x", "type": "VectorExtract", "index": 1},
                      {"id": "moved", "type": "Deadband", "width": 5}],
        "connections": [{"from": "x", "to": "moved"}],
        "entry": {"operator": "x"}, "output": {"operator": "moved"}}}],
    "connections": [{"from": "in", "to": "per_sensor"}],
    "entryOperator": "in", "output": {"per_sensor": ["o1"]}})");

  weir::Runtime runtime(program, {weir::text("sensor"), weir::number("reading")}, {.workers = 2},
                        [](const weir::Results& rows) {
                          for (const auto row : rows)
                            std::printf("%ld %s %g\n", row.time(), std::string(row.text(0)).c_str(),
                                        row.number(1));
                        });
  weir::Inlet inlet = runtime.inlet();
  weir::Time time = 0;
  for (const double reading : {20, 22, 24, 30}) inlet.push(++time, "pump", reading);
  for (const double reading : {3, 4, 9}) inlet.push(++time, "fan", reading);
  runtime.stop();
}
