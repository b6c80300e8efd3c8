#include "operators/compile/key_order.hpp"

#include <algorithm>
#include <utility>

#include "operators/keyed/find_keys.hpp"

namespace weir {
namespace {

bool enters_by_input(const Graph& graph) { return graph.operators[graph.entry].type == "Input"; }

/// 0 is for ever.
Time longer_ttl(Time a, Time b) { return a == 0 || b == 0 ? 0 : std::max(a, b); }

std::vector<ValueId> key_values(const KeyedRows& rows) {
  std::vector<ValueId> values;
  values.reserve(rows.key.size());
  for (const StreamColumn& column : rows.key) values.push_back(column.value);
  return values;
}

}  // namespace

KeyOrderPlanner::KeyOrderPlanner(const Graph& graph, std::vector<bool> across_keys)
    : graph_(graph), across_keys_(std::move(across_keys)), ports_(graph.inputs().size()) {}

void KeyOrderPlanner::plan(Lowering& lowering, std::vector<Streams>& outputs) {
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    silent_.push_back(outputs[Graph::kOutside][port].silent());
    find_key(lowering, port, outputs);
  }
  share_routes(lowering, outputs[Graph::kOutside]);
  mark_routes(outputs);
  keep_leaders_in_step();
  for (std::size_t port = 0; port < ports_.size(); ++port)
    choose_rule(lowering.compilation.order, port);

  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (silent_[port] || ports_[port].order.within_key == KeyOrder::kUnchecked) continue;
    const auto meets_there = [&](std::size_t leader) {
      return checks_itself(leader) && entry_of(leader).op == entry_of(port).op;
    };
    if (!checks_itself(port) || !std::ranges::all_of(leaders_of(port), meets_there))
      add_guard(lowering, port);
  }
}

Endpoint KeyOrderPlanner::entry_of(std::size_t port) const {
  return graph_.flow.ports[port].entries.front();
}

std::vector<std::size_t> KeyOrderPlanner::leaders_of(std::size_t port) const {
  if (graph_.flow.as_of.empty() || silent_[port]) return {};
  std::vector<std::size_t> leaders = graph_.flow.as_of[port].leaders;
  std::erase_if(leaders, [&](std::size_t leader) { return silent_[leader]; });
  return leaders;
}

// A late row must change no state, so the check comes in the first kernel that has any.
bool KeyOrderPlanner::checks_itself(std::size_t port) const {
  return ports_[port].order.within_key != KeyOrder::kUnchecked && ports_[port].first_sees_all &&
         graph_.flow.operators[entry_of(port).op].mode != Mode::kMachine;
}

void KeyOrderPlanner::find_key(Lowering& lowering, std::size_t index,
                               const std::vector<Streams>& outputs) {
  const PortFlow& flow = graph_.flow.ports[index];
  Port& port = ports_[index];
  port.one_key = flow.only_keyed && !across_keys_[index];
  if (silent_[index] || flow.entries.empty()) return;

  std::optional<KeyedRows> first;
  for (const auto [op, input] : flow.entries) {
    const std::size_t feed = graph_.flow.operators[op].sources[input].front();
    const Endpoint from = graph_.connections[feed].from;
    enter_operator(lowering, graph_, op, true);
    const KeyedRows rows =
        graph_.operators[op].keyed_rows(lowering, input, outputs[from.op][from.port]);
    if (!first) port.rows = first.emplace(rows);
    port.one_key &= std::ranges::is_permutation(key_values(rows), key_values(*first));
    port.rows.mask = lowering.either(port.rows.mask, rows.mask);
    port.rows.ttl = longer_ttl(port.rows.ttl, rows.ttl);
  }
  for (const std::size_t op : flow.ordered) {
    enter_operator(lowering, graph_, op, true);
    port.rows.ttl = longer_ttl(port.rows.ttl, graph_.operators[op].keyed_rows(lowering, 0, {}).ttl);
  }
  port.first_sees_all = port.rows.mask == first->mask && port.rows.ttl == first->ttl;
}

// Ports whose keys are alike are routed by one set of columns, so that they may meet on a worker.
void KeyOrderPlanner::share_routes(Lowering& lowering, const Streams& inputs) {
  lowering.context.op = nullptr;
  std::vector<Port*> alike;
  std::vector<ValueId> shared;
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    Port& port = ports_[index];
    port.route = key_values(port.rows);
    if (port.route.empty()) continue;
    if (alike.empty()) shared = port.route;
    if (!alike.empty() && !std::ranges::equal(port.rows.key, alike.front()->rows.key, {},
                                              &StreamColumn::kind, &StreamColumn::kind)) {
      continue;
    }
    for (std::size_t i = 0; i < shared.size(); ++i)
      shared[i] = lowering.choose(inputs[index].mask, port.route[i], shared[i]);
    alike.push_back(&port);
  }
  for (Port* port : alike) port->route = shared;
}

void KeyOrderPlanner::mark_routes(std::vector<Streams>& outputs) const {
  for (std::size_t op = 0; op < outputs.size(); ++op) {
    for (std::size_t output = 0; output < outputs[op].size(); ++output) {
      const std::optional<std::size_t> origin = graph_.flow.operators[op].front[output];
      if (!origin) continue;
      const Port& port = ports_[*origin];
      for (StreamColumn& column : outputs[op][output].columns) {
        const auto found = std::ranges::find(port.rows.key, column.value, &StreamColumn::value);
        if (found != port.rows.key.end()) column.route = port.route[found - port.rows.key.begin()];
      }
    }
  }
}

// A row is also judged by its leaders' last times, so those must be kept in the same way.
void KeyOrderPlanner::keep_leaders_in_step() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t index = 0; index < ports_.size(); ++index) {
      for (const std::size_t leader : leaders_of(index)) {
        Port& a = ports_[index];
        Port& b = ports_[leader];
        if (a.one_key == b.one_key && (!a.one_key || a.route == b.route)) continue;
        a.one_key = b.one_key = false;
        changed = true;
      }
    }
  }
}

void KeyOrderPlanner::choose_rule(Order order, std::size_t index) {
  Port& port = ports_[index];
  if (port.one_key) port.order.key = port.rows.key;
  if (order == Order::kArrival) return;
  // Only an Input checks times. Where the entry is none, a KeyedPipeline's own may be.
  const bool checked = enters_by_input(graph_);
  port.order.per_key =
      port.one_key && (checked ? order == Order::kPerKey
                               : enters_by_input(*graph_.operators[entry_of(index).op].inner));
  if (order == Order::kPerKey && !graph_.flow.keeps_state) return;
  const KeyOrder rule = order == Order::kStrict ? KeyOrder::kLater : KeyOrder::kNotEarlier;
  if (port.order.per_key) {
    port.order.within_key = rule;
  } else if (checked) {
    port.order.across_keys = rule;
  }
}

// A guard is a table of keys that holds only their last times.
void KeyOrderPlanner::add_guard(Lowering& lowering, std::size_t index) const {
  const Endpoint entry = entry_of(index);
  const Port& port = ports_[index];
  enter_operator(lowering, graph_, entry.op, true);
  KeyRequest guard{.mask = port.rows.mask,
                   .time = port.rows.time,
                   .key = port.rows.key,
                   .checks = {{port.rows.mask, port.order.within_key, entry.port}},
                   .ttl = port.rows.ttl,
                   .guarded_port = entry.port};
  for (const std::size_t other : leaders_of(index)) {
    const Port& leader = ports_[other];
    if (leader.order.within_key == KeyOrder::kUnchecked) continue;
    // Snapshots know the first check by its entry's input, and each other needs a number too.
    const std::size_t number = other == entry.port ? index : other;
    guard.checks.front().leaders.push_back(number);
    guard.checks.push_back({leader.rows.mask, leader.order.within_key, number});
    guard.mask = lowering.either(guard.mask, leader.rows.mask);
    guard.ttl = longer_ttl(guard.ttl, leader.rows.ttl);
  }
  for (std::size_t i = 0; i < guard.key.size(); ++i) {
    guard.key[i].value = guard.key[i].route = port.route[i];
  }
  list_values({guard.mask, guard.time, kNone, guard.key}, guard.inputs);
  find_keys(lowering, guard);
}

std::vector<KeyCheck> KeyOrderPlanner::checks_of(std::size_t op) const {
  std::vector<KeyCheck> checks(graph_.operators[op].inputs.size());
  const auto is_checked_here = [&](std::size_t port) {
    return checks_itself(port) && entry_of(port).op == op;
  };
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (!is_checked_here(port)) continue;
    KeyCheck& check = checks[entry_of(port).port];
    check.order = ports_[port].order.within_key;
    for (const std::size_t leader : leaders_of(port)) {
      if (is_checked_here(leader)) check.leaders.push_back(entry_of(leader).port);
    }
  }
  return checks;
}

bool KeyOrderPlanner::has_other_key(std::size_t op, std::size_t port,
                                    const Compilation& compilation) const {
  const auto found = compilation.routes.find(&graph_.operators[op]);
  return found != compilation.routes.end() &&
         !std::ranges::is_permutation(found->second, ports_[port].route);
}

std::vector<bool> KeyOrderPlanner::across_keys(const Compilation& compilation) const {
  std::vector<bool> across = across_keys_;
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (!ports_[port].one_key || silent_[port]) continue;
    across[port] = std::ranges::any_of(graph_.flow.ports[port].ordered, [&](std::size_t op) {
      return has_other_key(op, port, compilation);
    });
  }
  return across;
}

bool KeyOrderPlanner::mixes_keys(std::size_t port, const Compilation& compilation) const {
  return std::ranges::any_of(graph_.flow.ports[port].stateful, [&](std::size_t op) {
    return !graph_.operators[op].keyed_rows || has_other_key(op, port, compilation);
  });
}

}  // namespace weir
