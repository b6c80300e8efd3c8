#include "tests/reference/interpreter/interpreter.hpp"

#include <algorithm>
#include <set>
#include <utility>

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

/// The intervals of all the Bars that an advance reaches.
std::multiset<Time> bar_intervals(const Graph& graph) {
  std::multiset<Time> intervals;
  for (const std::size_t index : graph.bar_closers) {
    const Node& node = graph.nodes[index];
    intervals.merge(node.inner ? bar_intervals(*node.inner)
                               : std::multiset{node.fields["interval"].integer()});
  }
  return intervals;
}

Time hundred_bars(const Graph& graph) {
  const std::multiset<Time> intervals = bar_intervals(graph);
  return intervals.empty() ? 0 : 100 * *intervals.rbegin();
}

std::set<Time> ttls(const Graph& graph) {
  std::set<Time> found;
  for (const Node& node : graph.nodes) {
    if (node.fields.has("ttl")) found.insert(node.fields["ttl"].integer());
    if (node.inner) found.merge(ttls(*node.inner));
  }
  return found;
}

Time reach_without_lateness(const Graph& graph) {
  const std::set<Time> all = ttls(graph);
  return all.empty() ? hundred_bars(graph) : *all.begin();
}

}  // namespace

Interpreter::Interpreter(const Json& program, Order order, std::optional<Time> lateness,
                         std::vector<std::size_t> ranks)
    : graph_(load_graph(program, &expiry_now_)),
      order_(order),
      lateness_(lateness),
      ranks_(std::move(ranks)),
      clock_(lateness.value_or(reach_without_lateness(graph_))),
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
  const std::size_t skipped_before = trace_.skipped.size();
  try {
    if (row.call == Call::kPush) take_row(row);
    if (row.call == Call::kAdvance) advance(row.time);
    if (row.call == Call::kFinish) finish();
  } catch (const Unspecified&) {
    trace_.outputs.resize(before);
    trace_.skipped.resize(skipped_before);
    throw;
  }
}

void Interpreter::take_row(const InputRow& row) {
  const std::size_t number = rows_++;
  if (lacks_key(row)) return trace_.skipped.push_back({number, "missing key"});
  if (!takes_vector(graph_.nodes[graph_.entry.node], row.port) && is_missing(row.cells[0])) return;
  if (row.time < advanced_to_) return trace_.skipped.push_back({number, "late"});
  if (!lateness_) return run_row(number, row);
  read_time(row);
  waiting_.push_back({number, row});
  if (clock_.now()) advance(*clock_.now() - *lateness_);
  run_waiting_rows(advanced_to_);
}

void Interpreter::read_time(const InputRow& row) {
  Cells key;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (becomes_key(graph_, {graph_.entry.node, row.port}, column))
      key.push_back(row.cells[column]);
  }
  highest_ = std::max(highest_, row.time);
  clock_.see(row.time, canonical(key));
}

void Interpreter::run_row(std::size_t number, const InputRow& row) {
  const auto is_late = [&] {
    const std::optional<Time> last = last_time(row);
    return last && (row.time < *last || (row.time == *last && order_ == Order::kStrict));
  };
  // A row that is late only for its key has been read by then.
  if (!keyed_by_.at(row.port) && is_late()) return trace_.skipped.push_back({number, "late"});
  if (!lateness_) read_time(row);
  const Time now = clock_.now().value_or(kNever);
  expiry_ = std::max(expiry_, lateness_ ? std::min(row.time, now) : now);
  expiry_now_ = std::max(expiry_, row.time);
  if (is_late()) return trace_.skipped.push_back({number, "late"});
  last_times_[row.port] = row.time;

  instance_.give(row.port, row.time, row.cells);
  report(instance_.step());
}

void Interpreter::run_waiting_rows(Time floor) {
  const auto place = [&](const WaitingRow& one) {
    return std::pair(one.row.time, rank(one.row.port));
  };
  const std::size_t first_rank = ranks_.empty() ? 0 : std::ranges::min(ranks_);
  std::ranges::stable_sort(waiting_, {}, place);
  while (!waiting_.empty() && place(waiting_.front()) <= std::pair(floor, first_rank)) {
    const WaitingRow next = waiting_.front();
    waiting_.erase(waiting_.begin());
    run_row(next.number, next.row);
  }
}

void Interpreter::advance(Time time) {
  clock_.move_to(time);
  if (time <= advanced_to_) return;
  advanced_to_ = time;
  run_waiting_rows(time);
  close_bars(time, time);
}

void Interpreter::finish() {
  constexpr Time kEnd = std::numeric_limits<Time>::max();
  run_waiting_rows(kEnd);
  const Time now = std::min(highest_, clock_.now().value_or(kNever));
  if (lateness_) advanced_to_ = std::max(advanced_to_, now);
  if (highest_ == kNever || graph_.bar_closers.empty()) return;
  const Time end = last_bar_end(graph_, highest_);
  if (now != kNever && highest_ - now > hundred_bars(graph_)) {
    if (bar_intervals(graph_).size() > 1) throw LeftOpen("a wild time is among several bars");
    advanced_to_ = std::max(advanced_to_, last_bar_end(graph_, now));
    close_bars(advanced_to_, advanced_to_);
  } else {
    advanced_to_ = std::max(advanced_to_, end);
  }
  close_bars(std::max(advanced_to_, end), kEnd);
}

void Interpreter::close_bars(Time time, Time horizon) {
  expiry_now_ = std::max(expiry_, time);
  report(instance_.advance({time, horizon}));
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
