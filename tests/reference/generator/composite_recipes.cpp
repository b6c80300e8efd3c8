#include <algorithm>

#include "tests/reference/generator/recipes.hpp"

namespace reference {
namespace {

using weir::PortType;
using Type = const std::string&;

constexpr std::size_t kMostDepth = 3;

/// What an inner graph puts out: its newest stream, often with other loose ends beside it.
Stream choose_result(Sketch& inner) {
  const std::vector<Stream> loose = inner.loose_ends();
  std::vector<Stream> parts;
  for (const Stream& stream : loose) {
    if (stream.type == PortType::kNumber && stream.clock == loose.front().clock) {
      parts.push_back(stream);
    }
  }
  const bool composes =
      parts.size() > 1 && loose.front().type == PortType::kNumber && inner.random().percent(70);
  return inner.as_port(composes ? inner.compose(parts) : loose.front());
}

/// Turns one operator's field into a parameter, which has a default or is given by `user`.
void add_parameter(Random& random, Json& prototype, Json& user) {
  for (Json& json : prototype.field("operators").items()) {
    const char* name = json.has("window_size") ? "window_size" : "value";
    if (!json.has(name) || json[name].type() == Json::Type::kBoolean) continue;
    Json parameter = Json::object({{"name", "p"}, {"type", "number"}});
    Json& value = random.percent(50) ? parameter.field("default")  //
                                     : user.field("parameters").field("p");
    value = std::exchange(json.field(name), "${p}");
    prototype.field("parameters") = Json::array({parameter});
    return;
  }
}

/// Draws a prototype that takes `inputs`, and names it in `user`. Returns what it puts out.
std::vector<Stream> draw_prototype(Sketch& sketch, const std::vector<Stream>& inputs, Json& user,
                                   std::size_t outputs) {
  Draft& draft = sketch.draft();
  Sketch inner(draft, inputs, sketch.depth() + 1);
  grow(inner, 1, sketch.depth() == 0 ? 6 : 3);
  std::vector<Stream> results{choose_result(inner)};
  while (results.size() < outputs) results.push_back(inner.as_port(inner.any()));
  Json ports = Json::array();
  for (const Stream& result : results) {
    const auto& [id, port] = result.sources.front();
    Json output = Json::object({{"operator", id}});
    if (port > 0) output.field("port") = output_name(port);
    ports.push(output);
  }
  Json prototype = Json::object({{"output", outputs == 1 ? ports.items()[0] : ports}});
  const std::string entry = inner.finish(prototype, true);
  prototype.field("entry") = Json::object({{"operator", entry}});
  if (draft.random.percent(25)) add_parameter(draft.random, prototype, user);
  if (draft.random.percent(30)) {
    const std::string name = "prototype" + std::to_string(draft.fresh_number());
    draft.prototypes.field(name) = std::exchange(prototype, name);
  }
  user.field("prototype") = prototype;
  return results;
}

Stream number_or_vector(Sketch& sketch) {
  return sketch.random().percent(50) ? sketch.number() : sketch.vector();
}

void keyed_pipeline(Sketch& sketch, Type /*type*/) {
  if (sketch.depth() < kMostDepth) add_keyed_pipeline(sketch);
}

void instance(Sketch& sketch, Type /*type*/) {
  if (sketch.depth() >= kMostDepth) return;
  const Stream x = number_or_vector(sketch);
  Json fields;
  const Stream result = draw_prototype(sketch, {x}, fields, 1).front();
  Stream& out = sketch.add("", fields, {x});
  out.sources = std::exchange(out, result).sources;
}

void pipeline(Sketch& sketch, Type type) {
  if (sketch.depth() >= kMostDepth) return;
  Random& random = sketch.random();
  Json fields;
  std::vector<Stream> inputs{number_or_vector(sketch)};
  std::vector<Stream> controls;
  if (random.percent(35)) inputs.push_back(sketch.any(inputs.data()));
  if (inputs[0].type == PortType::kVectorNumber && random.percent(60)) {
    const SegmentCode code = make_segment_code(sketch, inputs[0]);
    fields =
        Json::object({{"segmentBytecode", code.bytecode}, {"segmentConstants", code.constants}});
  } else if (random.percent(70)) {
    const Stream count = sketch.add("CountNumber", {}, {sketch.number(Need::kNumber, &inputs[0])});
    const Stream slow = sketch.add("Scale", Json::object({{"value", 0.15}}), {count});
    controls = {sketch.add("Floor", {}, {slow})};
  } else {
    controls = {sketch.number(Need::kExact, inputs.data())};
  }

  std::vector<Stream> inner_inputs = inputs;
  for (Stream& input : inner_inputs) input.clock = inputs[0].clock;
  Sketch inner(sketch.draft(), inner_inputs, sketch.depth() + 1);
  grow(inner, 1, 4);
  std::vector<Stream> results;
  for (const Stream& loose : inner.loose_ends()) {
    const Stream result = inner.as_port(loose);
    std::size_t port = results.size();
    const auto is_plain = [](const Stream& stream) {
      return stream.type == PortType::kNumber && stream.column().kind == weir::Kind::kNumber &&
             !stream.column().small_int64;
    };
    if (port > 0 && is_plain(result) && is_plain(results.back()) && random.percent(30)) {
      Column& shared = results[--port].column();
      shared = {.error = shared.error + result.column().error,
                .depends_on = shared.depends_on | result.column().depends_on};
    } else {
      results.push_back(result);
    }
    const auto& [id, inner_port] = result.sources.front();
    fields.field("outputMappings").field(id).field(output_name(inner_port)) = output_name(port);
  }
  const std::string entry = inner.finish(fields, false);
  fields.field("entryOperator") = entry;
  fields.field("input_port_types") = type_names(inputs);
  fields.field("output_port_types") = type_names(results);

  Stream& first = sketch.add(type, fields, inputs, controls);
  for (std::size_t port = 0; port < results.size(); ++port) {
    carry(results[port], port == 0 ? first : sketch.offer(first)).sources.front().second = port;
  }
}

void trigger_set(Sketch& sketch, Type type) {
  if (sketch.depth() >= kMostDepth) return;
  const Stream x = number_or_vector(sketch);
  Sketch inner(sketch.draft(), {x}, sketch.depth() + 1);
  grow(inner, 1, 4);
  if (sketch.random().percent(40)) {
    const Stream total = inner.add("CumulativeSum", {}, {inner.number()});
    inner.add("GreaterThan", Json::object({{"value", 6}}), {total});
  }
  const Stream result = choose_result(inner);
  const auto& [id, port] = result.sources.front();
  Json fields =
      Json::object({{"input_port_type", type_name(x.type)},
                    {"output_port_type", type_name(result.type)},
                    {"outputOperator", Json::object({{"id", id}, {"port", output_name(port)}})}});
  const std::string entry = inner.finish(fields, true);
  fields.field("entryOperator") = entry;
  Stream& out = carry(result, sketch.add(type, fields, {x}));
  out.clock = result.clock;
  out.ordered = x.ordered && result.clock == x.clock;
}

/// Looks for a second input whose key can be of the kind of the first's, which is an input's key.
void add_second_input(Sketch& sketch, std::vector<Stream>& inputs,
                      std::vector<std::vector<std::size_t>>& keys) {
  const auto is_input_key = [](const Column& column) {
    return column.repeats && column.plain_copy_of != 0;
  };
  Stream other = sketch.vector();
  for (int tries = 0; tries < 3 && other.sources == inputs[0].sources; ++tries)
    other = sketch.vector();
  std::vector<std::size_t> columns;
  for (const std::size_t key : keys[0]) {
    const Column& wanted = inputs[0].columns[key];
    const auto found = std::ranges::find_if(other.columns, [&](const Column& column) {
      return is_input_key(wanted) && is_input_key(column) && column.kind == wanted.kind;
    });
    if (found == other.columns.end()) return;
    columns.push_back(static_cast<std::size_t>(found - other.columns.begin()));
  }
  inputs.push_back(other);
  keys.push_back(columns);
}

Json key_field(const std::string& way, const Stream& input, const std::vector<std::size_t>& key) {
  if (way != "key")
    return Json::object({{way.c_str(), way == "key_index" ? Json(key[0]) : Json(key)}});
  Json names = Json::array();
  for (const std::size_t column : key) names.push(input.columns[column].name);
  return Json::object({{"key", key.size() == 1 ? names.items()[0] : names}});
}

}  // namespace

void add_keyed_pipeline(Sketch& sketch) {
  Draft& draft = sketch.draft();
  Random& random = draft.random;
  const bool extras = draft.profile == Profile::kStreams;
  std::vector<Stream> inputs{sketch.vector()};
  const bool single = random.percent(60);
  std::vector keys(1, std::vector<std::size_t>(single ? 1 : random.between(1, 3)));
  for (std::size_t& key : keys[0]) key = sketch.choose_column(inputs[0], Need::kKey);
  if (extras && random.percent(35)) add_second_input(sketch, inputs, keys);

  const bool named = extras && std::ranges::all_of(inputs, has_names) && random.percent(50);
  const std::string way = named ? "key" : single ? "key_index" : "keyColumnIndices";
  Json each = Json::array();
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    each.push(key_field(way, inputs[port], keys[port]));
    for (const std::size_t key : keys[port]) {
      // One further in may be dead, and then its key need not count.
      if (sketch.depth() == 0) draft.plain_keys |= inputs[port].columns[key].plain_copy_of;
      draft.keys_depend_on |= inputs[port].columns[key].depends_on;
    }
  }
  Json fields = inputs.size() > 1 ? Json::object({{"inputs", each}}) : each.items()[0];
  if (named) fields.field("hint") = keys;
  if (extras && random.percent(45)) fields.field("ttl") = random.one_of({1, 2, 4, 8, 20});

  std::vector<Stream> results =
      draw_prototype(sketch, inputs, fields, extras && random.percent(25) ? 2 : 1);
  Stream& first = sketch.add("KeyedPipeline", fields, inputs);
  first.ordered = first.ordered && inputs.size() == 1;
  const bool bursts = std::ranges::any_of(results, &Stream::bursts);
  for (std::size_t port = 0; port < results.size(); ++port) {
    Stream& result = results[port];
    for (std::size_t i = way == "keyColumnIndices" ? 0 : keys[0].size(); i-- > 0;) {
      result.columns.insert(result.columns.begin(), inputs[0].columns[keys[0][i]]);
    }
    result.type = PortType::kVectorNumber;
    Stream& out = carry_named(result, port == 0 ? first : sketch.offer(first));
    out.sources.front().second = port;
    out.bursts = bursts;
  }
}

std::vector<Recipe> composite_recipes() {
  return {
      {keyed_pipeline, {"KeyedPipeline"}, 16},
      {instance, {""}, 4},
      {pipeline, {"Pipeline"}, 8},
      {trigger_set, {"TriggerSet"}, 7},
  };
}

}  // namespace reference
