#include <fmt/core.h>

#include <algorithm>

#include "operators/compile/lower_graph.hpp"
#include "operators/formula/bytecode.hpp"
#include "operators/keyed/find_keys.hpp"
#include "operators/keyed/segments.hpp"
#include "operators/machine/subplan.hpp"
#include "operators/program/loader.hpp"
#include "operators/types/define.hpp"

namespace weir {
namespace {

/// Which columns of one input are its key.
struct KeyChoice {
  std::string field;
  std::vector<std::size_t> indices;
  std::vector<std::string> names;

  static std::vector<FieldSpec> fields() {
    return {field_of("key_index", FieldKind::kInteger,
                     "The key's element. The key is put before each output.")
                .at_least(0),
            field_of("keyColumnIndices", FieldKind::kIndices,
                     "The key's elements. Outputs do not get the key.")
                .at_least(1),
            field_of("key", FieldKind::kOther,
                     "The key's columns by name. They are put before each output.")
                .at_least(1)
                .as("a name, or a list of 1 or more")};
  }

  explicit KeyChoice(const Settings& settings) {
    if (settings.has("keyColumnIndices")) {
      indices = settings.indices(field = "keyColumnIndices");
    } else if (settings.has("key") && !settings.has("key_index")) {
      names = settings.texts(field = "key");
    } else {
      indices = {settings.size(field = "key_index")};
    }
  }

  [[nodiscard]] std::size_t size() const { return indices.size() + names.size(); }
  [[nodiscard]] bool prepended() const { return field != "keyColumnIndices"; }

  /// `input` loses the rows that lack any of them.
  std::vector<StreamColumn> columns(Lowering& lowering, Stream& input) const {
    std::vector<StreamColumn> key;
    key.reserve(size());
    for (const std::size_t index : indices) key.push_back(lowering.column(input, index, field));
    for (const std::string& name : names)
      key.push_back(lowering.named_column(input, name, "field 'key'"));
    for (StreamColumn& column : key) {
      // A row without an input column that is a key never enters the plan.
      lowering.mark_key(column);
      const ValueId present = std::exchange(column.present, kNone);
      if (column.copy_of == kNone || !lowering.is_input_mask(present)) {
        input.mask = lowering.both(input.mask, present);
      }
    }
    return key;
  }

 private:
  static FieldSpec field_of(const char* name, FieldKind kind, const char* help) {
    return weir::field(name, kind, help).optional();
  }
};

struct KeyedPipeline {
  std::vector<KeyChoice> keys;
  std::optional<Duration> ttl;

  /// `input` loses the rows that lack a key.
  KeyedRows rows_of(Lowering& lowering, std::size_t port, Stream& input) const {
    KeyedRows rows{.time = input.time, .ttl = ttl ? lowering.ticks(*ttl, "field 'ttl'") : 0};
    if (!input.silent()) rows.key = keys[port].columns(lowering, input);
    rows.mask = input.mask;
    return rows;
  }

  /// The rows of all inputs as one stream of keys.
  KeyRequest request(Lowering& lowering, Streams& inputs) const {
    const std::vector<KeyCheck>& checks = lowering.context.key_checks;
    KeyRequest request{kNone, kNone};
    for (std::size_t port = 0; port < inputs.size(); ++port) {
      Stream& input = inputs[port];
      if (input.silent()) continue;
      const KeyedRows rows = rows_of(lowering, port, input);
      if (request.key.empty()) {
        request.key = rows.key;
      } else {
        lowering.unite({.columns = request.key}, {.columns = rows.key});
      }
      for (std::size_t i = 0; i < rows.key.size(); ++i) {
        StreamColumn& column = request.key[i];
        column.value = lowering.choose(input.mask, rows.key[i].value, column.value);
        if (column.route != rows.key[i].route) column.route = kNone;
      }
      request.time = lowering.choose(input.mask, input.time, request.time);
      request.mask = lowering.either(request.mask, input.mask);
      request.ttl = rows.ttl;
      if (port < checks.size() && checks[port].order != KeyOrder::kUnchecked) {
        request.checks.push_back({input.mask, checks[port].order, port, checks[port].leaders});
      }
      list_values({input.mask, input.time, kNone, input.columns}, request.inputs);
    }
    return request;
  }

  static void note_key(Lowering& lowering, KeyRequest& request) {
    Compilation& compilation = lowering.compilation;
    std::vector<ValueId>& routes = compilation.routes[lowering.context.op];
    routes.clear();
    for (StreamColumn& column : request.key) {
      if (column.route == kNone && lowering.scope_is_global()) column.route = column.value;
      routes.push_back(column.route);
    }
    if (request.ttl != 0)
      compilation.shortest_ttl = std::min(compilation.shortest_ttl.value_or(kLatest), request.ttl);
  }

  Streams lower(Lowering& lowering, Inputs given) const {
    const Operator& op = *lowering.context.op;
    const Stream outer_advance = lowering.context.advance;
    Streams inputs(given.begin(), given.end());
    KeyRequest rows = request(lowering, inputs);
    note_key(lowering, rows);
    rows.has_bars = op.closes_bars;
    rows.closes_bars = op.closes_bars && !outer_advance.silent();

    Stream out{kNone, rows.time};
    for (const Stream& input : inputs) {
      if (!input.silent()) out.tag = lowering.choose(input.mask, input.tag, out.tag);
    }
    // The extra rows that its operators make take their tag from the row that caused them.
    if (op.pace != Pace::kSingle && out.tag != kNone) rows.inputs.push_back(out.tag);

    const FoundKeys found = find_keys(lowering, rows);
    Stream advance;
    if (rows.closes_bars) {
      advance = outer_advance;
      advance.mask = found.due;
      out.time = lowering.choose(found.due, advance.time, out.time);
      out.tag = lowering.choose(found.due, advance.tag, out.tag);
      for (std::size_t i = 0; i < rows.key.size(); ++i) {
        rows.key[i].value = lowering.choose(found.due, found.due_key[i], rows.key[i].value);
      }
    }

    if (keys.front().prepended()) out.columns = rows.key;
    Compilation& compilation = lowering.compilation;
    const std::size_t grids = compilation.grids.size();
    Streams results = lower_inner_graph(lowering, inputs, found.scope, found.slots, advance);
    if (lowering.scope_is_global()) compilation.keyed_grids += compilation.grids.size() - grids;
    for (Stream& result : results) {
      if (result.silent()) continue;
      result.time = out.time;
      result.tag = out.tag;
      result.columns.insert(result.columns.begin(), out.columns.begin(), out.columns.end());
      lowering.check_width(result);
    }
    return results;
  }
};

Operator keyed_pipeline(const Settings& settings) {
  auto pipeline = std::make_shared<KeyedPipeline>();
  if (settings.has("inputs")) {
    static const std::vector<FieldSpec> key_fields = KeyChoice::fields();
    for (const Settings& input : settings.objects("inputs", key_fields)) {
      const KeyChoice& key = pipeline->keys.emplace_back(input);
      if (key.size() != pipeline->keys.front().size() ||
          key.prepended() != pipeline->keys.front().prepended()) {
        input.fail(key.field,
                   "must name as many columns as the first input's key, in the same way");
      }
    }
  } else {
    pipeline->keys.emplace_back(settings);
  }
  if (settings.has("ttl")) pipeline->ttl = settings.duration("ttl");

  Operator op{.inputs = std::vector(pipeline->keys.size(), kV)};
  if (op.inputs.size() > 1) op.intake = Intake::kSeparate;
  op.inner = settings.loader().prototype_graph(settings, op.inputs);
  const Flow& flow = op.inner->flow;
  op.outputs.assign(op.inner->outputs.size(), kV);
  op.needs_order = flow.needs_order.has_value();
  op.memoryless = !flow.keeps_state;
  op.as_of = flow.as_of;
  op.closes_bars = op.shifts_time = flow.closes_bars;
  for (const Endpoint result : op.inner->outputs) {
    if (flow.closes_bars || flow.operators[result.op].output_paces[result.port] != Pace::kSingle)
      op.pace = Pace::kAny;
  }
  op.lower = [pipeline](Lowering& lowering, Inputs in) { return pipeline->lower(lowering, in); };
  op.keyed_rows = [pipeline](Lowering& lowering, std::size_t port, Stream input) {
    return pipeline->rows_of(lowering, port, input);
  };
  return op;
}

Operator segment_pipeline(const Settings& settings) {
  Operator op{.inputs = settings.port_types("input_port_types"),
              .outputs = settings.port_types("output_port_types")};
  std::vector<std::size_t> mapped_to;
  op.inner = settings.loader().segment_graph(settings, op.inputs, mapped_to);
  op.needs_order = op.inner->flow.needs_order.has_value();
  for (std::size_t i = 0; i < mapped_to.size(); ++i) {
    const Endpoint from = op.inner->outputs[i];
    if (mapped_to[i] < op.outputs.size() && op.outputs[mapped_to[i]] == op.inner->type_of(from))
      continue;
    settings.fail("outputMappings",
                  fmt::format("sends a {} from '{}' to o{}, which is not an output of that type",
                              name_of(op.inner->type_of(from)), op.inner->operators[from.op].id,
                              mapped_to[i] + 1));
  }

  std::optional<Bytecode> key_code;
  if (settings.numbers("segmentBytecode").empty()) {
    op.inputs.push_back(kN);
    op.controls = 1;
  } else {
    if (op.inputs.front() != kV) settings.fail("segmentBytecode", "needs a vector_number on i1");
    key_code = Bytecode::segment_key(settings, "segmentBytecode", "segmentConstants");
  }
  if (!op.inner->flow.as_of.empty()) op.as_of.resize(op.inputs.size());

  op.lower = [key_code, mapped_to](Lowering& lowering, Inputs given) {
    const Operator& self = *lowering.context.op;
    Streams inputs(given.begin(), given.begin() + static_cast<std::ptrdiff_t>(self.data_inputs()));
    const ValueId key = key_code ? key_code->lower(lowering, inputs.front()).outputs.front()
                                 : lowering.number(given.back());
    for (Stream& input : inputs) {
      input.mask = inputs.front().mask;
      input.tag = kNone;
    }
    const Segments segments = find_segments(lowering, inputs.front().mask, key, inputs);
    const Streams results = lower_inner_graph(lowering, inputs, segments.scope, segments.slots);
    std::vector<HeldPort> ports;
    ports.reserve(self.outputs.size());
    for (const PortType type : self.outputs) ports.push_back({{}, is_vector(type)});
    for (std::size_t i = 0; i < results.size(); ++i)
      ports[mapped_to[i]].sources.push_back(results[i]);
    return hold_until_boundary(lowering, {inputs.front().mask, given[0].time, given[0].tag},
                               segments, ports);
  };
  return op;
}

class Trigger final : public SubplanActor {
 public:
  using SubplanActor::SubplanActor;

  void run(std::byte* state) override {
    while (!in(0).empty()) {
      const std::int64_t tag = tag_of(in(0).front());
      fired_ = false;
      feed(0);
      run_row(state, tag);
      if (fired_) reset(state);
    }
  }

  /// No advance reaches the bars inside, so they must not keep a key from expiring.
  [[nodiscard]] OpenBars open_bars(std::byte* /*state*/) const noexcept override { return {}; }

 private:
  void result(std::size_t port, const Cell* message) override {
    if (!std::exchange(fired_, true)) emit(port, message);
  }

  bool fired_ = false;
};

Operator trigger_set(const Settings& settings) {
  Operator op{.inputs = {settings.port_type("input_port_type")},
              .outputs = {settings.port_type("output_port_type")}};
  op.inner = settings.loader().trigger_graph(settings, op.inputs.front());
  const Flow& flow = op.inner->flow;
  const Endpoint result = op.inner->outputs.front();
  if (op.inner->type_of(result) != op.outputs.front()) {
    settings.fail("output_port_type",
                  fmt::format("must be {}, which '{}' gives", name_of(op.inner->type_of(result)),
                              op.inner->operators[result.op].id));
  }
  op.needs_order = flow.needs_order.has_value();
  op.as_of.resize(flow.as_of.size());
  op.shifts_time = flow.operators[result.op].output_clocks[result.port] !=
                   flow.operators[Graph::kOutside].output_clocks.front();
  op.act = [](Lowering& lowering, Inputs in) {
    const Operator& self = *lowering.context.op;
    auto subplan = Subplan::lower(
        lowering, in, self.inputs, self.outputs, false, [](Lowering& inner, const Streams& inputs) {
          return lower_inner_graph(inner, inputs, inner.context.scope, inner.context.slots);
        });
    return std::move(subplan).actor_plan(actor_operation<Trigger>("trigger"));
  };
  return op;
}

}  // namespace

void define_composites(TypeList& types) {
  const auto other = [](const char* name, const char* accepts, const char* help) -> FieldSpec {
    return field(name, FieldKind::kOther, help).as(accepts).of_inner_graph();
  };
  const auto with_graph = [&](std::vector<FieldSpec> fields) {
    fields.push_back(other("operators", "a list", "Its own operators, with ids of their own."));
    fields.push_back(other("connections", "a list", "Between them.").or_else("[]"));
    fields.push_back(field("entryOperator", FieldKind::kText, "The one that is given its input.")
                         .of_inner_graph());
    return fields;
  };
  const auto port_type = [](const char* name, const char* help) -> FieldSpec {
    return field(name, FieldKind::kText, help)
        .as("number, boolean, vector_number or vector_boolean");
  };

  std::vector<FieldSpec> keyed = KeyChoice::fields();
  keyed.insert(keyed.begin(),
               other("prototype", "a prototype, or the name of one", "What each key runs."));
  keyed.push_back(field("inputs", FieldKind::kOther,
                        "For several inputs: one of the three key fields for each.")
                      .as("a list of objects")
                      .at_least(1)
                      .optional());
  keyed.push_back(other("parameters", "an object", "For the prototype.").optional());
  keyed.push_back(
      field("ttl", FieldKind::kDuration, "A key starts afresh after this long without a row.")
          .optional());

  types.group("Composites");
  types.add("KeyedPipeline", "vectors i1..in → vectors o1..om",
            "Runs a copy of the prototype for each key, and emits its results at the row's time. "
            "It has a port for each of the prototype's outputs. It needs one of the three key "
            "fields, or `inputs`.",
            keyed, keyed_pipeline);
  types.add(
      "Pipeline", "i1..in, number c1 (the segment's key) → o1..om",
      "Runs its operators afresh on each run of rows with one key, and emits their last results "
      "when the key changes.",
      with_graph(
          {field("input_port_types", FieldKind::kPortTypes, "One for each input.").at_least(1),
           field("output_port_types", FieldKind::kPortTypes, "One for each output.").at_least(1),
           other("outputMappings", R"(an object such as {"sum": {"o1": "o2"}})",
                 "Which inner port feeds which output."),
           field("segmentBytecode", FieldKind::kNumbers,
                 "Computes the key from i1, in place of c1.")
               .or_else("[]"),
           field("segmentConstants", FieldKind::kNumbers, "For that bytecode.").or_else("[]")}),
      segment_pipeline);
  types.add(
      "TriggerSet", "i1 → o1",
      "Runs its operators until one emits, passes that on, and starts them afresh.",
      with_graph({port_type("input_port_type", "Of i1."), port_type("output_port_type", "Of o1."),
                  other("outputOperator", R"(an id, or {"id": ..., "port": "o1"})",
                        "The port that it waits for.")}),
      trigger_set);
}

}  // namespace weir
