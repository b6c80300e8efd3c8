#include "tests/reference/interpreter/graph.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "tests/reference/interpreter/clocks.hpp"

namespace reference {
namespace {

using Arguments = std::map<std::string, Json>;  // By placeholder, as in "${w}".

std::size_t port_number(const std::string& name) { return std::stoul(name.substr(1)) - 1; }

std::string placeholder(const Json& parameter) { return "${" + parameter["name"].text() + "}"; }

void substitute(Json& json, Arguments arguments) {
  if (json.has("operators")) {  // An inline prototype's parameters hide those around it.
    for (const Json& parameter : json["parameters"].items()) {
      arguments.erase(placeholder(parameter));
    }
  }
  for (Json& item : json.items()) {
    if (json.type() == Json::Type::kObject && item.is_text() && arguments.contains(item.text())) {
      item = arguments[item.text()];
    } else if (item.size() > 0) {
      substitute(item, arguments);
    }
  }
}

void count_ports(Node& node) {
  const Json& fields = node.fields;
  const Json& ports = node.either("numPorts", "num_ports");
  if (node.is({"Input", "Output", "Join"})) {
    node.data_inputs = node.outputs = fields["portTypes"].size();
  } else if (node.is({"Addition", "Multiplication", "Subtraction", "Division", "VectorCompose",
                      "FusedExpression"}) ||
             node.type.starts_with("Sync") || node.type.starts_with("Logical")) {
    node.data_inputs = ports.count(2);
  } else if (node.type.starts_with("CompareSync") || node.type == "Latest") {
    node.data_inputs = 2;
  } else if (node.type == "KeyedPipeline" && fields.has("inputs")) {
    node.data_inputs = fields["inputs"].size();
  } else if (node.type == "Linear") {
    node.data_inputs = fields["coefficients"].size();
  } else if (node.type == "Demultiplexer") {
    node.controls = node.outputs = ports.count(1);
  } else if (node.type == "Multiplexer") {
    node.controls = node.data_inputs = ports.count(2);
  } else if (node.type == "Variable") {
    node.controls = 1;
  } else if (node.type == "KeyedVariable") {
    node.controls = 2;
  } else if (node.type == "Pipeline") {
    node.data_inputs = fields["input_port_types"].size();
    node.controls = fields["segmentBytecode"].size() == 0 ? 1 : 0;
    node.outputs = fields["output_port_types"].size();
  }
}

/// Builds one Graph: the program's, or a composite's.
class Loader {
 public:
  explicit Loader(const Json& prototypes) : prototypes_(prototypes) {}

  Graph program(const Json& json) {
    expand(json, "");
    graph_.entry = input(json["entryOperator"].text(), {}, "");
    for (const std::string& id : json["output"].names()) {
      for (const Json& port : json["output"][id].items()) {
        graph_.outputs.push_back(output(id, port, ""));
      }
    }
    return graph_;
  }

 private:
  /// What an id stands for: an operator, or the two ends of a prototype's instance.
  struct Ends {
    Endpoint entry;
    std::vector<Endpoint> exits;
  };

  Graph keyed_pipeline(const Json& json) {
    const Ends ends = instantiate(json, "");
    graph_.entry = ends.entry;
    graph_.outputs = ends.exits;
    return graph_;
  }

  Graph pipeline(const Json& json) {
    program(json);
    const Json& mappings = json["outputMappings"];
    for (const std::string& id : std::set(mappings.names().begin(), mappings.names().end())) {
      for (const std::string& port : mappings[id].names()) {
        graph_.outputs.push_back(output(id, port, ""));
        graph_.mapped_to.push_back(port_number(mappings[id][port].text()));
      }
    }
    return graph_;
  }

  Graph trigger_set(const Json& json) {
    program(json);
    const Json& chosen = json["outputOperator"];
    const Json& id = chosen.is_text() ? chosen : chosen["id"];
    graph_.outputs = {output(id.text(), chosen["port"], "")};
    return graph_;
  }

  void expand(const Json& level, const std::string& prefix) {
    for (const Json& json : level["operators"].items()) {
      const std::string id = prefix + json["id"].text();
      const Ends ends = json.has("type") ? add(json, id) : instantiate(json, id + "::");
      ids_[id] = ends;
    }
    for (const Json& json : level["connections"].items()) {
      graph_.connections.push_back({output(json["from"].text(), json["fromPort"], prefix),
                                    input(json["to"].text(), json["toPort"], prefix)});
    }
  }

  Ends add(const Json& json, const std::string& id) {
    Node node{.id = id, .type = json["type"].text(), .fields = json};
    count_ports(node);
    Loader inner(prototypes_);
    if (node.type == "KeyedPipeline") {
      node.inner = std::make_shared<Graph>(inner.keyed_pipeline(json));
      node.outputs = node.inner->outputs.size();
    } else if (node.type == "Pipeline") {
      node.inner = std::make_shared<Graph>(inner.pipeline(json));
    } else if (node.type == "TriggerSet") {
      node.inner = std::make_shared<Graph>(inner.trigger_set(json));
    }
    const Endpoint first_port{graph_.nodes.size(), 0};
    graph_.nodes.push_back(std::move(node));
    return {first_port, {first_port}};
  }

  Ends instantiate(const Json& instance, const std::string& prefix) {
    const Json& named = instance["prototype"];
    Json prototype = named.is_text() ? prototypes_[named.text()] : named;
    Arguments arguments;
    for (const Json& parameter : prototype["parameters"].items()) {
      const Json& given = instance["parameters"][parameter["name"].text()];
      arguments[placeholder(parameter)] = given.is_null() ? parameter["default"] : given;
    }
    substitute(prototype.field("operators"), arguments);
    expand(prototype, prefix);
    const Json& entry = prototype["entry"];
    const Json& exit = prototype["output"];
    Ends ends{input(entry["operator"].text(), entry["port"], prefix), {}};
    for (const Json& one : exit.has("operator") ? std::vector<Json>(1, exit) : exit.items())
      ends.exits.push_back(output(one["operator"].text(), one["port"], prefix));
    return ends;
  }

  Ends find(const std::string& id, const std::string& prefix) const {
    if (const auto exact = ids_.find(prefix + id); exact != ids_.end()) return exact->second;
    for (const auto& [full_id, ends] : ids_) {
      if (full_id.starts_with(prefix) && full_id.ends_with("::" + id)) return ends;
    }
    throw std::invalid_argument("no operator " + id);
  }

  Endpoint input(const std::string& id, const Json& port, const std::string& prefix) const {
    Endpoint end = find(id, prefix).entry;
    if (!port.is_null()) end.port = port_number(port.text());
    if (port.text().starts_with('c')) end.port += graph_.nodes[end.node].data_inputs;
    return end;
  }

  Endpoint output(const std::string& id, const Json& port, const std::string& prefix) const {
    const std::vector<Endpoint> exits = find(id, prefix).exits;
    if (exits.size() > 1) return exits.at(port_number(port.text("o1")));
    Endpoint end = exits.front();
    if (!port.is_null()) end.port = port_number(port.text());
    return end;
  }

  const Json& prototypes_;
  Graph graph_;
  std::map<std::string, Ends> ids_;
};

void prepare_for_time(Graph& graph, const Time* highest_time, Order order) {
  std::multimap<std::size_t, std::size_t, std::greater<>> by_reach;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    node.highest_time = highest_time;
    node.by_time = order != Order::kArrival;
    if (node.inner) prepare_for_time(*node.inner, highest_time, order);
    if (!node.closes_bars()) continue;
    std::set<std::size_t> reach = graph.downstream(index);
    reach.insert(index);
    by_reach.emplace(reach.size(), index);
  }
  for (const auto& [reach, index] : by_reach) graph.bar_closers.push_back(index);
}

}  // namespace

bool Node::closes_bars() const {
  return type == "Bars" || (type == "KeyedPipeline" && !inner->bar_closers.empty());
}

bool Node::is(std::initializer_list<std::string_view> types) const {
  return std::ranges::find(types, type) != types.end();
}

const Json& Node::either(std::string_view name, std::string_view alias) const {
  return fields.has(name) ? fields[name] : fields[alias];
}

std::set<std::size_t> Graph::downstream(std::size_t node) const {
  std::set<std::size_t> reached;
  for (std::vector<std::size_t> pending{node}; !pending.empty();) {
    const std::size_t current = pending.back();
    pending.pop_back();
    for (const auto& [from, to] : connections) {
      if (from.node == current && reached.insert(to.node).second) pending.push_back(to.node);
    }
  }
  return reached;
}

bool Graph::has_fan_in(Endpoint input) const {
  const bool outside = input.node == entry.node && input.port < nodes[input.node].data_inputs;
  return std::ranges::count(connections, input, &Connection::to) > (outside ? 0 : 1);
}

Graph load_graph(const Json& program, const Time* highest_time, Order order) {
  Graph graph = Loader(program["prototypes"]).program(program);
  prepare_for_time(graph, highest_time, order);
  assign_clocks(graph);
  return graph;
}

}  // namespace reference
