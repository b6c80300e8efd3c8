#include <algorithm>

#include "operators/lowering/lowering.hpp"

namespace weir {
namespace {

/// A column that is not an input's own value was computed, or was held from an earlier row.
void keep_routes_of_copies(Inputs inputs, Streams& outputs) {
  for (Stream& output : outputs) {
    for (StreamColumn& column : output.columns) {
      const auto has_it = [&](const Stream& input) {
        return std::ranges::count(input.columns, column.value, &StreamColumn::value) != 0;
      };
      if (column.route != kNone && std::ranges::none_of(inputs, has_it)) column.route = kNone;
    }
  }
}

Streams lower_kernels(Lowering& lowering, Inputs inputs) {
  const Sources scalars = lowering.note_inputs(inputs);
  Streams outputs = lowering.context.op->lower(lowering, inputs);
  lowering.note_outputs(outputs, scalars);
  if (!lowering.context.op->keyed_rows) keep_routes_of_copies(inputs, outputs);
  return outputs;
}

}  // namespace

void forget_routes(Streams& streams) {
  for (Stream& stream : streams) {
    for (StreamColumn& column : stream.columns) column.route = kNone;
  }
}

void forget_mixed_routes(const Operator& op, const OperatorFlow& flow, Streams& inputs) {
  const bool merged = std::ranges::any_of(flow.sources, [](auto& from) { return from.size() > 1; });
  if (merged || (op.intake == Intake::kMatched && inputs.size() > 1 && flow.needs_order))
    forget_routes(inputs);
}

void enter_operator(Lowering& lowering, const Graph& graph, std::size_t op, bool input_times) {
  const auto& outside = graph.flow.operators[Graph::kOutside].output_clocks;
  const auto& clocks = graph.flow.operators[op].input_clocks;
  lowering.context.op = &graph.operators[op];
  lowering.context.key_checks.clear();
  lowering.context.sources.clear();
  lowering.context.parts_of_kind.clear();
  lowering.context.input_times = input_times && std::ranges::all_of(clocks, [&](std::size_t clock) {
                                   return std::ranges::find(outside, clock) != outside.end();
                                 });
}

Streams lower_operator(Lowering& lowering, Streams inputs) {
  const Operator& op = *lowering.context.op;
  if (op.intake == Intake::kThrough) return inputs;
  if (op.intake == Intake::kSeparate) {
    const bool idle = std::ranges::all_of(inputs, &Stream::silent);
    return idle ? Streams(op.outputs.size()) : lower_kernels(lowering, inputs);
  }
  if (std::ranges::any_of(inputs, &Stream::silent)) return Streams(op.outputs.size());

  // A join on one clock is an AND of masks. A Multiplexer needs only some of its inputs.
  ValueId mask = kNone;
  for (const Stream& input : inputs) mask = lowering.both(mask, input.mask);
  for (Stream& input : inputs) {
    if (op.intake == Intake::kMatched) input.mask = mask;
    input.time = inputs.front().time;
    input.tag = inputs.front().tag;
  }
  return lower_kernels(lowering, inputs);
}

}  // namespace weir
