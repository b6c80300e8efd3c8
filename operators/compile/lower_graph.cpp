#include "operators/compile/lower_graph.hpp"

#include <algorithm>
#include <set>

#include "operators/compile/key_order.hpp"
#include "operators/exec/runner.hpp"
#include "operators/machine/lower_machine.hpp"

namespace weir {
namespace {

class NumberSteps final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    mask_.for_each(rows,
                   [&](std::size_t row) { tags_[row] = to_cell(++steps_(slot_of(slots_[row]))); });
  }

 private:
  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  Cell* tags_ = binding_.out(0);
  InSlot<std::uint64_t> steps_ = binding_.state<std::uint64_t>(0);
};

/// Tags matter only where queues hold two streams of one clock.
bool needs_tags(const Flow& flow) {
  return std::ranges::any_of(flow.operators, [](const OperatorFlow& op) {
    std::set<std::size_t> seen;
    return op.mode != Mode::kColumns &&
           std::ranges::any_of(op.input_clocks, [&](std::size_t clock) {
             return clock != kNoClock && !seen.insert(clock).second;
           });
  });
}

ValueId number_steps(Lowering& lowering, Inputs inputs) {
  ValueId steps = lowering.context.advance.mask;
  for (const Stream& input : inputs) steps = lowering.either(steps, input.mask);
  if (steps == kNone) return kNone;
  Node node = lowering.stateful(kernel_operation<NumberSteps>("number the steps"), {}, steps, {},
                                {lowering.state<std::uint64_t>()});
  node.parts = {std::make_shared<Part>(Part("steps").integer("steps"))};
  lowering.own_incidental(*node.parts.front(), lowering.context.stored_path);
  return lowering.add(std::move(node), {ValueClass::kBits}).writes[0];
}

/// Whether the operator is in the front of a port that reaches a KeyedPipeline.
bool leads_to_keys(const Flow& flow, std::size_t op) {
  return std::ranges::any_of(flow.operators[op].front, [&](std::optional<std::size_t> port) {
    return port && !flow.ports[*port].entries.empty();
  });
}

}  // namespace

Streams lower_graph(Lowering& lowering, const Graph& graph, Inputs inputs,
                    KeyOrderPlanner* key_order) {
  const SavedContext saved(lowering);
  const Flow& flow = graph.flow;
  const bool input_times = lowering.context.input_times;

  std::vector<Streams> outputs(graph.operators.size());
  outputs[Graph::kOutside].assign(inputs.begin(), inputs.end());
  const ValueId tag = needs_tags(flow) ? number_steps(lowering, inputs) : kNone;
  for (Stream& input : outputs[Graph::kOutside]) input.tag = tag;
  lowering.context.advance.tag = tag;

  const auto lower_alone = [&](std::size_t index) {
    const OperatorFlow& op = flow.operators[index];
    Streams streams(op.sources.size());
    for (std::size_t port = 0; port < streams.size(); ++port) {
      if (op.sources[port].empty()) continue;
      const Endpoint from = graph.connections[op.sources[port].front()].from;
      if (!outputs[from.op].empty()) streams[port] = outputs[from.op][from.port];
      lowering.charge(streams[port].columns.size() * sizeof(StreamColumn));
    }
    forget_mixed_routes(graph.operators[index], op, streams);
    if (op.mode == Mode::kActor) return lower_actor(lowering, op, streams);
    if (op.mode == Mode::kMatchFirst && std::ranges::none_of(streams, &Stream::silent)) {
      streams = lower_match(lowering, op, streams);
    }
    return lower_operator(lowering, std::move(streams));
  };

  if (key_order != nullptr) {
    for (const std::size_t index : flow.order) {
      if (index == Graph::kOutside || !leads_to_keys(flow, index)) continue;
      enter_operator(lowering, graph, index, input_times);
      outputs[index] = lower_alone(index);
    }
    key_order->plan(lowering, outputs);
  }
  for (const std::size_t index : flow.order) {
    const OperatorFlow& op = flow.operators[index];
    if (op.mode == Mode::kMachine) {
      if (outputs[index].empty()) lower_machine(lowering, graph, op.machine, input_times, outputs);
    } else if (index != Graph::kOutside &&
               // Wiring is done again, as only some of its ports may be in a front.
               (outputs[index].empty() || graph.operators[index].intake == Intake::kThrough)) {
      enter_operator(lowering, graph, index, input_times);
      if (key_order != nullptr && graph.operators[index].keyed_rows)
        lowering.context.key_checks = key_order->checks_of(index);
      outputs[index] = lower_alone(index);
    }
  }

  Streams results;
  results.reserve(graph.outputs.size());
  for (const Endpoint port : graph.outputs) results.push_back(outputs[port.op][port.port]);
  return results;
}

Streams lower_inner_graph(Lowering& lowering, Inputs inputs, ScopeId scope, ValueId slots,
                          const Stream& advance) {
  const SavedContext saved(lowering);
  Lowering::Context& context = lowering.context;
  const Operator& op = *context.op;
  context.scope = scope;
  context.slots = slots;
  context.advance = advance;
  lowering.enter_composite();
  return lower_graph(lowering, *op.inner, inputs);
}

}  // namespace weir
