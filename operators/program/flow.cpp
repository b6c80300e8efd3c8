#include "operators/program/flow.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace weir {
namespace {

/// What is known of the messages on one port.
struct Traits {
  std::size_t clock = kNoClock;
  Pace pace = Pace::kSingle;
  std::size_t cause = 0;    // The one outside port whose steps it emits in, or kSeveralCauses.
  std::size_t rows = 0;     // Several messages a step lie in rows made by this source.
  std::size_t support = 0;  // Equal if they have messages in exactly the same rows.
};

constexpr std::size_t kSeveralCauses = ~std::size_t{0};

class Analysis {
 public:
  Analysis(const Graph& graph, bool together) : graph_(graph), together_(together) {
    traits_.resize(size_);
    flow_.operators.resize(size_);
    for (std::size_t op = 0; op < size_; ++op) {
      flow_.operators[op].sources.resize(graph.operators[op].inputs.size());
      traits_[op].resize(graph.operators[op].outputs.size());
    }
    for (std::size_t i = 0; i < graph.connections.size(); ++i) {
      const auto [from, to] = graph.connections[i];
      flow_.operators[from.op].targets.push_back(i);
      flow_.operators[to.op].sources[to.port].push_back(i);
    }
  }

  Flow run() && {
    sort_operators();
    for (const std::size_t op : flow_.order) classify(op);
    form_machines();
    // Again, now that it is known which messages come out of a machine.
    for (const std::size_t op : flow_.order) classify(op);
    record_events();
    for (std::size_t op = 0; op < size_; ++op) flow_.operators[op].punctual = punctual_[op];
    trace_ports(graph_, flow_);
    return std::move(flow_);
  }

 private:
  [[nodiscard]] Endpoint source_of(std::size_t connection) const {
    return graph_.connections[connection].from;
  }
  [[nodiscard]] Endpoint target_of(std::size_t connection) const {
    return graph_.connections[connection].to;
  }
  std::size_t fresh() { return next_id_++; }

  template <class Visit>
  void for_each_source(std::size_t op, Visit visit) const {
    for (const auto& port : flow_.operators[op].sources) {
      for (const std::size_t connection : port) visit(source_of(connection).op);
    }
  }

  /// Kosaraju's algorithm, without recursion: a chain may be as long as the program.
  void sort_operators() {
    std::vector<std::size_t> finished;
    std::vector<bool> seen(size_);
    for (std::size_t root = size_; root-- > 0;) {
      std::vector<std::pair<std::size_t, std::size_t>> stack;
      if (!seen[root]) stack.emplace_back(root, 0);
      seen[root] = true;
      while (!stack.empty()) {
        const auto& targets = flow_.operators[stack.back().first].targets;
        if (stack.back().second == targets.size()) {
          finished.push_back(stack.back().first);
          stack.pop_back();
          continue;
        }
        const std::size_t next = target_of(targets[stack.back().second++]).op;
        if (!seen[next]) stack.emplace_back(next, 0);
        seen[next] = true;
      }
    }
    std::vector<std::size_t> component(size_, size_);
    for (std::size_t i = size_; i-- > 0;) {
      const std::size_t root = finished[i];
      if (component[root] != size_) continue;
      component[root] = root;
      flow_.order.push_back(root);
      for (std::size_t at = flow_.order.size() - 1; at < flow_.order.size(); ++at) {
        for_each_source(flow_.order[at], [&](std::size_t source) {
          if (component[source] == size_) {
            component[source] = root;
            flow_.order.push_back(source);
          }
          if (component[source] == root) cyclic_[source] = true;
        });
      }
    }
  }

  Traits input_traits(const std::vector<std::size_t>& connections) {
    if (connections.empty()) return {kNoClock, Pace::kSingle, kSeveralCauses, 0, fresh()};
    const auto of = [&](std::size_t i) { return traits_[source_of(i).op][source_of(i).port]; };
    Traits merged = of(connections.front());
    for (std::size_t i = 1; i < connections.size(); ++i) {
      const Traits other = of(connections[i]);
      merged = {merged.clock == other.clock ? merged.clock : kNoClock, Pace::kAny, kSeveralCauses,
                fresh(), fresh()};
    }
    return merged;
  }

  template <class Member>
  static bool same(const std::vector<Traits>& inputs, Member member) {
    return std::all_of(inputs.begin(), inputs.end(),
                       [&](const Traits& input) { return input.*member == inputs[0].*member; });
  }
  static bool on_one_clock(const std::vector<Traits>& inputs) {
    return inputs.size() == 1 || (same(inputs, &Traits::clock) && inputs[0].clock != kNoClock);
  }
  static Pace fastest(const std::vector<Traits>& inputs) {
    Pace pace = Pace::kSingle;
    for (const Traits& input : inputs) pace = std::max(pace, input.pace);
    return pace;
  }
  /// Whether pairing by row gives what pairing through queues would.
  static bool aligned(const std::vector<Traits>& inputs) {
    if (same(inputs, &Traits::support)) return true;
    if (!on_one_clock(inputs) || !same(inputs, &Traits::pace)) return false;
    return inputs[0].pace == Pace::kSingle ||
           (inputs[0].pace == Pace::kRising && same(inputs, &Traits::rows));
  }
  static bool never_in_one_step(const std::vector<Traits>& inputs) {
    std::set<std::size_t> causes;
    return std::ranges::all_of(inputs, [&](const Traits& input) {
      return input.cause != kSeveralCauses && causes.insert(input.cause).second;
    });
  }

  static Mode mode_of(const Operator& op, const std::vector<Traits>& inputs) {
    if (op.row_by_row) return Mode::kActor;
    if (op.act) return op.lower && same(inputs, &Traits::support) ? Mode::kColumns : Mode::kActor;
    return op.intake != Intake::kMatched || aligned(inputs) ? Mode::kColumns : Mode::kMatchFirst;
  }

  Traits output_traits(const Operator& op, Mode mode, const std::vector<Traits>& inputs) {
    Traits out = inputs[op.clock_input.value_or(0)];
    const auto clockless = [](const Traits& input) { return input.clock == kNoClock; };
    if (op.shifts_time || (!op.clock_input && !on_one_clock(inputs))) {
      out.clock = std::ranges::any_of(inputs, clockless) ? kNoClock : fresh();
    }
    if (!same(inputs, &Traits::cause) || op.closes_bars) out.cause = kSeveralCauses;
    if (!op.total || mode != Mode::kColumns || !same(inputs, &Traits::support)) {
      out.support = fresh();
    }

    const Pace before = fastest(inputs);
    const bool regroups = mode != Mode::kColumns || op.intake == Intake::kSeparate;
    if (op.pace != Pace::kSingle) {
      out.pace = op.pace;
    } else if ((op.intake == Intake::kQueued && mode == Mode::kActor) ||
               (op.intake == Intake::kSeparate && !op.clock_input && inputs.size() > 1 &&
                !never_in_one_step(inputs))) {
      out.pace = Pace::kAny;
    } else if (before == Pace::kRising && !regroups && !op.shifts_time) {
      out.pace = Pace::kRising;
    } else {
      out.pace = before == Pace::kSingle ? Pace::kSingle : Pace::kAny;
    }
    if (regroups || op.pace != Pace::kSingle) out.rows = fresh();
    return out;
  }

  void classify_outside() {
    const Traits shared{fresh(), Pace::kSingle, 0, 0, fresh()};
    for (std::size_t port = 0; port < graph_.inputs().size(); ++port) {
      traits_[Graph::kOutside][port] =
          together_ ? shared : Traits{fresh(), Pace::kSingle, port, 0, fresh()};
    }
    punctual_[Graph::kOutside] = true;
  }

  void classify(std::size_t index) {
    const Operator& op = graph_.operators[index];
    OperatorFlow& flow = flow_.operators[index];
    std::vector<Traits> inputs;
    inputs.reserve(flow.sources.size());
    for (const auto& port : flow.sources) inputs.push_back(input_traits(port));

    if (index == Graph::kOutside) {
      classify_outside();
    } else if (op.intake == Intake::kThrough) {
      traits_[index] = inputs;
    } else {
      flow.mode = mode_of(op, inputs);
      const Traits out = output_traits(op, flow.mode, inputs);
      for (Traits& port : traits_[index]) {
        port = out;
        if (!op.total) port.support = fresh();
      }
    }
    for (Traits& port : traits_[index]) {
      if (cyclic_[index]) port = {kNoClock, Pace::kAny, kSeveralCauses};
      if (in_machine_[index]) {
        port.rows = fresh();
        port.support = fresh();
      }
    }
    if (in_machine_[index]) flow.mode = Mode::kMachine;
    if (index != Graph::kOutside) judge_timing(index, inputs);

    flow.input_clocks.clear();
    flow.output_clocks.clear();
    flow.input_paces.clear();
    flow.output_paces.clear();
    for (const Traits& input : inputs) {
      flow.input_clocks.push_back(input.clock);
      flow.input_paces.push_back(input.pace);
    }
    for (const Traits& output : traits_[index]) {
      flow.output_clocks.push_back(output.clock);
      flow.output_paces.push_back(output.pace);
    }
  }

  void judge_timing(std::size_t index, const std::vector<Traits>& inputs) {
    const Operator& op = graph_.operators[index];
    OperatorFlow& flow = flow_.operators[index];
    const bool joins = op.intake == Intake::kMatched || op.intake == Intake::kQueued;
    flow.needs_order = op.needs_order || (joins && !on_one_clock(inputs));
    if (flow.needs_order && !flow_.needs_order) flow_.needs_order = index;
    flow_.closes_bars |= op.closes_bars;
    flow.keeps_state = flow.needs_order || !(op.stateless || op.memoryless);
    flow_.keeps_state |= flow.keeps_state;

    const bool one_a_step = inputs.size() == 1 || never_in_one_step(inputs);
    observer_[index] = cyclic_[index] || has_fan_in(index) || op.order_sensitive ||
                       (op.intake == Intake::kSeparate && !one_a_step);

    bool punctual = !observer_[index] && !op.closes_bars && op.pace == Pace::kSingle;
    for_each_source(index, [&](std::size_t source) { punctual = punctual && punctual_[source]; });
    if (op.intake == Intake::kMatched) punctual &= aligned(inputs);
    // It would fire at one point for each of its inputs.
    if (op.intake == Intake::kSeparate) punctual = false;
    if (op.intake == Intake::kThrough) punctual &= one_a_step || fed_only_from_outside(index);
    punctual_[index] = punctual && op.intake != Intake::kQueued;
  }

  [[nodiscard]] bool has_fan_in(std::size_t op) const {
    const auto& sources = flow_.operators[op].sources;
    return std::ranges::any_of(sources, [](auto& port) { return port.size() > 1; });
  }
  [[nodiscard]] bool fed_only_from_outside(std::size_t op) const {
    bool outside = true;
    for_each_source(op, [&](std::size_t source) { outside &= source == Graph::kOutside; });
    return outside;
  }

  void form_machines() {
    std::vector<std::size_t> leader(size_);
    std::iota(leader.begin(), leader.end(), 0);
    const auto find = [&](std::size_t op) {
      while (leader[op] != op) op = leader[op] = leader[leader[op]];
      return op;
    };
    // Backwards, so that an operator is marked before its turn; all of a cycle are observers.
    for (std::size_t left = flow_.order.size(); left > 0; --left) {
      const std::size_t op = flow_.order[left - 1];
      if (!observer_[op] && !in_machine_[op]) continue;
      in_machine_[op] = true;
      for_each_source(op, [&](std::size_t source) {
        if (punctual_[source]) return;
        in_machine_[source] = true;
        leader[find(source)] = find(op);
      });
    }

    std::vector<std::size_t> machine_of(size_, size_);
    std::vector<std::size_t> order;
    for (const std::size_t op : flow_.order) {
      if (punctual_[op]) order.push_back(op);
      if (!in_machine_[op]) continue;
      std::size_t& machine = machine_of[find(op)];
      if (machine == size_) {
        machine = flow_.machines.size();
        flow_.machines.emplace_back();
      }
      flow_.operators[op].machine = machine;
      flow_.machines[machine].members.push_back(op);
    }
    for (const MachineFlow& machine : flow_.machines) {
      order.insert(order.end(), machine.members.begin(), machine.members.end());
    }
    for (const std::size_t op : flow_.order) {
      if (!punctual_[op] && !in_machine_[op]) order.push_back(op);
    }
    flow_.order = std::move(order);
  }

  /// Plays one step of each outside port as if every punctual operator emitted. At run time the
  /// events of those that did not are skipped.
  void record_events() {
    if (flow_.machines.empty()) return;
    std::vector<std::vector<std::size_t>> waiting(size_);  // By operator: ports with a message.
    std::vector<std::size_t> stack;
    const auto note = [&](std::size_t connection, bool runs) {
      const std::size_t target = target_of(connection).op;
      if (in_machine_[target]) {
        flow_.machines[flow_.operators[target].machine].events.push_back({connection, runs});
      }
    };
    // Without `ports`, all of them.
    const auto emit = [&](std::size_t op, const std::vector<std::size_t>* ports) {
      const std::size_t depth = stack.size();
      for (const std::size_t connection : flow_.operators[op].targets) {
        const std::size_t port = source_of(connection).port;
        if (ports != nullptr && std::ranges::find(*ports, port) == ports->end()) {
          continue;
        }
        waiting[target_of(connection).op].push_back(target_of(connection).port);
        note(connection, false);
        stack.push_back(connection);
      }
      std::reverse(stack.begin() + static_cast<std::ptrdiff_t>(depth), stack.end());
    };

    for (std::size_t port = 0; port < (together_ ? 1 : graph_.inputs().size()); ++port) {
      const std::vector<std::size_t> only{port};
      emit(Graph::kOutside, together_ ? nullptr : &only);
      while (!stack.empty()) {
        const std::size_t connection = stack.back();
        stack.pop_back();
        note(connection, true);
        const std::size_t index = target_of(connection).op;
        const Operator& op = graph_.operators[index];
        const std::size_t needed = op.intake == Intake::kMatched ? op.inputs.size() : 1;
        if (!punctual_[index] || waiting[index].size() < needed) continue;
        const std::vector<std::size_t> ports = std::exchange(waiting[index], {});
        emit(index, op.intake == Intake::kThrough ? &ports : nullptr);
      }
    }
  }

  const Graph& graph_;
  std::size_t size_ = graph_.operators.size();
  bool together_;
  Flow flow_;
  std::vector<std::vector<Traits>> traits_;  // By operator and output.
  std::vector<bool> cyclic_ = std::vector<bool>(size_);
  std::vector<bool> punctual_ = std::vector<bool>(size_);
  std::vector<bool> observer_ = std::vector<bool>(size_);
  std::vector<bool> in_machine_ = std::vector<bool>(size_);
  std::size_t next_id_ = 1;
};

}  // namespace

Flow analyse_flow(const Graph& graph, bool inputs_arrive_together) {
  return Analysis(graph, inputs_arrive_together).run();
}

}  // namespace weir
