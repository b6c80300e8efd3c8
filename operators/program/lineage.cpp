#include "operators/program/lineage.hpp"

#include <fmt/core.h>

#include <vector>

#include "support/hash.hpp"

namespace weir {
namespace {

class LineageTracer {
 public:
  explicit LineageTracer(Graph& graph)
      : graph_(graph), outputs_(graph.operators.size()), waiting_(graph.operators.size()) {
    for (const Connection& connection : graph.connections) ++waiting_[connection.to.op];
  }

  void run() {
    for (const std::size_t op : graph_.flow.order) {
      if (graph_.flow.operators[op].mode == Mode::kMachine) {
        if (!done(op)) trace_machine(graph_.flow.machines[graph_.flow.operators[op].machine]);
      } else {
        trace(op, feed(op));
      }
    }
    for (const Endpoint port : graph_.outputs)
      graph_.results = hash_pair(graph_.results, output(port));
  }

 private:
  /// An operator without outputs has one entry too.
  [[nodiscard]] bool done(std::size_t op) const { return !outputs_[op].empty(); }

  [[nodiscard]] std::uint64_t output(Endpoint port) const {
    return done(port.op) ? outputs_[port.op][port.port] : 0;
  }

  [[nodiscard]] std::uint64_t input(std::size_t op, std::size_t port) const {
    std::uint64_t sum = 0;
    for (const std::size_t connection : graph_.flow.operators[op].sources[port]) {
      sum += output(graph_.connections[connection].from);
    }
    return sum;
  }

  [[nodiscard]] std::uint64_t feed(std::size_t op) const {
    std::uint64_t hash = 0;
    for (std::size_t port = 0; port < graph_.flow.operators[op].sources.size(); ++port) {
      hash = hash_pair(hash, input(op, port));
    }
    return hash;
  }

  void trace(std::size_t index, std::uint64_t fed, bool in_cycle = false) {
    Operator& op = graph_.operators[index];
    op.feed = fed;
    const std::uint64_t own = hash_pair(lineage_of(op), op.inner ? op.inner->results : 0);
    const bool passes_on = op.intake == Intake::kThrough && !in_cycle && index != Graph::kOutside;
    std::vector<std::uint64_t> ports(op.outputs.size() + 1);
    for (std::size_t port = 0; port < op.outputs.size(); ++port) {
      ports[port] = passes_on ? input(index, port) : hash_pair(own, port);
    }
    outputs_[index] = std::move(ports);
    for (const std::size_t connection : graph_.flow.operators[index].targets) {
      --waiting_[graph_.connections[connection].to.op];
    }
  }

  void trace_machine(const MachineFlow& machine) {
    const auto& flows = graph_.flow.operators;
    const std::size_t id = flows[machine.members.front()].machine;
    for (std::vector<std::size_t> next = machine.members; !next.empty();) {
      const std::size_t op = next.back();
      next.pop_back();
      if (done(op) || waiting_[op] != 0 || flows[op].mode != Mode::kMachine ||
          flows[op].machine != id)
        continue;
      trace(op, feed(op));
      for (const std::size_t connection : flows[op].targets) {
        next.push_back(graph_.connections[connection].to.op);
      }
    }
    // The rest are in a cycle or after one, and each is fed by all of them.
    std::uint64_t cycle = 0;
    for (const std::size_t op : machine.members) {
      if (!done(op)) cycle += hash_pair(hash_bytes(graph_.operators[op].parameters), feed(op));
    }
    for (const std::size_t op : machine.members) {
      if (!done(op)) trace(op, cycle, true);
    }
  }

  Graph& graph_;
  std::vector<std::vector<std::uint64_t>> outputs_;
  std::vector<std::size_t> waiting_;  // Connections from operators that are not done.
};

}  // namespace

void trace_lineage(Graph& graph) { LineageTracer(graph).run(); }

std::string abridged(std::string text) {
  constexpr std::size_t kLongest = 120;
  if (text.size() <= kLongest) return text;
  std::size_t kept = kLongest / 2;
  while (kept > 0 && (text[kept] & 0xC0) == 0x80) --kept;  // Not within a character.
  return fmt::format("{}...#{:016x}", text.substr(0, kept), hash_bytes(text));
}

std::uint64_t lineage_of(const Operator& op) noexcept {
  return hash_pair(hash_bytes(op.parameters), op.feed);
}

}  // namespace weir
