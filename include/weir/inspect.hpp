#pragma once

// What a program does with its rows, for a host that reads them for it or shows it to people.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/engine.hpp"
#include "weir/program.hpp"
#include "weir/schema.hpp"

namespace weir {

/// What a plan does with one input column. None of it depends on the column's kind.
struct ColumnUse {
  bool read = false;      ///< If not, it may hold anything, or be left out as `ColumnView{}`.
  bool key = false;       ///< It reaches a KeyedPipeline unchanged, as a key.
  bool computed = false;  ///< Arithmetic is done on it, so it cannot be text.
};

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

/// Whether all state that the program has with the columns `from` is restored with the columns
/// `to`.
bool restores_all(const Program& program, const Schema& from, const Schema& to, Order order);

/// The plan for a person to read: order checks, stages, steps, outputs, and the bytes a key.
std::string describe_plan(const Program& program, const Schema& schema, Order order);

/// A program's operators and connections, with its prototypes expanded.
struct Outline {
  struct Operator {
    std::string id;
    std::string type;
    std::vector<Outline> inner;  ///< The one that a composite holds.
  };

  std::vector<Operator> operators;  ///< The first stands for the outside, and feeds the entry.
  std::vector<std::pair<std::size_t, std::size_t>> connections;  ///< From one of those to another.
  std::vector<std::size_t> outputs;
};

Outline outline(const Program& program);

/// The same for Graphviz.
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
