#include <algorithm>
#include <set>
#include <utility>

#include "operators/program/flow.hpp"

namespace weir {
namespace {

using PortSet = std::set<std::pair<std::size_t, std::size_t>>;  // Operators and their ports.

class PortTracer {
 public:
  PortTracer(const Graph& graph, Flow& flow) : graph_(graph), flow_(flow) {}

  void run() {
    mark_front();
    flow_.ports.resize(graph_.inputs().size());
    for (const std::size_t op : flow_.order) list_entries(op);
    for (std::size_t port = 0; port < flow_.ports.size(); ++port) judge_keys(port);
    if (std::ranges::any_of(graph_.operators, &Operator::holds_latest)) find_leaders();
  }

 private:
  [[nodiscard]] bool is_wiring(std::size_t op) const {
    return op == Graph::kOutside || graph_.operators[op].intake == Intake::kThrough;
  }

  /// The inputs that `start` leads to. `passes` says whether to go on beyond one.
  template <class Passes>
  [[nodiscard]] PortSet inputs_after(Endpoint start, Passes passes) const {
    PortSet reached;
    std::set<std::size_t> left;
    for (std::vector<Endpoint> stack{start}; !stack.empty();) {
      const Endpoint from = stack.back();
      stack.pop_back();
      if (!is_wiring(from.op) && !left.insert(from.op).second) continue;
      for (const std::size_t connection : flow_.operators[from.op].targets) {
        const auto [source, to] = graph_.connections[connection];
        if (is_wiring(from.op) && source.port != from.port) continue;
        if (reached.emplace(to.op, to.port).second && passes(to)) stack.push_back(to);
      }
    }
    return reached;
  }

  /// The outside port whose front feeds this input, and is all that does.
  [[nodiscard]] std::optional<std::size_t> front_into(Endpoint input) const {
    const auto& sources = flow_.operators[input.op].sources[input.port];
    if (sources.size() != 1) return std::nullopt;
    const Endpoint from = graph_.connections[sources.front()].from;
    return flow_.operators[from.op].front[from.port];
  }

  void mark_front() {
    for (std::size_t op = 0; op < graph_.operators.size(); ++op) {
      flow_.operators[op].front.resize(graph_.operators[op].outputs.size());
    }
    auto& outside = flow_.operators[Graph::kOutside].front;
    for (std::size_t port = 0; port < outside.size(); ++port) outside[port] = port;
    for (const std::size_t index : flow_.order) {
      const Operator& op = graph_.operators[index];
      OperatorFlow& flow = flow_.operators[index];
      if (!op.stateless || !flow.punctual || flow.needs_order) continue;
      for (std::size_t port = 0; port < op.inputs.size(); ++port) {
        const std::optional<std::size_t> origin = front_into({index, port});
        if (is_wiring(index)) {
          flow.front[port] = origin;
        } else if (port == 0 || !origin) {
          std::ranges::fill(flow.front, origin);
        }
      }
    }
  }

  void list_entries(std::size_t op) {
    if (!graph_.operators[op].keyed_rows) return;
    for (std::size_t input = 0; input < graph_.operators[op].inputs.size(); ++input) {
      if (const auto port = front_into({op, input})) {
        flow_.ports[*port].entries.push_back({op, input});
      }
    }
  }

  void judge_keys(std::size_t index) {
    PortFlow& port = flow_.ports[index];
    if (port.entries.empty()) return;
    const auto has_fan_in = [](const auto& sources) { return sources.size() > 1; };
    // A join with what a KeyedPipeline gives passes only rows that have been through it.
    const auto bypasses_keys = [&](Endpoint to) {
      return graph_.operators[to.op].stateless &&
             (is_wiring(to.op) || flow_.operators[to.op].front.front() || !front_into(to));
    };
    const Endpoint start{Graph::kOutside, index};

    port.only_keyed = true;
    for (const auto& [op, input] : inputs_after(start, bypasses_keys)) {
      const OperatorFlow& flow = flow_.operators[op];
      const bool is_entry = graph_.operators[op].keyed_rows && front_into({op, input});
      port.only_keyed &= is_entry || (graph_.operators[op].stateless && !flow.needs_order);
      port.only_keyed &= is_wiring(op) ? !has_fan_in(flow.sources[input])
                                       : std::ranges::none_of(flow.sources, has_fan_in);
    }
    for (const auto& [op, input] : inputs_after(start, [](Endpoint) { return true; })) {
      const Operator& later = graph_.operators[op];
      if (flow_.operators[op].keeps_state) port.stateful.push_back(op);
      if (!later.holds_latest() && (!flow_.operators[op].needs_order || front_into({op, input})))
        continue;
      if (later.keyed_rows) {
        port.ordered.push_back(op);
      } else {
        port.only_keyed = false;
      }
    }
  }

  void find_leaders() {
    const auto emits = [&](Endpoint to) {
      const Operator& op = graph_.operators[to.op];
      return !op.holds_latest() || op.as_of[to.port].emits;
    };
    std::vector<PortSet> reached;
    flow_.as_of.resize(flow_.ports.size());
    for (std::size_t port = 0; port < flow_.ports.size(); ++port) {
      PortSet& inputs = reached.emplace_back(inputs_after({Graph::kOutside, port}, emits));
      flow_.as_of[port].emits = std::ranges::any_of(inputs, [&](const auto& input) {
        return emits({input.first, input.second}) &&
               std::ranges::count(graph_.outputs, input.first, &Endpoint::op) != 0;
      });
      std::erase_if(
          inputs, [&](const auto& input) { return !graph_.operators[input.first].holds_latest(); });
    }
    for (std::size_t port = 0; port < reached.size(); ++port) {
      std::vector<std::pair<std::size_t, std::size_t>> values;
      for (const auto& [op, input] : reached[port]) {
        for (const std::size_t leader : graph_.operators[op].as_of[input].leaders)
          values.emplace_back(op, leader);
      }
      for (std::size_t other = 0; other < reached.size(); ++other) {
        const auto feeds = [&](const auto& input) { return reached[other].contains(input); };
        if (other != port && std::ranges::any_of(values, feeds))
          flow_.as_of[port].leaders.push_back(other);
      }
    }
    rank_ports();
  }

  /// A port's rank is the number of ports that lead it, however indirectly, and that it does not
  /// lead in turn.
  void rank_ports() {
    const std::size_t ports = flow_.as_of.size();
    std::vector is_led(ports, std::vector<bool>(ports));
    for (std::size_t port = 0; port < ports; ++port) {
      for (std::vector<std::size_t> stack{port}; !stack.empty();) {
        const AsOf& led = flow_.as_of[stack.back()];
        stack.pop_back();
        for (const std::size_t leader : led.leaders) {
          if (!is_led[port][leader]) stack.push_back(leader);
          is_led[port][leader] = true;
        }
      }
    }
    for (std::size_t port = 0; port < ports; ++port) {
      for (std::size_t other = 0; other < ports; ++other) {
        if (is_led[port][other] && !is_led[other][port]) ++flow_.as_of[port].rank;
      }
    }
  }

  const Graph& graph_;
  Flow& flow_;
};

}  // namespace

void trace_ports(const Graph& graph, Flow& flow) { PortTracer(graph, flow).run(); }

}  // namespace weir
