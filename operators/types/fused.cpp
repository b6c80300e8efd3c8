#include <fmt/core.h>

#include "operators/formula/bytecode.hpp"
#include "operators/keyed/segments.hpp"
#include "operators/machine/subplan.hpp"
#include "operators/types/define.hpp"

namespace weir {
namespace {

void check_outputs(const Settings& settings, const char* name, const Bytecode& code) {
  if (settings.size(name) == code.outputs()) return;
  settings.fail(
      name, fmt::format("is {}, but the bytecode has {} END", settings.size(name), code.outputs()));
}

/// A column that only copies one of `vector` keeps its name.
std::vector<StreamColumn> name_outputs(Lowering& lowering, const Stream& vector,
                                       const std::vector<ValueId>& values) {
  std::vector<StreamColumn> columns;
  for (const ValueId value : values) {
    const std::string& id = lowering.context.op->id;
    columns.push_back({values.size() == 1 ? id : fmt::format("{}_{}", id, columns.size() + 1),
                       Kind::kNumber, value});
    for (const StreamColumn& input : vector.columns) {
      if (input.value == value) columns.back().name = input.name;
    }
  }
  return columns;
}

Operator with_code(const Bytecode& code, std::vector<PortType> inputs, Lower lower) {
  Operator op{.inputs = std::move(inputs), .outputs = {kV}, .lower = std::move(lower)};
  op.row_by_row = code.shares_state();
  return op;
}

Operator fused(const Settings& settings, bool from_vector) {
  const Bytecode code(settings, "bytecode", "constants", "coefficients");
  check_outputs(settings, "numOutputs", code);
  const std::size_t ports = from_vector ? 1 : settings.size("numPorts");
  if (!from_vector && code.inputs() > ports) {
    settings.fail("bytecode",
                  fmt::format("reads INPUT {}, but 'numPorts' is {}", code.inputs() - 1, ports));
  }
  Operator op = with_code(code, std::vector(ports, from_vector ? kV : kN),
                          [code](Lowering& lowering, Inputs in) -> Streams {
                            Stream vector = in[0];
                            for (const Stream& input : in.subspan(1))
                              vector.columns.push_back(input.columns.front());
                            const Bytecode::Lowered result = code.lower(lowering, vector);
                            return {{result.unsuppressed, vector.time, vector.tag,
                                     name_outputs(lowering, vector, result.outputs)}};
                          });
  op.stateless = code.stateless();
  op.total = !code.suppresses();
  return op;
}

Operator burst_aggregate(const Settings& settings) {
  const Bytecode code(settings, "aggBytecode", "aggConstants");
  check_outputs(settings, "numAggOutputs", code);
  std::optional<Bytecode> key_code;
  if (!settings.numbers("segBytecode").empty())
    key_code = Bytecode::segment_key(settings, "segBytecode", "segConstants");

  return with_code(code, {kV},
                   [code, key_code, width = settings.size("numInputCols"),
                    copied = settings.indices("keyColumns")](Lowering& lowering, Inputs in) {
                     Stream rows = in[0];
                     if (width > 0) lowering.column(rows, width - 1, "numInputCols");
                     code.require_inputs(lowering, rows);
                     const ValueId key = key_code ? key_code->lower(lowering, rows).outputs.front()
                                                  : lowering.constant(0);
                     const Streams inputs{{rows.mask, rows.time, kNone, rows.columns}};
                     const Segments segments = find_segments(lowering, rows.mask, key, inputs);

                     Stream held{rows.mask};
                     for (const std::size_t index : copied)
                       held.columns.push_back(lowering.column(rows, index, "keyColumns"));
                     {
                       const SavedContext saved(lowering);
                       lowering.context.scope = segments.scope;
                       lowering.context.slots = segments.slots;
                       for (StreamColumn& column :
                            name_outputs(lowering, rows, code.lower(lowering, rows).outputs)) {
                         held.columns.push_back(std::move(column));
                       }
                     }
                     return hold_until_boundary(lowering, rows, segments, {{{held}, true}});
                   });
}

}  // namespace

void define_fused(TypeList& types) {
  const auto list = [](const char* name, const char* help) -> FieldSpec {
    return field(name, FieldKind::kNumbers, help).or_else("[]");
  };
  std::vector<FieldSpec> fields{
      field("bytecode", FieldKind::kNumbers, "Opcodes, each followed by its operands."),
      field("numOutputs", FieldKind::kCount, "How many END it has.").at_least(1),
      list("constants", "For CONST."), list("coefficients", "For FIR_UPDATE and IIR_UPDATE.")};

  types.group("Bytecode");
  types.add("FusedExpressionVector", "vector → vector",
            "RtBot's stack code, over the elements of a vector.", fields,
            [](const Settings& settings) { return fused(settings, true); });
  fields.push_back(field("numPorts", FieldKind::kCount, "How many inputs.").at_least(1));
  types.add("FusedExpression", "n numbers → vector", "RtBot's stack code, over its inputs.", fields,
            [](const Settings& settings) { return fused(settings, false); });
  types.add(
      "BurstAggregate", "vector → vector",
      "Runs stack code afresh on each run of rows with one key, and emits its last outputs when "
      "the key changes.",
      {field("aggBytecode", FieldKind::kNumbers, "Computes the aggregates."),
       field("numAggOutputs", FieldKind::kCount, "How many END it has.").at_least(1),
       field("numInputCols", FieldKind::kCount, "The least width of a row.").at_least(0),
       list("aggConstants", "For `aggBytecode`."),
       list("segBytecode", "Computes the key; without it nothing is emitted."),
       list("segConstants", "For `segBytecode`."),
       field("keyColumns", FieldKind::kIndices, "Elements of the segment's last row to put first.")
           .or_else("[]")},
      burst_aggregate);
}

}  // namespace weir
