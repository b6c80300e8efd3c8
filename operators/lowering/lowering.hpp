#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "operators/kernels/vector_math.hpp"
#include "operators/plan/plan.hpp"
#include "operators/program/graph.hpp"
#include "weir/duration.hpp"
#include "weir/engine.hpp"
#include "weir/inspect.hpp"

namespace weir {

class BarGrid;
class StateMatcher;

/// What one compilation's plans have in common: the outermost, and those inside its nodes.
struct Compilation {
  /// Thrown in place of an Error when the caller wants to learn what columns a port needs.
  struct TooNarrow {
    std::uint32_t input_column;  ///< Any column of the narrow port.
    std::size_t more;            ///< If 0, it is that column that should have the name.
    std::string name;            ///< The name that was asked for, if any.
  };

  const Limits& limits;
  const Schema& schema;
  Order order;
  bool exploring = false;
  bool tracks_changes = false;
  const StateMatcher* matcher = nullptr;
  std::vector<std::string> column_names;  ///< All ports' columns, as a snapshot names them.

  std::vector<ColumnUse> uses;
  /// Input columns that meet in one stream, and so must be of one kind.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> twins;
  std::vector<std::shared_ptr<const BarGrid>> grids;  ///< One for each operator with bars.
  bool bars_follow_input = true;                      ///< Whether all see the input's own times.
  /// The routes of each KeyedPipeline's key.
  std::map<const Operator*, std::vector<ValueId>> routes;
  std::optional<Time> shortest_ttl;
  bool uses_durations = false;
  std::size_t keyed_grids = 0;  ///< How many of `grids` are in outermost KeyedPipelines.
  std::size_t plan_bytes = 0;
};

/// How the late rows of one input of a KeyedPipeline are told.
enum class KeyOrder : std::uint8_t { kUnchecked, kNotEarlier, kLater };

/// The rows of one input, each of which is late if it is behind that input's last of its key.
struct KeyCheck {
  ValueId mask = kNone;
  KeyOrder order = KeyOrder::kUnchecked;
  std::size_t port = 0;
  std::vector<std::size_t> leaders;  ///< The ports of other checks that it must not be behind.
};

/// Builds a Plan. Equal nodes are merged as they are added.
class Lowering {
 public:
  /// Where the operator that is being lowered stands. A composite changes it for its own.
  struct Context {
    ScopeId scope = 0;
    ValueId slots = Plan::kRootSlots;
    /// Advances of time. Its one column is the time by which bars must end to be closed.
    Stream advance;
    ValueId highest_time = kNone;  ///< The input's highest time so far, in every row.
    bool input_times = true;       ///< Whether the operator's messages are at the input's times.
    std::string path;              ///< The ids of the composites around it: "per_key/".
    const Operator* op = nullptr;
    std::vector<KeyCheck> key_checks;  ///< A check for each of its inputs, or none.

    // What tells its state from any other in a snapshot.
    std::string stored_path;    ///< The path, with slashes in ids escaped.
    std::uint64_t lineage = 0;  ///< A hash of the composites around it.
    Sources sources;            ///< The input columns that it has computed with so far.
    std::string formula;        ///< The term in hand, if it is an Expression.
    std::map<std::string, std::size_t> parts_of_kind;
  };

  /// An `inner` plan runs inside another's node, so its root scope has many slots.
  Lowering(Compilation& shared, bool inner);

  Compilation& compilation;
  Context context;
  Plan plan;

  [[nodiscard]] bool scope_is_global() const noexcept { return context.scope == 0 && !inner_; }

  // Nodes.

  ValueId value(ValueClass type);
  /// Adds `node`, which also writes new values of these classes. The result is valid until the
  /// next.
  Node& add(Node node, const std::vector<ValueClass>& writes = {});
  /// The same, unless the plan has a node with an equal operation and reads that is restored from
  /// the same state. A node that is `kept` has effects, and so equals no other.
  Node& find_or_add(Node node, const std::vector<ValueClass>& writes);
  /// Finds or adds a node that has no state, and returns the one value that it writes.
  ValueId compute(Node node, ValueClass type) {
    return find_or_add(std::move(node), {type}).writes[0];
  }
  /// A node in the current scope, whose first two reads are `mask` and the slots. `part` is the
  /// stored form of its states.
  [[nodiscard]] Node stateful(Operation operation, std::optional<Part> part, ValueId mask,
                              std::vector<ValueId> reads, std::vector<StateId> states);

  /// A piece of each slot of the current scope.
  StateId state(std::vector<std::byte> image, bool bulky = false);
  template <class T>
  StateId state(const T& first = {}, std::size_t count = 1) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= sizeof(Cell));
    charge(sizeof(T) * count);
    std::vector<std::byte> image(sizeof(T) * count);
    const auto bytes = std::as_bytes(std::span(&first, 1));
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(&image[i * sizeof(T)], bytes.data(), bytes.size());
    return state(std::move(image), count > 4);
  }
  /// A new scope inside the current one.
  ScopeId scope();

  // Owners of state; see ownership.cpp.

  /// Makes `part` the current operator's, and finds what it is restored from.
  void own(Part& part, const Sources& sources);
  void own_incidental(Part& part, std::string id);
  [[nodiscard]] std::string stored_id() const;
  /// Moves the context into the current operator's own graph.
  void enter_composite();
  /// These carry sources across an operator. The first returns those of its scalar inputs.
  Sources note_inputs(Inputs inputs);
  void note_outputs(Streams& outputs, const Sources& scalar_inputs);

  // Columns.

  ValueId constant(double number);
  ValueId math(Math function, ValueId a, ValueId b = kNone, ValueId c = kNone);
  /// `a` in the rows of `mask` and `b` in the others, for cells of any kind.
  ValueId choose(ValueId mask, ValueId a, ValueId b);
  /// The column as numbers: it converts an integer, and refuses text.
  ValueId number(const StreamColumn& column);
  ValueId number(const Stream& scalar) { return number(scalar.columns.front()); }
  /// Refuses text, for a kernel that converts cells itself.
  void require_number(const StreamColumn& column);

  // Masks.

  ValueId where(ValueId mask, ValueId condition);
  /// The rows of both masks. Here kNone means every row.
  ValueId both(ValueId a, ValueId b) { return combine(a, b, true); }
  /// The rows of either mask. Here kNone means no row.
  ValueId either(ValueId a, ValueId b) { return combine(a, b, false); }
  /// Notes that one mask lies within another, which lets both() and either() skip a node.
  void declare_within(ValueId part, ValueId whole) { wholes_[part].push_back(whole); }

  // Streams.

  /// `like`'s messages in the rows of `mask`, with this number as the operator's value.
  [[nodiscard]] Stream scalar(const Stream& like, ValueId number, ValueId mask = kNone) const;
  /// New values for a stream of this shape, that a node or the caller will write. They are
  /// appended to `values`.
  Stream fresh_stream(const Stream& shape, bool may_lack_cells, std::vector<ValueId>& values);
  /// `field` is what asked for it.
  const StreamColumn& column(const Stream& vector, std::size_t index, const std::string& field);
  /// An exact match, or else one in another case. `asker` is where the name stands.
  const StreamColumn& named_column(const Stream& vector, const std::string& name,
                                   const std::string& asker);
  /// Whether it is the mask of an input column of the program.
  [[nodiscard]] bool is_input_mask(ValueId id) const;
  void mark_key(const StreamColumn& column);
  void check_width(const Stream& vector) const;
  /// Checks that two streams may share a port.
  void unite(const Stream& a, const Stream& b);

  [[nodiscard]] Time ticks(const Duration& length, const std::string& field) const;
  /// "operator 'per_key/mean' (MovingAverage)"
  [[nodiscard]] std::string place() const;
  /// Throws an Error (kSchema) that names the operator.
  [[noreturn]] void fail(const std::string& problem) const;
  /// Counts towards Limits::plan_bytes.
  void charge(std::size_t bytes);

 private:
  [[nodiscard]] bool is_within(ValueId part, ValueId whole) const;
  ValueId add_math(Math function, std::vector<ValueId> reads,
                   std::array<std::optional<double>, 3> constants);
  ValueId combine(ValueId a, ValueId b, bool intersect);
  void claim(Part& part, Owner owner, const Sources& sources);

  bool inner_;
  std::unordered_multimap<std::uint64_t, std::size_t> known_nodes_;  // Indices, by hash.
  std::unordered_map<ValueId, double> constants_;
  std::unordered_map<ValueId, std::vector<ValueId>> wholes_;
};

/// Restores a Lowering's context when it goes out of scope.
class SavedContext {
 public:
  explicit SavedContext(Lowering& lowering) : lowering_(lowering), saved_(lowering.context) {}
  SavedContext(const SavedContext&) = delete;
  SavedContext& operator=(const SavedContext&) = delete;
  ~SavedContext() { lowering_.context = std::move(saved_); }

 private:
  Lowering& lowering_;
  Lowering::Context saved_;
};

/// Adds the current operator's nodes, for inputs that are in the same rows.
Streams lower_operator(Lowering& lowering, Streams inputs);

/// Clears the routes of streams whose messages may be from other rows than the one in hand.
void forget_routes(Streams& streams);
/// Clears those of an operator's inputs, if they are merged or wait for each other across clocks.
void forget_mixed_routes(const Operator& op, const OperatorFlow& flow, Streams& inputs);

/// Makes `op` the current operator. `input_times` is that of its graph as a whole.
void enter_operator(Lowering& lowering, const Graph& graph, std::size_t op, bool input_times);

void add_sources(Sources& to, const Sources& more);
/// The names of a vector's columns as a snapshot has them. Case matters only if two differ in it.
std::vector<std::string> stored_names(std::span<const StreamColumn> columns);

/// Appends all the values that a stream refers to.
void list_values(const Stream& stream, std::vector<ValueId>& values);

/// Makes a lowered plan ready to run: removes the nodes that no output needs, lays out the slots,
/// splits the nodes into those before, in and after the shards (unless `inner`), and gives each
/// value a register.
Plan schedule(Lowering&& lowering, bool inner);

}  // namespace weir
