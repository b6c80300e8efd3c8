#include "tests/reference/interpreter/interpreter.hpp"

#include <algorithm>
#include <set>

#include "tests/reference/interpreter/bytecode.hpp"
#include "tests/reference/interpreter/clocks.hpp"
#include "tests/reference/interpreter/keyed.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

bool is_stateless(const Node& node) {
  if (node.type.starts_with("Fused")) return Machine(node.fields["bytecode"]).is_stateless();
  if (node.type == "Expression") return is_stateless_expression(node);
  return static_cast<bool>(make_stateless(node));
}

bool takes_vector(const Node& node, std::size_t port) {
  const Json& types = node.either("portTypes", "input_port_types");
  const Json& type =
      types.is_null() ? node.either("portType", "input_port_type") : types.items().at(port);
  return type.text().starts_with("vector") ||
         node.is({"VectorExtract", "VectorProject", "TimestampExtract", "TopK", "KeyedVariable",
                  "KeyedPipeline", "FusedExpressionVector", "BurstAggregate", "Expression",
                  "Latest"});
}

/// Walks from `input` through stateless operators, and adds the others that it meets to `met`.
void walk(const Graph& graph, Endpoint input, std::set<std::size_t>& passed,
          std::vector<Endpoint>& met) {
  const Node& node = graph.nodes[input.node];
  const bool by_port = node.is({"Input", "Output"});
  bool through = by_port || (is_stateless(node) && common_clock(node.input_clocks));
  for (std::size_t port = 0; port < node.inputs(); ++port) {
    if ((!by_port || port == input.port) && graph.has_fan_in({input.node, port})) through = false;
  }
  if (!through) {
    met.push_back(input);
  } else if (by_port || passed.insert(input.node).second) {
    for (const auto& [from, to] : graph.connections) {
      if (from.node == input.node && (!by_port || from.port == input.port)) {
        walk(graph, to, passed, met);
      }
    }
  }
}

std::optional<Endpoint> sole_keyed_pipeline(const Graph& graph, std::size_t port) {
  std::set<std::size_t> passed;
  std::vector<Endpoint> met;
  walk(graph, {graph.entry.node, port}, passed, met);
  if (met.size() != 1) return std::nullopt;
  const std::size_t keyed = met.front().node;
  if (graph.nodes[keyed].type != "KeyedPipeline") return std::nullopt;
  for (std::size_t input = 0; input < graph.nodes[keyed].inputs(); ++input) {
    if (graph.has_fan_in({keyed, input})) return std::nullopt;
  }
  for (const std::size_t later : graph.downstream(keyed)) {
    if (needs_order(graph.nodes[later])) return std::nullopt;
  }
  return met.front();
}

/// Where an operator copies a column of an input to: output ports, and columns there.
std::set<std::pair<std::size_t, std::size_t>> copies(const Node& node, std::size_t port,
                                                     std::size_t column) {
  std::set<std::pair<std::size_t, std::size_t>> places;
  if (node.is({"Input", "Output", "Join", "TopK"})) places.emplace(port, column);
  if (node.type == "VectorCompose") places.emplace(0, port);
  if (node.type == "VectorExtract" && node.fields["index"].count() == column) places.emplace(0, 0);
  if (node.type == "Demultiplexer" && port == 0) {
    for (std::size_t output = 0; output < node.outputs; ++output) places.emplace(output, column);
  }
  const std::vector<std::size_t> projected = node.fields["indices"].counts();
  for (std::size_t i = 0; i < projected.size(); ++i) {
    if (projected[i] == column) places.emplace(0, i);
  }
  return places;
}

/// Whether a column that arrives at `input` is copied into some KeyedPipeline's key. Copies are
/// followed into composites, but not out of them, nor around cycles.
bool becomes_key(const Graph& graph, Endpoint input, std::size_t column) {
  const Node& node = graph.nodes[input.node];
  if (node.type == "KeyedPipeline") {
    const std::vector<std::size_t> columns = key_columns(node, input.port);
    if (std::count(columns.begin(), columns.end(), column) > 0) return true;
  }
  if (node.inner && input.port < node.data_inputs) {
    const Endpoint entry = node.inner->entry;
    return becomes_key(*node.inner, {entry.node, entry.port + input.port}, column);
  }
  for (const auto& [port, place] : copies(node, input.port, column)) {
    if (graph.downstream(input.node).contains(input.node)) break;
    for (const auto& [from, to] : graph.connections) {
      if (from == Endpoint{input.node, port} && becomes_key(graph, to, place)) return true;
    }
  }
  return false;
}

bool starts_with_input(const Graph& graph) { return graph.nodes[graph.entry.node].type == "Input"; }

/// The latest end of a bar that holds `time`, among all that an advance reaches.
Time last_bar_end(const Graph& graph, Time time) {
  Time end = time;
  for (const std::size_t index : graph.bar_closers) {
    const Node& node = graph.nodes[index];
    const Time interval = node.fields["interval"].integer();
    end = std::max(
        end, node.inner ? last_bar_end(*node.inner, time) : bar_start(time, interval) + interval);
  }
  return end;
}

}  // namespace

Interpreter::Interpreter(const Json& program, Order order, std::optional<Time> lateness)
    : graph_(load_graph(program, &highest_)),
      order_(order),
      lateness_(lateness),
      instance_(graph_) {
  for (std::size_t port = 0; port < graph_.nodes[graph_.entry.node].data_inputs; ++port) {
    std::optional<Endpoint> keyed = sole_keyed_pipeline(graph_, port);
    if (starts_with_input(graph_) ? order == Order::kStrict
                                  : keyed && !starts_with_input(*graph_.nodes[keyed->node].inner)) {
      keyed.reset();
    }
    keyed_by_.push_back(keyed);
  }
}

bool Interpreter::needs_ordered_time() const {
  return std::ranges::any_of(graph_.nodes, needs_order);
}

void Interpreter::push(const InputRow& row) {
  const std::size_t before = trace_.outputs.size();
  try {
    if (row.call == Call::kPush) take_row(row);
    if (row.call == Call::kAdvance) advance(row.time);
    if (row.call == Call::kFinish) finish();
  } catch (const Unspecified&) {
    trace_.outputs.resize(before);
    throw;
  }
}

void Interpreter::take_row(const InputRow& row) {
  const std::size_t number = rows_++;
  if (lacks_key(row)) return trace_.skipped.push_back({number, "missing key"});
  if (!takes_vector(graph_.nodes[graph_.entry.node], row.port) && is_missing(row.cells[0])) return;
  if (row.time < advanced_to_) return trace_.skipped.push_back({number, "late"});
  highest_ = std::max(highest_, row.time);
  const std::optional<Time> last = last_time(row);
  if (last && (row.time < *last || (row.time == *last && order_ == Order::kStrict))) {
    return trace_.skipped.push_back({number, "late"});
  }
  last_times_[row.port] = row.time;

  instance_.give(row.port, row.time, row.cells);
  report(instance_.step());
  if (lateness_) advance(highest_ - *lateness_);
}

void Interpreter::advance(Time time) {
  if (time <= advanced_to_) return;
  advanced_to_ = time;
  report(instance_.advance({time, time}));
}

void Interpreter::finish() {
  if (highest_ == kNever || graph_.bar_closers.empty()) return;
  advanced_to_ = std::max(advanced_to_, last_bar_end(graph_, highest_));
  report(instance_.advance({advanced_to_, std::numeric_limits<Time>::max()}));
}

void Interpreter::report(const Collected& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto [node, port] = graph_.outputs[i];
    for (const Message& message : outputs[i]) {
      trace_.outputs.push_back(
          {port_name(graph_.nodes[node].id, port), message.time, message.value});
    }
  }
}

bool Interpreter::lacks_key(const InputRow& row) const {
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (is_missing(row.cells[column]) &&
        becomes_key(graph_, {graph_.entry.node, row.port}, column)) {
      return true;
    }
  }
  return false;
}

std::optional<Time> Interpreter::last_time(const InputRow& row) const {
  if (order_ == Order::kArrival) return std::nullopt;
  const std::optional<Endpoint> keyed = keyed_by_.at(row.port);
  if (!keyed) {
    if (!starts_with_input(graph_) || !last_times_.contains(row.port)) return std::nullopt;
    return last_times_.at(row.port);
  }
  // All that is on the way there is stateless, so a fresh copy shows what would arrive.
  Instance rehearsal(graph_);
  rehearsal.give(row.port, row.time, row.cells);
  const Queue arrived = rehearsal.step_up_to(*keyed);
  return arrived.empty() ? std::nullopt : instance_.last_time_of_key(*keyed, arrived.front());
}

}  // namespace reference
