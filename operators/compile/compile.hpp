#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/lowering/lowering.hpp"
#include "operators/plan/plan.hpp"
#include "operators/stored/state_matcher.hpp"
#include "weir/program.hpp"

namespace weir {

/// A program compiled for one schema. Immutable.
///
/// The plan's inputs are the ports, then the advances of time, then a stream whose only value is
/// the highest time so far.
struct CompiledProgram {
  struct InputPort {
    std::vector<Column> columns;  ///< A port that takes no rows has none.
    std::vector<ColumnUse> uses;
    KeyOrder order = KeyOrder::kUnchecked;  ///< How a row is checked against the port's last.
    /// Where `order` is checked, a row is also late if it is earlier than the last of these ports.
    std::vector<std::size_t> leaders;
    bool ordered_per_key = false;
    /// The columns within whose values order matters; none if it matters across the port.
    std::vector<std::size_t> order_columns;
    std::size_t rank = 0;  ///< Of rows at one time, those of a lower rank must go first.
    /// The columns that are the first KeyedPipeline's key; none if it is computed.
    std::vector<std::size_t> key_columns;
  };

  [[nodiscard]] const Stream& advance() const noexcept { return plan.inputs[ports.size()]; }
  [[nodiscard]] ValueId highest_time() const noexcept { return plan.inputs.back().time; }
  [[nodiscard]] const Limits& limits() const noexcept { return graph_of(program).limits; }

  [[nodiscard]] Layout layout() const { return {schema.tick.count(), plan.parts}; }

  Program program;
  Schema schema;
  Plan plan;
  std::vector<InputPort> ports;
  std::vector<Output> outputs;
  std::vector<std::shared_ptr<const BarGrid>> grids;
  bool bars_follow_input = true;
  bool keeps_state = true;  ///< False if no result can depend on an earlier row.
  std::optional<Time> shortest_ttl;
  bool uses_durations = false;
  std::shared_ptr<const StateMatcher> matcher;  ///< It owns its parts' sources.
};

struct CompileOptions {
  Order order = Order::kPerKey;
  bool exploring = false;
  bool tracks_changes = false;  ///< StageState::begin() needs this.
  /// The state that it will start from.
  const Layout* stored = nullptr;
};

/// Throws an Error (kSchema) if the program does not fit the schema. While `exploring`, a vector
/// that is too narrow throws Compilation::TooNarrow.
std::shared_ptr<const CompiledProgram> compile(const Program& program, const Schema& schema,
                                               const CompileOptions& options);

}  // namespace weir
