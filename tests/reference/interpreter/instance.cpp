#include "tests/reference/interpreter/instance.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "tests/reference/interpreter/clocks.hpp"
#include "tests/reference/interpreter/keyed.hpp"
#include "tests/reference/interpreter/operators.hpp"
#include "tests/reference/interpreter/order.hpp"

namespace reference {
namespace {

constexpr std::size_t kMessagesPerStep = 5000;

/// Whether some operator after both can tell which of the two emitted first.
bool are_observed(const Graph& graph, std::size_t first, std::size_t second) {
  const std::set<std::size_t> after_first = graph.downstream(first);
  return std::ranges::any_of(graph.downstream(second), [&](std::size_t index) {
    const Node& node = graph.nodes[index];
    bool observes = node.is({"KeyedPipeline", "Variable", "KeyedVariable"}) && node.inputs() > 1 &&
                    !waits(node);
    for (std::size_t port = 0; port < node.inputs(); ++port) {
      observes = observes || graph.has_fan_in({index, port});
    }
    return observes && after_first.contains(index);
  });
}

/// Whether the results can show which of two operators an advance reached first.
bool order_shows(const Graph& graph, std::size_t first, std::size_t second) {
  if (graph.downstream(first).contains(second)) return graph.nodes[second].type != "Bars";
  return are_observed(graph, first, second);
}

bool feeds_bars_at_other_times(const Graph& graph, std::size_t first, const Advance& advance) {
  bool feeds_bars = false;
  bool other_times = advance.horizon != advance.time;
  for (const std::size_t index : graph.downstream(first)) {
    const Node& node = graph.nodes[index];
    feeds_bars |= node.closes_bars();
    other_times |= node.inputs() > 1 || (changes_time(node) && !node.closes_bars());
  }
  return feeds_bars && other_times;
}

bool is_read(const Graph& graph, std::size_t node) {
  const std::set<std::size_t> after = graph.downstream(node);
  return std::ranges::any_of(graph.outputs, [&](Endpoint output) {
    return output.node == node || after.contains(output.node);
  });
}

}  // namespace

Message take(Queue& queue) {
  Message head = std::move(queue.front());
  queue.pop_front();
  return head;
}

Instance::Instance(const Graph& graph) : graph_(&graph) {
  for (const Node& node : graph.nodes) {
    behaviours_.push_back(make_behaviour(node));
    queues_.emplace_back(node.inputs());
  }
}

void Instance::give(std::size_t port, Time time, const Cells& value) {
  queues_[graph_->entry.node].at(port).push_back({time, steps_, value});
}

Collected Instance::step() {
  collected_.assign(graph_->outputs.size(), {});
  sent_in_step_ = 0;
  run(graph_->entry.node);
  run_waiting();
  ++steps_;
  return std::move(collected_);
}

std::vector<Queue> Instance::step_up_to(const std::vector<Endpoint>& inputs) {
  for (const Endpoint input : inputs)
    behaviours_[input.node] = [](std::vector<Queue>&, const Send&) {};
  collected_.assign(graph_->outputs.size(), {});
  run(graph_->entry.node);
  std::vector<Queue> arrived;
  arrived.reserve(inputs.size());
  for (const Endpoint input : inputs) arrived.push_back(queues_[input.node][input.port]);
  return arrived;
}

Collected Instance::advance(const Advance& advance) {
  collected_.assign(graph_->outputs.size(), {});
  sent_in_step_ = 0;
  std::vector<std::size_t> due;
  for (const std::size_t node : graph_->bar_closers) {
    const auto is_due = [&](Span bar) { return bar.end <= advance.horizon; };
    if (std::ranges::any_of(open_bars(node), is_due)) due.push_back(node);
  }
  for (const std::size_t first : due) {
    if (feeds_bars_at_other_times(*graph_, first, advance)) {
      throw LeftOpen("an advance closes bars that open others, which it might close too");
    }
    for (const std::size_t second : due) {
      if (first != second && order_shows(*graph_, first, second)) {
        throw LeftOpen("one advance closes bars of two operators, and their order shows");
      }
    }
  }
  for (const std::size_t node : graph_->bar_closers) {
    run_waiting(node);
    deliver(node, [&](const Send& send) {
      if (auto* bars = behaviours_[node].target<Bars>()) bars->advance(advance, steps_, send);
      if (auto* keys = behaviours_[node].target<KeyedPipeline>()) {
        if (!waits(graph_->nodes[node])) return keys->advance(advance, steps_, send);
        keys->take_in_time_order(queues_[node], &advance, steps_, send);
      }
    });
  }
  run_waiting();
  ++steps_;
  return std::move(collected_);
}

std::vector<Span> Instance::open_bars(std::size_t node) const {
  std::vector<Span> open;
  if (const auto* bars = behaviours_[node].target<Bars>()) bars->list_open_bars(open);
  if (const auto* keys = behaviours_[node].target<KeyedPipeline>()) keys->list_open_bars(open);
  return open;
}

std::vector<Span> Instance::open_bars() const {
  std::vector<Span> open;
  for (const std::size_t node : graph_->bar_closers) {
    const bool read = is_read(*graph_, node);
    for (const Span bar : open_bars(node)) open.push_back({bar.start, bar.end, bar.read && read});
  }
  return open;
}

std::optional<Time> Instance::last_time_of_key(Endpoint input, const Cells& key, Time now) const {
  return behaviours_[input.node].target<KeyedPipeline>()->last_time(input.port, key, now);
}

void Instance::run(std::size_t node) {
  if (waits(graph_->nodes[node])) return;
  deliver(node, [&](const Send& send) { behaviours_[node](queues_[node], send); });
}

void Instance::run_waiting(std::optional<std::size_t> before) {
  for (;;) {
    std::vector<std::size_t> ready;
    for (std::size_t node = 0; node < queues_.size(); ++node) {
      if (!std::ranges::all_of(queues_[node], &Queue::empty) && waits(graph_->nodes[node]) &&
          (!before || graph_->downstream(node).contains(*before))) {
        ready.push_back(node);
      }
    }
    if (ready.empty()) return;
    const auto reach = [&](std::size_t node) { return graph_->downstream(node).size(); };
    const std::size_t first = std::ranges::max(ready, {}, reach);
    for (const std::size_t other : ready) {
      const bool is_after =
          graph_->downstream(first).contains(other) && !graph_->downstream(other).contains(first);
      if (other != first && !is_after && are_observed(*graph_, first, other))
        throw LeftOpen("two operators wait for the end of a step, and their order shows");
    }
    deliver(first, [&](const Send& send) { behaviours_[first](queues_[first], send); });
  }
}

void Instance::deliver(std::size_t node, const std::function<void(const Send&)>& act) {
  std::set<std::size_t> emitted;
  act([&](std::size_t port, const Message& message) {
    if (++sent_in_step_ > kMessagesPerStep) throw Unspecified("too many messages in one step");
    emitted.insert(port);
    graph_->nodes[node].has_emitted = true;
    for (const auto& [from, to] : graph_->connections) {
      if (from == Endpoint{node, port}) queues_[to.node].at(to.port).push_back(message);
    }
    for (std::size_t i = 0; i < collected_.size(); ++i) {
      if (graph_->outputs[i] == Endpoint{node, port}) collected_[i].push_back(message);
    }
  });
  for (const auto& [from, to] : graph_->connections) {
    if (from.node == node && emitted.contains(from.port)) run(to.node);
  }
}

}  // namespace reference
