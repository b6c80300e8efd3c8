#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/reference/json.hpp"
#include "tests/reference/trace.hpp"
#include "weir/schema.hpp"

namespace reference {

enum class Profile {
  /// Operators that keep their row's time, around and inside one KeyedPipeline.
  kOneClock,
  /// Also clocks, several inputs, fan-in, cycles, prototypes, all composites and bytecode.
  kEverything,
  /// Also what weir adds: windows of time, bars and advances, expiry, joins by key and formulas.
  kStreams,
};

/// A well-typed program whose steps all end, and rows for it.
///
/// The library may round deviations, functions and long filters otherwise than the interpreter. So
/// each column has a bound on its relative error, and one that is not exact goes only to operators
/// that cannot magnify it: none that compares, rounds or subtracts. All other columns must match to
/// the bit.
struct Scenario {
  std::uint64_t seed = 0;
  Json program;
  weir::Schema schema;
  Order order = Order::kPerKey;
  std::optional<Time> lateness;
  std::vector<InputRow> rows;
  /// The bound for each column of each reported port.
  std::map<std::string, std::vector<double>> errors;
  /// False for a few programs that use inexact columns freely. They are there for the library to
  /// agree with itself.
  bool errors_are_bounded = true;
};

Scenario make_scenario(Profile profile, std::uint64_t seed);

}  // namespace reference
