#pragma once

// A program after loading: operators with typed ports, and connections between them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "operators/plan/plan.hpp"
#include "weir/limits.hpp"
#include "weir/program.hpp"
#include "weir/schema.hpp"

namespace weir {

class Lowering;
struct ActorPlan;
struct Graph;

using Streams = std::vector<Stream>;
using Inputs = std::span<const Stream>;

/// How an operator takes its inputs.
enum class Intake : std::uint8_t {
  kMatched,   ///< One message from each, at the same time. Any operator with one input.
  kThrough,   ///< Each port is wired to its own output.
  kSeparate,  ///< One message of any port at a time.
  kQueued,    ///< Its actor decides.
};

/// How many messages a port may carry in one step.
enum class Pace : std::uint8_t {
  kSingle,  ///< At most one.
  kRising,  ///< Several, at strictly rising times.
  kAny,
};

/// What one input means to the Latest operators behind it.
struct AsOf {
  std::vector<std::size_t> leaders;  ///< The inputs that feed the i2 of one whose i1 this feeds.
  std::size_t rank = 0;              ///< At equal times, messages of a lower rank go first.
  bool emits = true;                 ///< If not, its messages only leave values to look up.
};

/// The rows that one input gives a KeyedPipeline.
struct KeyedRows {
  ValueId mask = kNone;
  ValueId time = kNone;
  std::vector<StreamColumn> key;
  Time ttl = 0;  ///< 0 if their keys are kept for ever.
};

struct Operator {
  std::string id;
  std::string type;
  std::string parameters;        ///< Its type and fields, in one spelling.
  std::uint64_t feed = 0;        ///< See lineage.hpp.
  std::vector<PortType> inputs;  ///< Data inputs, then control inputs.
  std::size_t controls = 0;
  std::vector<PortType> outputs;

  Intake intake = Intake::kMatched;
  Pace pace = Pace::kSingle;  ///< Of its outputs, for one message or matched row.
  bool total = false;         ///< Emits on every output for every row.
  bool stateless = false;     ///< And at the row's time.
  bool memoryless = false;    ///< Not `stateless`, yet no result depends on an earlier message.
  bool shifts_time = false;
  std::optional<std::size_t> clock_input;  ///< The input whose times it emits at, if only one.
  bool needs_order = false;
  bool order_sensitive = false;  ///< Its results depend on when, within a step, it is run.
  bool row_by_row = false;       ///< Its kernels are right only for one row at a time.
  bool closes_bars = false;      ///< It must see each advance of time.
  std::vector<AsOf> as_of;       ///< By input, if it is a Latest or holds one.

  /// Adds its kernels to a plan, for inputs that are in the same rows. Of a kSeparate operator's
  /// inputs no two are in the same row.
  std::function<Streams(Lowering&, Inputs)> lower;
  /// For an operator that keeps or makes messages itself. With both, `lower` is used where the
  /// inputs are known to arrive together.
  std::function<ActorPlan(Lowering&, Inputs)> act;
  /// For a KeyedPipeline: what it makes of a stream on that input. It adds no state.
  std::function<KeyedRows(Lowering&, std::size_t, const Stream&)> keyed_rows;

  std::shared_ptr<const Graph> inner;  ///< A composite's.

  [[nodiscard]] std::size_t data_inputs() const noexcept { return inputs.size() - controls; }
  [[nodiscard]] bool holds_latest() const noexcept { return !as_of.empty(); }
  /// Whether it runs last in a step, so as to have all of the step's messages.
  [[nodiscard]] bool waits() const noexcept {
    return holds_latest() && intake == Intake::kSeparate;
  }
};

struct Endpoint {
  std::size_t op;
  std::size_t port;

  bool operator==(const Endpoint&) const = default;
};

struct Connection {
  Endpoint from;
  Endpoint to;
};

/// How one operator is run; see flow.hpp.
enum class Mode : std::uint8_t {
  kColumns,     ///< Kernels over whole frames.
  kMatchFirst,  ///< Its inputs are paired through queues, and then as kColumns.
  kActor,       ///< Its actor, alone, between kernels.
  kMachine,     ///< Message by message, with the other members of its machine.
};

inline constexpr std::size_t kNoClock = ~std::size_t{0};

/// Operators that run message by message, in the order that the specification gives.
struct MachineFlow {
  /// What the operators outside it do to it within a step, in order.
  struct Event {
    std::size_t connection;
    bool runs;  ///< Runs the connection's target; otherwise gives it the message.
  };

  std::vector<std::size_t> members;
  std::vector<Event> events;
};

struct OperatorFlow {
  Mode mode = Mode::kColumns;
  std::size_t machine = 0;
  std::vector<std::vector<std::size_t>> sources;  ///< By input: its connections.
  std::vector<std::size_t> targets;               ///< Connections from it, in order.
  std::vector<std::size_t> input_clocks;
  std::vector<std::size_t> output_clocks;
  std::vector<Pace> input_paces;
  std::vector<Pace> output_paces;
  bool needs_order = false;
  bool keeps_state = false;
  bool punctual = false;
  /// By output: the outside port in whose front it is. A port's front is the kernels that its rows
  /// pass before any state.
  std::vector<std::optional<std::size_t>> front;
};

/// Where the rows of one outside port go. `entries` and `ordered` are KeyedPipelines.
struct PortFlow {
  std::vector<Endpoint> entries;      ///< The inputs that its front feeds, in the flow's order.
  std::vector<std::size_t> ordered;   ///< The later ones that need order, and any with a Latest.
  std::vector<std::size_t> stateful;  ///< All that it reaches that keep state, of any type.
  /// Whether it reaches no state but through `entries`, and nothing else after them needs order.
  bool only_keyed = false;
};

struct Flow {
  std::vector<OperatorFlow> operators;
  /// Each operator after its sources; a machine's members are together.
  std::vector<std::size_t> order;
  std::vector<MachineFlow> machines;
  std::vector<PortFlow> ports;             ///< By outside port.
  std::vector<AsOf> as_of;                 ///< The same, if the graph holds a Latest.
  std::optional<std::size_t> needs_order;  ///< The first operator that does.
  bool closes_bars = false;
  bool keeps_state = false;  ///< Whether a result can depend on an earlier step.
};

struct Graph {
  /// The first operator stands for the outside: its outputs are connected to the entry.
  static constexpr std::size_t kOutside = 0;

  [[nodiscard]] std::span<const PortType> inputs() const noexcept {
    return operators[kOutside].outputs;
  }
  [[nodiscard]] PortType type_of(Endpoint output) const noexcept {
    return operators[output.op].outputs[output.port];
  }

  std::vector<Operator> operators;
  std::vector<Connection> connections;
  std::size_t entry = 0;
  std::vector<Endpoint> outputs;
  Flow flow;
  std::uint64_t results = 0;  ///< See lineage.hpp.

  // Of the outermost graph only.
  Limits limits;
  std::vector<std::string> warnings;
};

const Graph& graph_of(const Program& program) noexcept;

const char* name_of(PortType type) noexcept;
std::optional<PortType> port_type_named(std::string_view name) noexcept;

constexpr bool is_vector(PortType type) noexcept {
  return type == PortType::kVectorNumber || type == PortType::kVectorBoolean;
}

}  // namespace weir
