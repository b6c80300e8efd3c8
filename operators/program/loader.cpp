#include "operators/program/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "operators/base/errors.hpp"
#include "operators/program/flow.hpp"
#include "operators/program/json.hpp"
#include "operators/program/lineage.hpp"

#include "support/suggest.hpp"

namespace weir {
namespace {

/// An operator's id, and a port if one was named.
struct Reference {
  std::string id;
  std::optional<std::string> port;
};

std::optional<std::string> optional_text(const Json& object, std::string_view name,
                                         const std::string& place) {
  const Json* value = member(object, name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) {
    reject(fmt::format("{}: field '{}' must be text, not {}", place, name, brief(*value)));
  }
  return value->get<std::string>();
}

const Json& required(const Json& object, std::string_view name, const std::string& place) {
  const Json* value = member(object, name);
  if (value == nullptr) reject(fmt::format("{}: field '{}' is missing", place, name));
  return *value;
}

std::string required_text(const Json& object, std::string_view name, const std::string& place) {
  required(object, name, place);
  return *optional_text(object, name, place);
}

/// From 0. Only the number in a port's name counts.
std::size_t port_number(std::string_view name, const std::string& place) {
  std::size_t number = 0;
  const char* end = name.data() + name.size();
  if (name.size() < 2 || std::from_chars(name.data() + 1, end, number).ptr != end || number == 0) {
    reject(fmt::format("{}: '{}' is not a port; ports are i1, c1, o1, ...", place, name));
  }
  return number - 1;
}

}  // namespace

/// One graph while it is being loaded.
class Loader::Draft {
 public:
  struct Instance {
    Reference entry;
    std::vector<Reference> outputs;
  };

  /// `owner` is the composite's place, or empty for the program.
  Draft(Loader& loader, std::string owner) : loader_(loader), owner_(std::move(owner)) {
    graph_->operators.emplace_back().stateless = true;
  }

  [[nodiscard]] std::string place() const { return owner_.empty() ? "the program" : owner_; }

  /// Adds `operators`, then the connections of `body`, with `prefix` before every id.
  void add(const Json& operators, const Json& body, const std::string& prefix,
           const std::string& place) {
    if (!operators.is_array()) reject(place + ": field 'operators' must be a list");
    for (const Json& item : operators) add_operator(item, prefix, place);
    if (const Json* connections = member(body, "connections")) {
      if (!connections->is_array()) reject(place + ": field 'connections' must be a list");
      count(0, connections->size());
      for (const Json& item : *connections) add_connection(item, prefix, place);
    }
  }

  /// Expands the prototype that `user` names or holds.
  Instance add_prototype(const Json& user, const std::string& prefix, const std::string& place) {
    const Json* prototype = &required(user, "prototype", place);
    std::string name;
    if (prototype->is_string()) {
      name = prototype->get<std::string>();
      const Json* named = member(loader_.program_, "prototypes");
      prototype = named != nullptr ? member(*named, name) : nullptr;
      if (prototype == nullptr) reject(fmt::format("{}: there is no prototype '{}'", place, name));
    }
    if (!prototype->is_object()) {
      reject(place + ": field 'prototype' must be a prototype or the name of one");
    }
    const Nested nested(loader_, name, place);
    const std::string inside = name.empty() ? place + ", in its prototype"
                                            : fmt::format("{}, in prototype '{}'", place, name);
    refuse_near_misses(*prototype, {"parameters", "operators", "connections", "entry", "output"},
                       inside);
    add(substitute_parameters(*prototype, member(user, "parameters"), inside, loader_.limits_,
                              loader_.expanded_bytes_),
        *prototype, prefix, inside);

    const auto end = [&](const Json& object, bool is_entry) {
      const std::string where = inside + (is_entry ? ", 'entry'" : ", 'output'");
      refuse_near_misses(object, {"operator", "port"}, where);
      return resolve(
          {required_text(object, "operator", where), optional_text(object, "port", where)}, prefix,
          is_entry, where);
    };
    Instance instance{end(required(*prototype, "entry", inside), true)};
    const Json& output = required(*prototype, "output", inside);
    if (output.is_array() && !output.empty()) {
      count(0, output.size());
      for (const Json& item : output) instance.outputs.push_back(end(item, false));
    } else {
      instance.outputs.push_back(end(output, false));
    }
    return instance;
  }

  /// A composite's own "operators", "connections" and "entryOperator".
  void add_body(const Json& body, const std::optional<std::vector<PortType>>& inputs) {
    const Nested nested(loader_, "", place());
    add(required(body, "operators", place()), body, "", place());
    const Reference entry{required_text(body, "entryOperator", place())};
    enter_at(resolve(entry, "", true, place() + ", 'entryOperator'"), inputs);
  }

  /// Connects the outside to the entry: `inputs` from its named port on, or else all its own.
  void enter_at(const Reference& entry, const std::optional<std::vector<PortType>>& inputs) {
    graph_->entry = ids_.at(entry.id);
    const Operator& op = graph_->operators[graph_->entry];
    const std::size_t first = inputs && entry.port ? port_number(*entry.port, place()) : 0;
    auto& outside = graph_->operators[Graph::kOutside].outputs;
    outside = inputs.value_or(op.inputs);
    if (!inputs) outside.resize(op.data_inputs());

    std::vector<Connection> feeds;
    for (std::size_t i = 0; i < outside.size(); ++i) {
      if (first + i >= op.data_inputs() || op.inputs[first + i] != outside[i]) {
        reject(fmt::format("{}: its entry '{}' ({}) must have an input i{} of type {}", place(),
                           op.id, op.type, first + i + 1, name_of(outside[i])));
      }
      feeds.push_back({{Graph::kOutside, i}, {graph_->entry, first + i}});
    }
    graph_->connections.insert(graph_->connections.begin(), feeds.begin(), feeds.end());
  }

  /// Follows instances to the operator at their entry or output.
  Reference resolve(const Reference& reference, const std::string& prefix, bool is_entry,
                    const std::string& where) {
    const std::string id = prefix + reference.id;
    if (ids_.contains(id)) return {id, reference.port};
    if (const auto instance = instances_.find(id); instance != instances_.end()) {
      const auto& [entry, outputs] = instance->second;
      if (!is_entry && outputs.size() > 1) {
        const std::size_t port = port_number(reference.port.value_or("o1"), where);
        if (port < outputs.size()) return outputs[port];
        reject(fmt::format("{}: operator '{}' has no port o{}", where, id, port + 1));
      }
      const Reference& end = is_entry ? entry : outputs.front();
      return {end.id, reference.port ? reference.port : end.port};
    }
    if (const auto tail = tails_.find(reference.id); tail != tails_.end()) {
      const auto first = tail->second.lower_bound(prefix);
      if (first != tail->second.end() && first->starts_with(prefix))
        return {*first, reference.port};
    }
    std::vector<std::string> known;
    for (const auto& [name, index] : ids_) {
      if (name.starts_with(prefix)) known.push_back(name.substr(prefix.size()));
    }
    reject(fmt::format("{}: there is no operator '{}'{}", where, reference.id,
                       suggest(reference.id, known)));
  }

  Endpoint output_port(const Reference& reference, const std::string& where) const {
    const Endpoint port{ids_.at(reference.id), port_number(reference.port.value_or("o1"), where)};
    const Operator& op = graph_->operators[port.op];
    if (port.port >= op.outputs.size()) {
      reject(fmt::format("{}: operator '{}' ({}) has no port o{}", where, op.id, op.type,
                         port.port + 1));
    }
    return port;
  }

  void report(const Reference& reference, const std::string& where) {
    graph_->outputs.push_back(output_port(resolve(reference, "", false, where), where));
  }

  std::shared_ptr<Graph> finish(bool inputs_arrive_together) {
    graph_->flow = analyse_flow(*graph_, inputs_arrive_together);
    trace_lineage(*graph_);
    return graph_;
  }

 private:
  /// Guards against a prototype within itself, and against depth.
  class Nested {
   public:
    Nested(Loader& loader, const std::string& name, const std::string& place)
        : stack_(loader.expanding_) {
      const std::size_t limit = loader.limits_.nesting;
      if (!name.empty() && std::ranges::find(stack_, name) != stack_.end()) {
        reject(
            fmt::format("{}: field 'prototype': '{}' contains itself, so it would pass the limit "
                        "'nesting' of {}",
                        place, name, limit));
      }
      if (stack_.size() >= limit)
        throw limit_error(place + " is nested too deeply", "nesting", limit);
      stack_.push_back(name);
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { stack_.pop_back(); }

   private:
    std::vector<std::string>& stack_;
  };

  /// `items` are ports and connections, which cost memory without being operators.
  void count(std::size_t operators, std::size_t items, std::size_t text_bytes = 0) {
    const Limits& limits = loader_.limits_;
    loader_.operators_ += operators;
    loader_.expanded_bytes_ += 8 * items + text_bytes;
    if (loader_.operators_ > limits.operators) {
      throw limit_error("the program has too many operators", "operators", limits.operators);
    }
    if (loader_.expanded_bytes_ > limits.program_bytes) {
      throw limit_error("the program expands too far", "program_bytes", limits.program_bytes);
    }
  }

  void add_operator(const Json& item, const std::string& prefix, const std::string& around) {
    const Json* given = member(item, "id");
    if (given == nullptr || !given->is_string()) {
      reject(fmt::format("{}: the operator {} needs an 'id' that is text", around, brief(item)));
    }
    const std::string id = prefix + given->get<std::string>();
    count(1, 0, id.size());
    const std::string inside = owner_.empty() ? "" : " in " + owner_;
    const std::string name = fmt::format("operator '{}'", id);
    if (ids_.contains(id) || instances_.contains(id)) {
      reject(fmt::format("{}{}: field 'id' is used twice", name, inside));
    }
    if (member(item, "type") == nullptr) {
      refuse_near_misses(item, {"id", "type", "prototype", "parameters"}, name + inside);
      if (member(item, "prototype") != nullptr) {
        instances_[id] = add_prototype(item, id + "::", name + inside);
        return;
      }
    }

    const std::string type_name = required_text(item, "type", name + inside);
    const OperatorType* type = find_operator_type(type_name);
    if (type == nullptr) {
      std::vector<std::string> known;
      for (const OperatorType* other : operator_types()) known.push_back(other->name);
      reject(fmt::format("{}{}: field 'type': there is no type '{}'{}", name, inside, type_name,
                         suggest(type_name, known)));
    }
    const Settings settings(loader_, item, type->fields,
                            fmt::format("{} ({}){}", name, type_name, inside));
    settings.check_unknown_fields();
    Operator op = type->load(settings);
    count(0, op.inputs.size() + op.outputs.size());
    op.id = id;
    op.type = type_name;
    op.parameters = type_name + settings.spell();
    ids_[id] = graph_->operators.size();
    graph_->operators.push_back(std::move(op));
    for (auto at = id.find("::"); at != std::string::npos; at = id.find("::", at + 2)) {
      count(0, 0, id.size() / 8);
      tails_[id.substr(at + 2)].insert(id);
    }
  }

  void add_connection(const Json& item, const std::string& prefix, const std::string& around) {
    const std::string anywhere = around + ", a connection";
    const Reference from{required_text(item, "from", anywhere),
                         optional_text(item, "fromPort", anywhere)};
    const Reference to{required_text(item, "to", anywhere),
                       optional_text(item, "toPort", anywhere)};
    const std::string where =
        fmt::format("{}, connection from '{}' to '{}'", around, from.id, to.id);
    const std::vector<std::string> allowed{"from", "to", "fromPort", "toPort"};
    for (const auto& field : item.items()) {
      if (std::ranges::find(allowed, field.key()) != allowed.end()) continue;
      reject(fmt::format("{}: field '{}' is not allowed{}", where, field.key(),
                         suggest(field.key(), allowed)));
    }

    const Endpoint source = output_port(resolve(from, prefix, false, where), where);
    const Reference target = resolve(to, prefix, true, where);
    const std::size_t index = ids_.at(target.id);
    const Operator& op = graph_->operators[index];
    const std::string port = target.port.value_or("i1");
    const bool control = port.starts_with('c');
    const std::size_t number = port_number(port, where);
    if (number >= (control ? op.controls : op.data_inputs())) {
      reject(fmt::format("{}: operator '{}' ({}) has no port {}", where, op.id, op.type, port));
    }
    const std::size_t input = number + (control ? op.data_inputs() : 0);
    if (op.inputs[input] != graph_->type_of(source)) {
      reject(fmt::format("{}: o{} gives {}, but {} takes {}", where, source.port + 1,
                         name_of(graph_->type_of(source)), port, name_of(op.inputs[input])));
    }
    graph_->connections.push_back({source, {index, input}});
  }

  Loader& loader_;
  std::string owner_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::map<std::string, std::size_t> ids_;
  std::map<std::string, Instance> instances_;
  std::map<std::string, std::set<std::string>> tails_;  // "b::c" and "c" to "a::b::c".
};

void Loader::warn(std::string warning) {
  constexpr std::size_t kMostWarnings = 100;
  if (warnings_.size() < kMostWarnings &&
      std::ranges::find(warnings_, warning) == warnings_.end()) {
    warnings_.push_back(std::move(warning));
  }
}

std::shared_ptr<const Graph> Loader::prototype_graph(const Settings& settings,
                                                     const std::vector<PortType>& inputs) {
  Draft draft(*this, settings.place());
  const Draft::Instance ends = draft.add_prototype(settings.object(), "", settings.place());
  draft.enter_at(ends.entry, inputs);
  settings.check_width("prototype", ends.outputs.size());
  for (const Reference& output : ends.outputs)
    draft.report(output, settings.place() + ", its prototype's 'output'");
  return draft.finish(false);
}

std::shared_ptr<const Graph> Loader::trigger_graph(const Settings& settings, PortType input) {
  Draft draft(*this, settings.place());
  draft.add_body(settings.object(), std::vector{input});
  const Json& output = settings.json("outputOperator");
  const std::string where = settings.place() + ", 'outputOperator'";
  refuse_near_misses(output, {"id", "port"}, where);
  draft.report(output.is_string() ? Reference{output.get<std::string>()}
                                  : Reference{required_text(output, "id", where),
                                              optional_text(output, "port", where)},
               where);
  return draft.finish(false);
}

std::shared_ptr<const Graph> Loader::segment_graph(const Settings& settings,
                                                   const std::vector<PortType>& inputs,
                                                   std::vector<std::size_t>& mapped_to) {
  Draft draft(*this, settings.place());
  draft.add_body(settings.object(), inputs);
  const Json& mappings = settings.json("outputMappings");
  const std::string where = settings.place() + ", 'outputMappings'";
  if (!mappings.is_object()) settings.refuse("outputMappings");
  for (const auto& mapping : mappings.items()) {
    if (!mapping.value().is_object()) settings.refuse("outputMappings");
    for (const auto& port : mapping.value().items()) {
      draft.report({mapping.key(), port.key()}, where);
      mapped_to.push_back(port_number(required_text(mapping.value(), port.key(), where), where));
    }
  }
  return draft.finish(true);
}

std::shared_ptr<const Graph> Loader::load(std::string_view text, const Limits& limits) {
  const Json program = parse_json(text, limits, "the program");
  if (!program.is_object()) reject("the program must be a JSON object, not " + brief(program));
  Loader loader(program, limits);
  Draft draft(loader, "");
  std::vector<std::string> known{"operators", "connections", "entryOperator", "output",
                                 "prototypes"};
  refuse_near_misses(program, known, draft.place());
  draft.add_body(program, std::nullopt);

  const Json& outputs = required(program, "output", draft.place());
  const std::string where = "the program, 'output'";
  const std::string shape = where + R"(: it must map ids to lists of ports, as {"out": ["o1"]})";
  if (!outputs.is_object()) reject(shape);
  for (const auto& item : outputs.items()) {
    if (!item.value().is_array()) reject(shape);
    draft.resolve({item.key()}, "", false, where);
    for (const Json& port : item.value()) {
      if (!port.is_string()) reject(shape);
      draft.report({item.key(), port.get<std::string>()}, where);
    }
  }

  known.insert(known.end(), {"title", "description", "author", "license", "date", "apiVersion"});
  for (const auto& item : program.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    loader.warn(fmt::format("the program: field '{}' is ignored{}", item.key(),
                            suggest(item.key(), known)));
  }

  const std::shared_ptr<Graph> graph = draft.finish(false);
  std::set<std::pair<std::size_t, std::size_t>> seen;
  std::erase_if(graph->outputs,
                [&](Endpoint port) { return !seen.emplace(port.op, port.port).second; });
  std::stable_sort(graph->outputs.begin(), graph->outputs.end(), [&](Endpoint a, Endpoint b) {
    return graph->operators[a.op].id < graph->operators[b.op].id;
  });
  graph->limits = limits;
  graph->warnings = std::move(loader.warnings_);
  return graph;
}

}  // namespace weir
