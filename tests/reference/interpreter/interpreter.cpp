#include "tests/reference/interpreter/interpreter.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "tests/reference/interpreter/clocks.hpp"
#include "tests/reference/interpreter/keyed.hpp"

namespace reference {
namespace {

bool takes_vector(const Node& node, std::size_t port) {
  const Json& types = node.either("portTypes", "input_port_types");
  const Json& type =
      types.is_null() ? node.either("portType", "input_port_type") : types.items().at(port);
  return type.text().starts_with("vector") ||
         node.is({"VectorExtract", "VectorProject", "TimestampExtract", "TopK", "KeyedVariable",
                  "KeyedPipeline", "FusedExpressionVector", "BurstAggregate", "Expression",
                  "Latest"});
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
                         std::vector<std::size_t> ranks, std::vector<std::vector<std::size_t>> keys)
    : graph_(load_graph(program, &expiry_now_, order)),
      order_(order),
      lateness_(lateness),
      ranks_(std::move(ranks)),
      witness_keys_(std::move(keys)),
      clock_(lateness.value_or(reach_without_lateness(graph_))),
      instance_(graph_),
      rules_(port_rules(graph_)),
      keeps_state_(keeps_state(graph_)) {
  for (PortRule& rule : rules_) {
    // Only an Input checks times. Where the entry is none, a KeyedPipeline's own may be.
    const auto checks = [&](Endpoint entry) {
      return starts_with_input(*graph_.nodes[entry.node].inner);
    };
    const auto checking = std::ranges::count_if(rule.entries, checks);
    if (starts_with_input(graph_) ? order == Order::kStrict : checking == 0) {
      rule.scope = PortRule::kPort;
    } else if (!starts_with_input(graph_) && checking != std::ssize(rule.entries)) {
      rule.scope = PortRule::kInDoubt;
    }
  }
  if (!keeps_state_) lateness_.reset();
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
  if (row.port < witness_keys_.size()) {
    for (const std::size_t column : witness_keys_[row.port]) key.push_back(row.cells[column]);
  }
  highest_ = std::max(highest_, row.time);
  clock_.see(row.time, canonical(key));
}

void Interpreter::run_row(std::size_t number, const InputRow& row) {
  // A row that is late only for its key has been read by then.
  if (rules_.at(row.port).scope != PortRule::kKey && is_late(row))
    return trace_.skipped.push_back({number, "late"});
  if (!lateness_) read_time(row);
  const Time now = clock_.now().value_or(kNever);
  expiry_ = std::max(expiry_, lateness_ ? std::min(row.time, now) : now);
  expiry_now_ = std::max(expiry_, row.time);
  if (is_late(row)) return trace_.skipped.push_back({number, "late"});
  last_times_[row.port] =
      std::max(last_times_.contains(row.port) ? last_times_[row.port] : kNever, row.time);
  if (const auto key = key_of(row)) key_times_[{row.port, *key}] = row.time;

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
  if (!keeps_state_) return;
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

std::optional<Cells> Interpreter::key_of(const InputRow& row) const {
  const PortRule& rule = rules_.at(row.port);
  if (rule.scope != PortRule::kKey) return std::nullopt;
  // All that is on the way there is stateless, so a fresh copy shows what would arrive.
  Instance rehearsal(graph_);
  rehearsal.give(row.port, row.time, row.cells);
  const std::vector<Queue> arrived = rehearsal.step_up_to(rule.entries);
  for (std::size_t i = 0; i < arrived.size(); ++i) {
    if (arrived[i].empty()) continue;
    Cells key = key_cells(graph_.nodes[rule.entries[i].node], rule.entries[i].port,
                          arrived[i].front().value);
    if (std::ranges::any_of(key, is_missing)) continue;
    if (rule.entries.size() == 1) return canonical(key);
    // They may name its columns in different orders.
    key.clear();
    for (const std::size_t column : rule.key_columns) key.push_back(row.cells[column]);
    return canonical(key);
  }
  return std::nullopt;
}

bool Interpreter::is_late(const InputRow& row) const {
  if (order_ == Order::kArrival || (order_ == Order::kPerKey && !keeps_state_)) return false;
  const PortRule& rule = rules_.at(row.port);
  const auto is_behind = [&](const auto& last_on) {
    const std::optional<Time> last = last_on(row.port);
    return row.time < last || (row.time == last && order_ == Order::kStrict) ||
           std::ranges::any_of(
               rule.leaders, [&](std::size_t port) { return row.time < last_on(port); });
  };
  const auto stored = [](const auto& times, const auto& name) {
    return times.contains(name) ? std::optional(times.at(name)) : std::nullopt;
  };
  if (rule.scope != PortRule::kKey) {
    const bool behind = is_behind([&](std::size_t port) { return stored(last_times_, port); });
    if (behind && rule.scope == PortRule::kInDoubt) throw LeftOpen("two keys may be the same");
    return behind && starts_with_input(graph_);
  }

  const std::optional<Cells> key = key_of(row);
  if (!key) return false;
  if (rule.entries.size() == 1 && !rule.has_later_pipelines) {
    return is_behind([&](std::size_t port) {
      return instance_.last_time_of_key(rules_[port].entries.front(), *key, row.time);
    });
  }
  const bool behind =
      is_behind([&](std::size_t port) { return stored(key_times_, std::pair(port, *key)); });
  const auto expires = [](const Node& node) { return node.fields.has("ttl"); };
  if (behind && std::ranges::any_of(graph_.nodes, expires))
    throw LeftOpen("some of several pipelines may have forgotten the key");
  return behind;
}

}  // namespace reference
