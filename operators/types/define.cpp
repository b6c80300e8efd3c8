#include "operators/types/define.hpp"

namespace weir {

Operator mapping(std::vector<PortType> inputs, std::vector<PortType> outputs, Lower lower) {
  return {.inputs = std::move(inputs),
          .outputs = std::move(outputs),
          .total = true,
          .stateless = true,
          .lower = std::move(lower)};
}

Operator mapping(std::vector<PortType> inputs, PortType output, Formula formula) {
  return mapping(std::move(inputs), std::vector{output},
                 [formula = std::move(formula)](Lowering& lowering, Inputs in) -> Streams {
                   return {lowering.scalar(in[0], formula(lowering, numbers_of(lowering, in)))};
                 });
}

Operator filter(std::size_t inputs, Formula condition) {
  Operator op = mapping(
      std::vector(inputs, kN), std::vector{kN},
      [condition = std::move(condition)](Lowering& lowering, Inputs in) -> Streams {
        Stream kept = in[0];
        kept.mask = lowering.where(kept.mask, condition(lowering, numbers_of(lowering, in)));
        return {kept};
      });
  op.total = false;
  return op;
}

Operator aggregating(bool total, std::function<Computed(Lowering&, const Stream&, ValueId)> add) {
  Lower lower = [add = std::move(add)](Lowering& lowering, Inputs in) -> Streams {
    const Computed result = add(lowering, in[0], lowering.number(in[0]));
    return {lowering.scalar(in[0], result.value, result.ready)};
  };
  return {.inputs = {kN}, .outputs = {kN}, .total = total, .lower = std::move(lower)};
}

std::vector<ValueId> numbers_of(Lowering& lowering, Inputs inputs) {
  std::vector<ValueId> numbers;
  numbers.reserve(inputs.size());
  for (const Stream& input : inputs) numbers.push_back(lowering.number(input));
  return numbers;
}

ValueId fold(Lowering& lowering, Math function, const std::vector<ValueId>& columns) {
  ValueId result = columns.front();
  for (std::size_t i = 1; i < columns.size(); ++i)
    result = lowering.math(function, result, columns[i]);
  return result;
}

ActorPlan numeric_actor(Lowering& lowering, Inputs inputs, Operation operation, bool holds) {
  Stream like;
  for (const Stream& input : inputs) {
    if (input.silent()) continue;
    lowering.require_number(input.columns.front());
    like = input;
  }
  return {{lowering.scalar(like, kNone)},
          std::vector<bool>(inputs.size(), holds),
          std::move(operation)};
}

FieldSpec ports_field(std::int64_t least) {
  return field("numPorts", FieldKind::kCount, "How many inputs.")
      .at_least(least)
      .or_else("2")
      .also("num_ports");
}

}  // namespace weir
