#pragma once

// What the command needs to know of a program beyond the public API.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "operators/base/column_use.hpp"
#include "weir/engine.hpp"
#include "weir/program.hpp"
#include "weir/schema.hpp"

namespace weir {

struct InputColumn {
  std::size_t port = 0;
  std::size_t column = 0;
};

struct PlanSummary {
  std::vector<std::vector<ColumnUse>> inputs;  ///< By port and column.
  std::vector<Output> outputs;
  /// By output and column: the input column that it is a copy of.
  std::vector<std::vector<std::optional<InputColumn>>> copies;
  /// By port: whether a row is late against its key's last row, rather than its port's.
  std::vector<bool> ordered_per_key;
  bool keeps_state = true;  ///< False if no result can depend on an earlier row.
  /// By port: the columns, in the key's order, within whose values rows must be in time order.
  /// Empty if the whole port must be. The lists of different ports correspond.
  std::vector<std::vector<std::size_t>> key_columns;
  /// By port: of rows at one time, those of a lower rank must go first.
  std::vector<std::size_t> rank;
  std::optional<Time> shortest_ttl;  ///< In ticks.
  bool uses_durations = false;       ///< Whether any field or formula gives a length of time.
};

/// Compiles the program, and throws as Engine's constructor does.
PlanSummary summarize(const Program& program, const Schema& schema, Order order = Order::kPerKey);

/// The narrowest schema that the program accepts: number columns named x0, x1, ..., or as the
/// program names them, and ticks of a nanosecond.
Schema narrowest_schema(const Program& program);

/// The plan for a person to read: order checks, stages, steps, outputs, and the bytes a key.
std::string describe_plan(const Program& program, const Schema& schema, Order order);

/// The program's operators and connections for Graphviz.
std::string to_dot(const Program& program);

/// One operator type's entry in the reference.
struct OperatorHelp {
  struct Field {
    std::string name;
    std::string accepts;   ///< "integer ≥ 1"
    std::string fallback;  ///< As JSON; empty if the field is required.
    std::string help;
  };

  std::string type;
  std::string group;  ///< "Arithmetic", "Windows", ...
  std::string ports;  ///< "number → number"
  std::string help;
  std::vector<Field> fields;
};

/// Every type, group by group.
std::vector<OperatorHelp> operator_reference();

}  // namespace weir
