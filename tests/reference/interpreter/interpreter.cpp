#include "tests/reference/interpreter/interpreter.hpp"

#include <algorithm>
#include <set>

#include "tests/reference/interpreter/bytecode.hpp"
#include "tests/reference/interpreter/clocks.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

bool is_stateless(const Node& node) {
  if (node.type.starts_with("Fused")) return Machine(node.fields["bytecode"]).is_stateless();
  return static_cast<bool>(make_stateless(node));
}

bool takes_vector(const Node& node, std::size_t port) {
  const Json& types = node.either("portTypes", "input_port_types");
  const Json& type =
      types.is_null() ? node.either("portType", "input_port_type") : types.items().at(port);
  return type.text().starts_with("vector") ||
         node.is({"VectorExtract", "VectorProject", "TimestampExtract", "TopK", "KeyedVariable",
                  "KeyedPipeline", "FusedExpressionVector", "BurstAggregate"});
}

bool has_fan_in(const Graph& graph, Endpoint input) {
  const bool outside =
      input.node == graph.entry.node && input.port < graph.nodes[input.node].data_inputs;
  return std::count_if(graph.connections.begin(), graph.connections.end(),
                       [&](const Connection& c) { return c.to == input; }) > (outside ? 0 : 1);
}

/// Walks from `input` through stateless operators, and adds the others that it meets to `met`.
void walk(const Graph& graph, Endpoint input, std::set<std::size_t>& passed,
          std::set<std::size_t>& met) {
  const Node& node = graph.nodes[input.node];
  const bool by_port = node.is({"Input", "Output"});
  bool through = by_port || (is_stateless(node) && common_clock(node.input_clocks));
  for (std::size_t port = 0; port < node.inputs(); ++port) {
    if ((!by_port || port == input.port) && has_fan_in(graph, {input.node, port})) through = false;
  }
  if (!through) {
    met.insert(input.node);
  } else if (by_port || passed.insert(input.node).second) {
    for (const auto& [from, to] : graph.connections) {
      if (from.node == input.node && (!by_port || from.port == input.port)) {
        walk(graph, to, passed, met);
      }
    }
  }
}

std::optional<std::size_t> sole_keyed_pipeline(const Graph& graph, std::size_t port) {
  std::set<std::size_t> passed;
  std::set<std::size_t> met;
  walk(graph, {graph.entry.node, port}, passed, met);
  if (met.size() != 1) return std::nullopt;
  const std::size_t keyed = *met.begin();
  if (graph.nodes[keyed].type != "KeyedPipeline" || has_fan_in(graph, {keyed, 0})) {
    return std::nullopt;
  }
  for (const std::size_t later : graph.downstream(keyed)) {
    if (needs_order(graph.nodes[later])) return std::nullopt;
  }
  return keyed;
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
    const std::vector<std::size_t> columns = key_columns(node);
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

}  // namespace

Interpreter::Interpreter(const Json& program, Order order)
    : graph_(load_graph(program)), order_(order), instance_(graph_) {
  for (std::size_t port = 0; port < graph_.nodes[graph_.entry.node].data_inputs; ++port) {
    std::optional<std::size_t> keyed = sole_keyed_pipeline(graph_, port);
    if (starts_with_input(graph_) ? order == Order::kStrict
                                  : keyed && !starts_with_input(*graph_.nodes[*keyed].inner)) {
      keyed.reset();
    }
    keyed_by_.push_back(keyed);
  }
}

bool Interpreter::needs_ordered_time() const {
  return std::ranges::any_of(graph_.nodes, needs_order);
}

void Interpreter::push(const InputRow& row) {
  const std::size_t number = rows_++;
  if (lacks_key(row)) return trace_.skipped.push_back({number, "missing key"});
  if (!takes_vector(graph_.nodes[graph_.entry.node], row.port) && is_missing(row.cells[0])) return;
  if (!admit(row)) return trace_.skipped.push_back({number, "late"});

  instance_.give(row.port, row.time, row.cells);
  const std::vector<std::vector<Message>> outputs = instance_.step();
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

bool Interpreter::admit(const InputRow& row) {
  if (order_ == Order::kArrival) return true;
  const std::optional<std::size_t> keyed = keyed_by_.at(row.port);
  if (!keyed) return !starts_with_input(graph_) || advance(row.port, {}, row.time);

  // All that is on the way there is stateless, so a fresh copy shows what would arrive.
  Instance rehearsal(graph_);
  rehearsal.give(row.port, row.time, row.cells);
  const Queue arrived = rehearsal.step_up_to(*keyed);
  if (arrived.empty()) return true;
  const std::optional<Cells> key = key_of(graph_.nodes[*keyed], arrived.front().value);
  return !key || advance(row.port, *key, row.time);
}

bool Interpreter::advance(std::size_t port, const Cells& key, Time time) {
  const auto [last, first] = last_times_.try_emplace({port, key}, time);
  if (first) return true;
  if (time < last->second || (time == last->second && order_ == Order::kStrict)) return false;
  last->second = time;
  return true;
}

}  // namespace reference
