#include "tests/reference/interpreter/order.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "tests/reference/interpreter/bytecode.hpp"
#include "tests/reference/interpreter/clocks.hpp"
#include "tests/reference/interpreter/keyed.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

using Places = std::set<std::pair<std::size_t, std::size_t>>;

bool is_wiring(const Node& node) { return node.is({"Input", "Output"}); }

bool is_stateless(const Node& node) {
  if (is_wiring(node)) return true;
  if (!common_clock(node.input_clocks) && node.inputs() > 1) return false;
  if (node.type.starts_with("Fused")) return Machine(node.fields["bytecode"]).is_stateless();
  if (node.type == "Expression") return is_stateless_expression(node);
  return static_cast<bool>(make_stateless(node));
}

bool holds_latest(const Node& node) {
  return node.type == "Latest" ||
         (node.inner && std::ranges::any_of(node.inner->nodes, holds_latest));
}

Endpoint entry_of(const Graph& graph, std::size_t port) {
  return {graph.entry.node, graph.entry.port + port};
}

/// Adds `input`, and the inputs after it for as long as `passes` allows, to `reached`.
template <class Passes>
void reach(const Graph& graph, Endpoint input, const Passes& passes, Places& reached) {
  if (!reached.emplace(input.node, input.port).second || !passes(input)) return;
  for (const auto& [from, to] : graph.connections) {
    if (from.node == input.node && (!is_wiring(graph.nodes[from.node]) || from.port == input.port))
      reach(graph, to, passes, reached);
  }
}

template <class Passes>
Places reached_from(const Graph& graph, std::size_t port, const Passes& passes) {
  Places reached;
  reach(graph, entry_of(graph, port), passes, reached);
  return reached;
}

/// Whether a message on this input can make the operator emit.
bool triggers(const Node& node, std::size_t port);

Places triggered_by(const Graph& graph, std::size_t port) {
  return reached_from(graph, port,
                      [&](Endpoint to) { return triggers(graph.nodes[to.node], to.port); });
}

bool triggers(const Node& node, std::size_t port) {
  if (node.type == "Latest") return port == 0;
  if (node.type != "KeyedPipeline" || !holds_latest(node)) return true;
  const Graph& inner = *node.inner;
  return std::ranges::any_of(triggered_by(inner, port), [&](const auto& input) {
    return triggers(inner.nodes[input.first], input.second) &&
           std::ranges::count(inner.outputs, input.first, &Endpoint::node) != 0;
  });
}

std::optional<Endpoint> sole_source(const Graph& graph, Endpoint input) {
  const auto found = std::ranges::find(graph.connections, input, &Connection::to);
  if (found == graph.connections.end() || graph.has_fan_in(input)) return std::nullopt;
  return found->from;
}

/// Whether only stateless operators lie between the outside and this input.
bool is_before_state(const Graph& graph, Endpoint input) {
  if (graph.has_fan_in(input)) return false;
  const std::optional<Endpoint> from = sole_source(graph, input);
  if (!from) return input.node == graph.entry.node;
  const Node& node = graph.nodes[from->node];
  if (graph.downstream(from->node).contains(from->node) || !is_stateless(node)) return false;
  for (std::size_t port = 0; port < node.inputs(); ++port) {
    if ((!is_wiring(node) || port == from->port) && !is_before_state(graph, {from->node, port}))
      return false;
  }
  return true;
}

/// The port and column of the program's input that a column is plainly a copy of.
std::optional<std::pair<std::size_t, std::size_t>> origin(const Graph& graph, Endpoint input,
                                                          std::size_t column) {
  const std::optional<Endpoint> from = sole_source(graph, input);
  if (!from && input.node == graph.entry.node) return std::pair(input.port, column);
  if (!from || graph.downstream(from->node).contains(from->node)) return std::nullopt;
  const Node& node = graph.nodes[from->node];
  if (is_wiring(node)) return origin(graph, *from, column);
  const Endpoint first{from->node, 0};
  if (node.type == "VectorProject")
    return origin(graph, first, node.fields["indices"].counts().at(column));
  if (node.type == "VectorExtract") return origin(graph, first, node.fields["index"].count());
  if (node.type == "VectorCompose") return origin(graph, {from->node, column}, 0);
  if (node.type != "KeyedPipeline" || node.inputs() > 1 || node.fields.has("keyColumnIndices"))
    return std::nullopt;
  const std::vector<std::size_t> key = key_columns(node, 0);
  return column < key.size() ? origin(graph, first, key[column]) : std::nullopt;
}

PortRule::Scope compare_keys(const Graph& graph, const std::vector<Endpoint>& inputs,
                             std::vector<std::size_t>& columns) {
  if (inputs.size() == 1) return PortRule::kKey;
  std::set<Places> keys;
  for (const Endpoint input : inputs) {
    Places key;
    for (const std::size_t column : key_columns(graph.nodes[input.node], input.port)) {
      const auto place = origin(graph, input, column);
      if (!place || !key.insert(*place).second) return PortRule::kInDoubt;
    }
    keys.insert(key);
  }
  for (const auto& [port, column] : *keys.begin()) columns.push_back(column);
  return keys.size() == 1 ? PortRule::kKey : PortRule::kPort;
}

PortRule rule_by_itself(const Graph& graph, std::size_t port) {
  PortRule rule;
  const auto joins_results = [&](Endpoint to) {
    const Node& node = graph.nodes[to.node];
    for (std::size_t other = 0; other < node.inputs() && !is_wiring(node); ++other) {
      if (is_before_state(graph, to) && !is_before_state(graph, {to.node, other})) return true;
    }
    return false;
  };
  const auto passes = [&](Endpoint to) {
    return is_stateless(graph.nodes[to.node]) && !joins_results(to);
  };
  for (const auto& [index, input] : reached_from(graph, port, passes)) {
    const Node& node = graph.nodes[index];
    for (std::size_t other = 0; other < node.inputs(); ++other) {
      if ((!is_wiring(node) || other == input) && graph.has_fan_in({index, other})) return {};
    }
    if (node.type == "KeyedPipeline" && is_before_state(graph, {index, input})) {
      rule.entries.push_back({index, input});
    } else if (!is_stateless(node)) {
      return {};
    }
  }
  if (rule.entries.empty()) return {};

  std::vector<Endpoint> keyed = rule.entries;
  bool meets_other_rows = false;
  for (const auto& [index, input] : reached_from(graph, port, [](Endpoint) { return true; })) {
    const Node& node = graph.nodes[index];
    const bool is_entry = std::ranges::count(rule.entries, Endpoint{index, input}) != 0;
    if (!holds_latest(node) && (is_entry || !needs_order(node))) continue;
    if (node.type != "KeyedPipeline") return {};
    if (!is_entry) keyed.push_back({index, input});
    rule.has_later_pipelines |= !is_entry;
    for (std::size_t other = 0; other < node.inputs() && node.inputs() > 1; ++other) {
      meets_other_rows |= keyed.size() > 1 || !is_before_state(graph, {index, other});
    }
  }
  rule.scope = meets_other_rows ? PortRule::kInDoubt : compare_keys(graph, keyed, rule.key_columns);
  return rule;
}

}  // namespace

bool keeps_state(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    if (node.type == "KeyedPipeline") return keeps_state(*node.inner);
    return node.type != "TimeShift" && !is_stateless(node);
  });
}

bool waits(const Node& node) {
  return node.is({"Latest", "KeyedPipeline"}) && node.inputs() > 1 && holds_latest(node);
}

bool follows(const Graph& graph, std::size_t port, std::size_t leader) {
  if (port == leader) return false;
  const Places values = triggered_by(graph, leader);
  for (const auto& [index, input] : triggered_by(graph, port)) {
    const Node& node = graph.nodes[index];
    for (std::size_t other = 0; other < node.inputs() && waits(node); ++other) {
      if (values.contains({index, other}) &&
          (node.inner ? follows(*node.inner, input, other) : input == 0 && other == 1)) {
        return true;
      }
    }
  }
  return false;
}

std::vector<PortRule> port_rules(const Graph& graph) {
  std::vector<PortRule> rules(graph.nodes[graph.entry.node].data_inputs);
  for (std::size_t port = 0; port < rules.size(); ++port) {
    rules[port] = rule_by_itself(graph, port);
    for (std::size_t other = 0; other < rules.size(); ++other) {
      if (follows(graph, port, other)) rules[port].leaders.push_back(other);
    }
  }
  // Ports that meet in a Latest have one rule.
  for (std::size_t round = 0; round < rules.size(); ++round) {
    for (PortRule& rule : rules) {
      for (const std::size_t port : rule.leaders) {
        PortRule& leader = rules[port];
        if (rule.scope == PortRule::kPort || leader.scope == PortRule::kPort) {
          rule.scope = leader.scope = PortRule::kPort;
        } else if (rule.scope != leader.scope || rule.entries.size() + leader.entries.size() > 2 ||
                   rule.entries[0].node != leader.entries[0].node) {
          rule.scope = leader.scope = PortRule::kInDoubt;
        }
      }
    }
  }
  return rules;
}

}  // namespace reference
