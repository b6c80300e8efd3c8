#include "tests/reference/interpreter/instance.hpp"

#include <set>
#include <utility>

#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

constexpr std::size_t kMessagesPerStep = 5000;

}  // namespace

Instance::Instance(const Graph& graph) : graph_(&graph) {
  for (const Node& node : graph.nodes) {
    behaviours_.push_back(make_behaviour(node));
    queues_.emplace_back(node.inputs());
  }
}

void Instance::give(std::size_t port, Time time, const Cells& value) {
  queues_[graph_->entry.node].at(port).push_back({time, steps_, value});
}

std::vector<std::vector<Message>> Instance::step() {
  collected_.assign(graph_->outputs.size(), {});
  sent_in_step_ = 0;
  run(graph_->entry.node);
  ++steps_;
  return std::move(collected_);
}

Queue Instance::step_up_to(std::size_t node) {
  behaviours_[node] = [](std::vector<Queue>&, const Send&) {};
  step();
  return queues_[node][0];
}

void Instance::run(std::size_t node) {
  std::set<std::size_t> emitted;
  behaviours_[node](queues_[node], [&](std::size_t port, const Message& message) {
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
