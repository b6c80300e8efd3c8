#pragma once

// A plan is a list of nodes in single-assignment form. Each reads columns and masks that earlier
// nodes wrote, and writes new ones. It is immutable; every thread makes its own kernels from it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "operators/plan/operation.hpp"
#include "operators/stored/manifest.hpp"
#include "weir/limits.hpp"
#include "weir/schema.hpp"

namespace weir {

/// Indices into a Plan's lists.
using ValueId = std::uint32_t;
using ScopeId = std::uint32_t;
using StateId = std::uint32_t;
inline constexpr std::uint32_t kNone = ~std::uint32_t{0};

/// Numbers never share a register with other cells: vector code also computes on masked-out rows,
/// and a stale pointer there would read as a slow subnormal. A text column is valid in every row,
/// masked out or not, so that it can be copied without knowing its mask.
enum class ValueClass : std::uint8_t { kNumber, kBits, kText, kMask };

constexpr ValueClass class_of(Kind kind) noexcept {
  if (kind == Kind::kNumber) return ValueClass::kNumber;
  return kind == Kind::kText ? ValueClass::kText : ValueClass::kBits;
}

constexpr const char* name_of(Kind kind) noexcept {
  if (kind == Kind::kNumber) return "a number";
  return kind == Kind::kText ? "text" : "an int64";
}

struct PlanValue {
  ValueClass type;
  /// kNoRegister for an input that nothing reads.
  Register at = kNoRegister;
};

/// A piece of every slot of a scope.
struct PlanState {
  ScopeId scope;
  std::vector<std::byte> image;  ///< The bytes that it has in a fresh slot.
  bool bulky = false;            ///< Bulky pieces, such as a window's values, go last.
  std::size_t offset = 0;
};

/// A set of slots: one for each key or segment. Scope 0 has a single slot.
struct PlanScope {
  std::string operator_id;
  ScopeId parent = kNone;
  std::vector<ValueId> keys;    ///< The key's columns; none if its slots are segments.
  std::vector<ValueId> routes;  ///< Each key column's StreamColumn::route.
  std::vector<Kind> key_kinds;
  std::vector<std::uint32_t> key_copies;  ///< Each key column's StreamColumn::copy_of.
  std::vector<ValueId> inputs;            ///< The outer values that its operators may read.
  /// The bar's start and the key, which order the rows that an advance makes; none without bars.
  std::vector<ValueId> due_order;
  std::vector<std::byte> image;  ///< A fresh slot.
  std::size_t hot_bytes = 0;     ///< The length of a slot without its bulky pieces.
  bool sharded = false;
  std::string why_not_sharded;
};

/// One step of a plan. Its operation, its reads and what it is restored from decide its results.
struct Node {
  Operation operation;
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
  std::vector<StateId> states;
  Parts parts;              ///< The stored form of its states.
  ScopeId scope = kNone;    ///< The scope that holds this node's state; kNone if it has none.
  ScopeId opens = kNone;    ///< The scope whose slots it finds.
  bool kept = false;        ///< A kept node runs even if nothing reads what it writes.
  bool expands = false;     ///< Whether it may make several rows of one; see Expansion.
  std::string operator_id;  ///< The operator that first asked for it, with its path.
  std::string place;        ///< That operator, as an error names it.

  /// The node as a function of one row, in which a mask is 1 or 0, if it can be one. A node that is
  /// `kept` gives a negative integer where its kernel would fail.
  struct OnCells {
    CellFunction function = nullptr;
    std::array<Cell, 3> constants{};  ///< The operands that it does not read.
  };
  OnCells on_cells;
};

/// The values that are live between two nodes, and so must be copied where a frame ends.
struct Cut {
  std::vector<Register> columns;  ///< These include the origins, but no text.
  std::vector<Register> texts;
  std::vector<Register> masks;
};

/// The input columns that a column is computed from, in the order of their use.
using Sources = std::vector<std::uint32_t>;

/// One column of a stream of messages.
struct StreamColumn {
  std::string name;
  Kind kind = Kind::kNumber;
  ValueId value = kNone;
  ValueId present = kNone;        ///< A mask; kNone if the column is never missing.
  std::uint32_t copy_of = kNone;  ///< An input column, numbered across all ports.
  bool is_time = false;
  Sources sources;
  /// If it holds part of its row's key: the outermost plan's value that does so in every row. Keys
  /// with the same routes are the same key, whatever copies were made on the way.
  ValueId route = kNone;
};

/// The messages on one port: at most one in each row of a frame.
struct Stream {
  ValueId mask = kNone;  ///< kNone if there never is one.
  ValueId time = kNone;
  /// The step that a message came from, which tells apart messages of equal time.
  ValueId tag = kNone;
  std::vector<StreamColumn> columns;

  [[nodiscard]] bool silent() const noexcept { return mask == kNone; }
  /// "{mask time tag; name value present; ...}"
  [[nodiscard]] std::string spell() const;
};

/// "v3 - v7", where a dash is kNone.
std::string spell_values(std::vector<ValueId> values);

struct Plan {
  static constexpr ValueId kOrigins = 0;
  static constexpr ValueId kRootSlots = 1;

  [[nodiscard]] Register at(ValueId id) const noexcept {
    return id == kNone ? kNoRegister : values[id].at;
  }

  [[nodiscard]] bool expands_before(std::size_t end) const noexcept {
    return std::ranges::any_of(std::span(nodes).first(end), &Node::expands);
  }
  /// All that one of its nodes is: "v9 = math(function: Add, b: 2) of v4".
  [[nodiscard]] std::string spell(const Node& node) const;

  std::vector<PlanValue> values;
  std::vector<PlanState> states;
  std::vector<PlanScope> scopes;
  std::vector<Node> nodes;
  Parts parts;  ///< The root scope's parts, and the detached ones.
  std::vector<Stream> inputs;
  std::vector<Stream> outputs;

  /// Nodes before `shard_begin` run on the producer, those from `shard_end` after the merge.
  std::size_t shard_begin = 0;
  std::size_t shard_end = 0;
  ScopeId shard_scope = kNone;      ///< The scope whose key picks the worker.
  std::vector<ScopeId> due_scopes;  ///< The sharded scopes that close bars, in order.
  Cut to_workers;
  Cut from_workers;
  /// For each node that expands, in order: what it must carry into its new frame.
  std::vector<Cut> carried;

  std::size_t column_registers = 0;
  std::size_t mask_registers = 0;
};

}  // namespace weir
