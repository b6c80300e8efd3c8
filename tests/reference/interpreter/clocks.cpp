#include "tests/reference/interpreter/clocks.hpp"

#include <algorithm>

namespace reference {
namespace {

/// For an operator's fields, and for the trees of formulas.
bool spans_time(const Json& json) {
  return json.has("duration") || json.has("half_life") ||
         (!json.has("type") && std::ranges::any_of(json.items(), spans_time));
}

class ClockAssigner {
 public:
  /// The clock of the entry's port K is K, or 0 if they share one.
  ClockAssigner(Graph& graph, bool shared_entry)
      : graph_(graph),
        shared_entry_(shared_entry),
        next_(static_cast<int>(graph.nodes[graph.entry.node].data_inputs)) {}

  void assign() {
    for (Node& node : graph_.nodes) {
      if (node.inner) ClockAssigner(*node.inner, node.type == "Pipeline").assign();
    }
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      graph_.nodes[index].input_clocks = inputs_of(index);
      outputs_of(index);
    }
  }

 private:
  std::vector<Clock> inputs_of(std::size_t index) {
    const Node& node = graph_.nodes[index];
    std::vector<Clock> clocks;
    for (std::size_t port = 0; port < node.inputs(); ++port) {
      std::vector<Clock> sources;
      if (index == graph_.entry.node && port < node.data_inputs) {
        sources.emplace_back(shared_entry_ ? 0 : static_cast<int>(port));
      }
      for (const auto& [from, to] : graph_.connections) {
        if (to == Endpoint{index, port}) sources.push_back(outputs_of(from.node).at(from.port));
      }
      clocks.push_back(common_clock(sources));
    }
    return clocks;
  }

  const std::vector<Clock>& outputs_of(std::size_t index) {
    Node& node = graph_.nodes[index];
    if (!node.output_clocks.empty()) return node.output_clocks;
    if (graph_.downstream(index).contains(index)) {
      node.output_clocks.resize(node.outputs);
    } else if (node.is({"Input", "Output"})) {
      node.output_clocks = inputs_of(index);
    } else {
      node.output_clocks.assign(node.outputs, output_clock(node, inputs_of(index)));
    }
    return node.output_clocks;
  }

  Clock output_clock(const Node& node, const std::vector<Clock>& inputs) {
    if (node.is({"Variable", "KeyedVariable"})) return inputs[1];
    if (node.type == "Latest") return inputs[0];
    if (std::count(inputs.begin(), inputs.end(), std::nullopt) > 0) return std::nullopt;
    if (changes_time(node) || !common_clock(inputs)) return next_++;
    return inputs[0];
  }

  Graph& graph_;
  bool shared_entry_;
  int next_;
};

}  // namespace

bool changes_time(const Node& node) {
  if (node.type == "Difference") return node.fields["use_oldest_time"].integer(1) == 0;
  if (node.type == "TriggerSet") {
    const Graph& inner = *node.inner;
    const Endpoint exit = inner.outputs.front();
    return inner.nodes[exit.node].output_clocks[exit.port] != Clock(0);  // Its entry's i1.
  }
  return node.closes_bars() ||
         node.is({"TimeShift", "PeakDetector", "ResamplerConstant", "ResamplerHermite"});
}

void assign_clocks(Graph& graph) { ClockAssigner(graph, false).assign(); }

Clock common_clock(std::span<const Clock> clocks) {
  for (const Clock& clock : clocks) {
    if (clock != clocks.front()) return std::nullopt;
  }
  return clocks.empty() ? std::nullopt : clocks.front();
}

bool needs_order(const Node& node) {
  if (node.is({"ResamplerConstant", "ResamplerHermite", "Variable", "KeyedVariable"})) return true;
  if (node.type == "Bars" || spans_time(node.fields) || spans_time(node.hint())) return true;
  const bool matched =
      node.inputs() > 1 && !node.is({"Input", "Output", "Latest", "KeyedPipeline"});
  if (matched && !common_clock(node.input_clocks)) return true;
  return node.inner && std::any_of(node.inner->nodes.begin(), node.inner->nodes.end(), needs_order);
}

}  // namespace reference
