#include "weir/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "operators/compile/compile.hpp"

namespace weir {
namespace {

std::vector<InputColumn> number_input_columns(const std::vector<std::vector<Column>>& ports) {
  std::vector<InputColumn> columns;
  for (std::size_t port = 0; port < ports.size(); ++port) {
    for (std::size_t i = 0; i < ports[port].size(); ++i) columns.push_back({port, i});
  }
  return columns;
}

std::string column_list(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) {
    names.push_back(column.name + (column.kind == Kind::kText    ? " (text)"
                                   : column.kind == Kind::kInt64 ? " (int64)"
                                                                 : ""));
  }
  return names.empty() ? "no rows" : fmt::format("{}", fmt::join(names, ", "));
}

std::string order_rule(const CompiledProgram::InputPort& port, bool matters) {
  if (!matters) return "order does not matter";
  if (port.ordered_per_key) return "order is checked per key";
  if (port.order == KeyOrder::kUnchecked) return "order is not checked";
  return port.order == KeyOrder::kLater ? "each row must be later than the port's last"
                                        : "order is checked per port";
}

void describe_stage(const Plan& plan, const char* title, std::size_t begin, std::size_t end,
                    std::string& text) {
  if (begin == end) return;
  text += fmt::format("\n{}\n", title);
  std::size_t width = 0;
  for (std::size_t i = begin; i < end; ++i)
    width = std::max(width, std::min<std::size_t>(plan.nodes[i].operator_id.size(), 40));
  for (std::size_t i = begin; i < end; ++i) {
    text += fmt::format("  {:{}}  {}\n", plan.nodes[i].operator_id, width + 1,
                        plan.spell(plan.nodes[i]));
  }
}

void describe_state(const Plan& plan, std::string& text) {
  text += "\nState\n";
  for (const Node& node : plan.nodes) {
    if (node.opens == kNone) continue;
    const PlanScope& scope = plan.scopes[node.opens];
    text += fmt::format("  {}: {} bytes a {}", scope.operator_id, scope.image.size(),
                        scope.keys.empty() ? "segment" : "key");
    if (scope.parent != 0) {
      text += fmt::format("; runs with '{}'\n", plan.scopes[scope.parent].operator_id);
    } else {
      text +=
          scope.sharded ? "; sharded\n" : fmt::format("; not sharded: {}\n", scope.why_not_sharded);
    }
  }
  std::vector<std::string_view> shared;
  for (const Node& node : plan.nodes) {
    if (node.scope != 0 || node.opens != kNone) continue;
    const std::string_view id =
        node.operator_id.empty() ? std::string_view("the program") : node.operator_id;
    if (shared.empty() || shared.back() != id) shared.push_back(id);
  }
  if (!shared.empty()) {
    text += fmt::format("  {}: {} bytes; not sharded: this state spans all keys\n",
                        fmt::join(shared, ", "), plan.scopes[0].image.size());
  }
  text += text.ends_with("State\n") ? "  none\n"
                                    : "  A key also takes 32 to 64 bytes of table. Long windows, "
                                      "queues and long text grow on use.\n";
}

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c == '&') {
      quoted += "&amp;";
    } else {
      quoted += c == '\n' ? "\\n" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
    }
  }
  return quoted + '"';
}

/// Nodes are named by their place, so that no id can be mistaken for another.
void draw(const Graph& graph, const std::string& name, const std::string& indent,
          std::string& dot) {
  for (std::size_t i = 1; i < graph.operators.size(); ++i) {
    const Operator& op = graph.operators[i];
    const std::string node = fmt::format("{}_{}", name, i);
    dot += fmt::format("{}{} [label={}];\n", indent, node, dot_string(op.id + '\n' + op.type));
    if (!op.inner) continue;
    dot += fmt::format("{0}subgraph cluster_{1} {{\n{0}  label={2};\n", indent, node,
                       dot_string(op.id));
    draw(*op.inner, node, indent + "  ", dot);
    dot += fmt::format("{0}}}\n{0}{1} -> {1}_{2} [style=dashed];\n", indent, node, op.inner->entry);
  }
  for (const auto& [from, to] : graph.connections) {
    if (from.op == Graph::kOutside) continue;
    const Operator& target = graph.operators[to.op];
    const bool control = to.port >= target.data_inputs();
    std::string ports =
        graph.operators[from.op].outputs.size() > 1 ? fmt::format("o{} ", from.port + 1) : "";
    if (target.inputs.size() > 1) {
      ports += fmt::format("{}{}", control ? 'c' : 'i',
                           to.port + 1 - (control ? target.data_inputs() : 0));
    }
    dot += fmt::format("{0}{1}_{2} -> {1}_{3} [label=\"{4}\"];\n", indent, name, from.op, to.op,
                       ports);
  }
}

bool are_all_restored(const Parts& parts) {
  return std::ranges::all_of(parts, [](const std::shared_ptr<Part>& part) {
    return part->source != nullptr && are_all_restored(part->inner);
  });
}

Outline outline_of(const Graph& graph) {
  Outline shape;
  for (const Operator& op : graph.operators) {
    shape.operators.push_back({op.id, op.type});
    if (op.inner) shape.operators.back().inner = {outline_of(*op.inner)};
  }
  for (const auto& [from, to] : graph.connections) shape.connections.emplace_back(from.op, to.op);
  for (const Endpoint output : graph.outputs) shape.outputs.push_back(output.op);
  return shape;
}

}  // namespace

PlanSummary summarize(const Program& program, const Schema& schema, Order order) {
  const auto compiled = compile(program, schema, {order});
  PlanSummary summary{.outputs = compiled->outputs,
                      .keeps_state = compiled->keeps_state,
                      .shortest_ttl = compiled->shortest_ttl,
                      .uses_durations = compiled->uses_durations};
  std::vector<std::vector<Column>> ports;
  for (const auto& port : compiled->ports) {
    summary.inputs.push_back(port.uses);
    summary.ordered_per_key.push_back(port.ordered_per_key);
    summary.key_columns.push_back(port.order_columns);
    summary.rank.push_back(port.rank);
    ports.push_back(port.columns);
  }
  const std::vector<InputColumn> inputs = number_input_columns(ports);
  for (const Stream& output : compiled->plan.outputs) {
    auto& copies = summary.copies.emplace_back();
    for (const StreamColumn& column : output.columns) {
      copies.push_back(column.copy_of == kNone ? std::nullopt
                                               : std::optional(inputs[column.copy_of]));
    }
  }
  return summary;
}

Schema narrowest_schema(const Program& program) {
  Schema schema;
  schema.tick = std::chrono::nanoseconds(1);
  schema.ports.assign(program.inputs().size(), {number("x0")});
  for (;;) {
    try {
      compile(program, schema, {.exploring = true});
      return schema;
    } catch (const Compilation::TooNarrow& need) {
      const auto [port, column] = number_input_columns(schema.ports)[need.input_column];
      std::vector<Column>& columns = schema.ports[port];
      const bool has_name =
          std::ranges::any_of(columns, [&](const Column& c) { return c.name == need.name; });
      // Widening the input does not widen a vector that the program built: report that instead.
      if (has_name || !is_vector(program.inputs()[port]) ||
          need.more > graph_of(program).limits.width - columns.size()) {
        compile(program, schema, {});
      }
      if (need.more == 0) {
        // Only a made-up name gives way, so that the search ends.
        if (columns[column].name != fmt::format("x{}", column)) compile(program, schema, {});
        columns[column].name = need.name;
      }
      for (std::size_t i = 0; i < need.more; ++i) {
        columns.push_back(
            number(need.name.empty() ? fmt::format("x{}", columns.size()) : need.name));
      }
    }
  }
}

bool restores_all(const Program& program, const Schema& from, const Schema& to, Order order) {
  const Layout stored = compile(program, from, {order})->layout();
  return are_all_restored(compile(program, to, {.order = order, .stored = &stored})->plan.parts);
}

Outline outline(const Program& program) { return outline_of(graph_of(program)); }

std::string describe_plan(const Program& program, const Schema& schema, Order order) {
  const auto compiled = compile(program, schema, {order});
  const Plan& plan = compiled->plan;
  std::string text = "Inputs\n";
  for (std::size_t i = 0; i < compiled->ports.size(); ++i) {
    const auto& port = compiled->ports[i];
    text += fmt::format("  i{}: {}; {}\n", i + 1, column_list(port.columns),
                        order_rule(port, compiled->keeps_state || order == Order::kStrict));
    text += fmt::format("    {}\n", plan.inputs[i].spell());
  }
  describe_stage(plan, "On the producer, before the shards", 0, plan.shard_begin, text);
  describe_stage(plan,
                 plan.shard_scope != kNone ? "On the workers, sharded by key"
                                           : "On one worker, since no key shards the rows",
                 plan.shard_begin, plan.shard_end, text);
  describe_stage(plan, "After the merge, on one thread at a time", plan.shard_end,
                 plan.nodes.size(), text);
  text += "\nOutputs\n";
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    const Output& output = compiled->outputs[i];
    text += fmt::format("  {} o{}: {}\n    {}\n", output.operator_id, output.port + 1,
                        column_list(output.columns), plan.outputs[i].spell());
  }
  describe_state(plan, text);
  return text;
}

std::string to_dot(const Program& program) {
  std::string dot = "digraph weir {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n";
  draw(graph_of(program), "n", "  ", dot);
  return dot + "}\n";
}

}  // namespace weir
