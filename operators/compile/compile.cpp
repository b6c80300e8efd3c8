#include "operators/compile/compile.hpp"

#include <fmt/core.h>

#include <set>

#include "operators/base/errors.hpp"
#include "operators/compile/key_order.hpp"
#include "operators/compile/lower_graph.hpp"
#include "operators/lowering/lowering.hpp"
#include "support/float_mode.hpp"

namespace weir {
namespace {

std::vector<Column> port_columns(const Graph& graph, const Schema& schema, std::size_t port) {
  std::vector<Column> columns =
      port < schema.ports.size() ? schema.ports[port] : std::vector<Column>{};
  const PortType type = graph.inputs()[port];
  if (columns.size() > graph.limits.width) {
    throw limit_error(fmt::format("input i{} has {} columns", port + 1, columns.size()), "width",
                      graph.limits.width);
  }
  if (is_vector(type)) return columns;
  if (columns.size() > 1) {
    throw Error(ErrorCode::kSchema,
                fmt::format("input i{} of '{}' takes one {}, but was given {} columns", port + 1,
                            graph.operators[graph.entry].id, name_of(type), columns.size()));
  }
  return columns.empty() ? std::vector{number("value")} : columns;
}

Stream input_stream(Lowering& lowering, const std::vector<Column>& columns, PortType type,
                    ValueId time) {
  if (columns.empty()) return {};
  Stream stream{lowering.value(ValueClass::kMask), time};
  for (const Column& column : columns) {
    const ValueId present = lowering.value(ValueClass::kMask);
    lowering.declare_within(present, stream.mask);
    const auto number = static_cast<std::uint32_t>(lowering.compilation.uses.size());
    stream.columns.push_back({column.name,
                              column.kind,
                              lowering.value(class_of(column.kind)),
                              present,
                              number,
                              false,
                              {number}});

    lowering.compilation.uses.emplace_back();
  }
  for (std::string& name : stored_names(stream.columns))
    lowering.compilation.column_names.push_back(std::move(name));
  lowering.plan.inputs.push_back(stream);
  // A missing scalar is a message that was not sent.
  if (!is_vector(type)) stream.mask = std::exchange(stream.columns.front().present, kNone);
  if (type == PortType::kBoolean || type == PortType::kVectorBoolean) {
    for (StreamColumn& column : stream.columns) {
      column.value = lowering.math(Math::kNotEqual, lowering.number(column), lowering.constant(0));
      column.kind = Kind::kNumber;
    }
  }
  return stream;
}

Output describe_output(const Graph& graph, Endpoint port, const Stream& stream) {
  Output output{graph.operators[port.op].id, port.port, graph.type_of(port)};
  std::set<std::string> taken;
  for (const StreamColumn& column : stream.columns) {
    std::string name = column.name;
    if (taken.contains(name)) name += fmt::format("_{}", output.columns.size() + 1);
    while (!taken.insert(name).second) name += '_';
    output.columns.push_back({name, column.kind, column.is_time});
  }
  return output;
}

void record_uses(Compilation& compilation, CompiledProgram& compiled) {
  std::vector<ColumnUse>& uses = compilation.uses;
  for (bool changed = true; changed;) {
    changed = false;
    for (const auto& [a, b] : compilation.twins) {
      changed |= uses[a].key != uses[b].key || uses[a].computed != uses[b].computed;
      uses[a].key = uses[b].key = uses[a].key || uses[b].key;
      uses[a].computed = uses[b].computed = uses[a].computed || uses[b].computed;
    }
  }
  const Plan& plan = compiled.plan;
  for (std::size_t port = 0; port < compiled.ports.size(); ++port) {
    for (const StreamColumn& column : plan.inputs[port].columns) {
      ColumnUse use = uses[column.copy_of];
      use.read =
          use.key || plan.at(column.value) != kNoRegister || plan.at(column.present) != kNoRegister;
      compiled.ports[port].uses.push_back(use);
    }
  }
}

/// The one column of a port that is, or is merged with, this input column.
std::optional<std::size_t> twin_in(const Stream& port, std::uint32_t column,
                                   const Compilation& compilation) {
  std::set<std::uint32_t> twins{column};
  for (std::size_t before = 0; std::exchange(before, twins.size()) != twins.size();) {
    for (const auto& [a, b] : compilation.twins) {
      if (twins.contains(a) || twins.contains(b)) twins.insert({a, b});
    }
  }
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < port.columns.size(); ++i) {
    if (twins.contains(port.columns[i].copy_of) && std::exchange(found, i)) return std::nullopt;
  }
  return found;
}

void record_key_columns(const Compilation& compilation, CompiledProgram& compiled) {
  const Plan& plan = compiled.plan;
  const auto opener = std::ranges::find_if(plan.nodes, [&](const Node& node) {
    return node.opens != kNone && !plan.scopes[node.opens].keys.empty() &&
           node.parts.front()->role == Part::Role::kState;
  });
  if (opener == plan.nodes.end()) return;
  const std::vector<std::uint32_t>& key = plan.scopes[opener->opens].key_copies;
  for (std::size_t port = 0; port < compiled.ports.size(); ++port) {
    std::vector<std::size_t>& columns = compiled.ports[port].key_columns;
    for (const std::uint32_t copy : key) {
      if (const auto twin = twin_in(plan.inputs[port], copy, compilation)) columns.push_back(*twin);
    }
    if (columns.size() != key.size()) columns.clear();
  }
}

/// The places of a key's columns in their port; none if any is computed.
std::vector<std::size_t> places_of(const std::vector<StreamColumn>& key, const Stream& port) {
  std::vector<std::size_t> places;
  for (const StreamColumn& column : key) {
    if (column.copy_of == kNone) return {};
    places.push_back(column.copy_of - port.columns.front().copy_of);
  }
  return places;
}

void record_order(const KeyOrderPlanner& planner, const Compilation& compilation,
                  CompiledProgram& compiled) {
  const Flow& flow = graph_of(compiled.program).flow;
  compiled.keeps_state = flow.keeps_state;
  const std::vector<StreamColumn>* first_key = nullptr;
  for (std::size_t index = 0; index < compiled.ports.size(); ++index) {
    CompiledProgram::InputPort& port = compiled.ports[index];
    const PortOrder& order = planner.order_of(index);
    port.order = order.across_keys;
    port.ordered_per_key = order.per_key;
    if (!flow.as_of.empty()) {
      port.leaders = flow.as_of[index].leaders;
      port.rank = flow.as_of[index].rank;
    }
    if (order.key.empty() || planner.mixes_keys(index, compilation)) continue;
    if (first_key == nullptr) first_key = &order.key;
    if (std::ranges::equal(order.key, *first_key, {}, &StreamColumn::kind, &StreamColumn::kind))
      port.order_columns = places_of(order.key, compiled.plan.inputs[index]);
  }
}

/// Null if more ports prove to need order `across_keys`, which then has them too.
std::shared_ptr<const CompiledProgram> try_compile(const Program& program, const Schema& schema,
                                                   const CompileOptions& options,
                                                   std::vector<bool>& across_keys) {
  const Graph& graph = graph_of(program);
  CompiledProgram compiled{program, schema};
  if (options.stored != nullptr) {
    compiled.matcher = std::make_shared<const StateMatcher>(*options.stored, schema.tick.count());
  }
  Compilation compilation{graph.limits,           schema,
                          options.order,          options.exploring,
                          options.tracks_changes, compiled.matcher.get()};
  Lowering lowering(compilation, false);
  const ValueId time = lowering.value(ValueClass::kBits);
  Streams inputs;
  for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
    auto& port =
        compiled.ports.emplace_back(CompiledProgram::InputPort{port_columns(graph, schema, i)});
    inputs.push_back(input_stream(lowering, port.columns, graph.inputs()[i], time));
    lowering.plan.inputs.resize(i + 1);
  }
  Lowering::Context& context = lowering.context;
  if (graph.flow.closes_bars) {
    context.advance = {lowering.value(ValueClass::kMask),
                       time,
                       kNone,
                       {{"horizon", Kind::kInt64, lowering.value(ValueClass::kBits)}}};
  }
  context.highest_time = lowering.value(ValueClass::kBits);
  lowering.plan.inputs.push_back(context.advance);
  lowering.plan.inputs.push_back({kNone, context.highest_time});

  KeyOrderPlanner planner(graph, across_keys);
  Streams outputs = lower_graph(lowering, graph, inputs, &planner);
  if (auto more = planner.across_keys(compilation); more != across_keys) {
    across_keys = std::move(more);
    return nullptr;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].tag = kNone;
    compiled.outputs.push_back(describe_output(graph, graph.outputs[i], outputs[i]));
  }
  lowering.plan.outputs = std::move(outputs);
  compiled.plan = schedule(std::move(lowering), false);
  record_uses(compilation, compiled);
  record_key_columns(compilation, compiled);
  record_order(planner, compilation, compiled);
  compiled.shortest_ttl = compilation.shortest_ttl;
  compiled.uses_durations = compilation.uses_durations;
  compiled.grids = std::move(compilation.grids);
  compiled.bars_follow_input = compilation.bars_follow_input;
  return std::make_shared<const CompiledProgram>(std::move(compiled));
}

}  // namespace

std::shared_ptr<const CompiledProgram> compile(const Program& program, const Schema& schema,
                                               const CompileOptions& options) {
  const StandardFloatMode mode;
  const Graph& graph = graph_of(program);
  const std::size_t ports = graph.inputs().size();
  if (schema.ports.size() > ports) {
    throw Error(ErrorCode::kSchema,
                fmt::format("the schema has {} ports, but the entry '{}' has {}",
                            schema.ports.size(), graph.operators[graph.entry].id, ports));
  }
  if (options.order == Order::kArrival && graph.flow.needs_order) {
    const Operator& op = graph.operators[*graph.flow.needs_order];
    throw Error(ErrorCode::kSchema,
                fmt::format("operator '{}' ({}) needs its rows in order of time, so the order "
                            "'arrival' cannot be used",
                            op.id, op.type));
  }

  for (std::vector<bool> across_keys(ports);;) {
    if (auto compiled = try_compile(program, schema, options, across_keys)) return compiled;
  }
}

}  // namespace weir
