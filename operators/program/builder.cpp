#include "weir/builder.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "weir/error.hpp"

namespace weir {
namespace {

std::string quote(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  return json + '"';
}

/// One item a line.
std::string block(const std::vector<std::string>& items, std::string_view brackets) {
  if (items.empty()) return std::string(brackets);
  std::string text(1, brackets.front());
  for (const char c : fmt::format("\n{}", fmt::join(items, ",\n"))) {
    text += c;
    if (c == '\n') text += "  ";
  }
  return text + '\n' + brackets.back();
}

}  // namespace

FieldValue::FieldValue(double value) : json_(fmt::format("{}", value)) {
  if (!std::isfinite(value)) {
    throw Error(ErrorCode::kUsage, "a field of a program must be finite, not " + json_);
  }
  if (json_.find_first_of(".e") == std::string::npos) json_ += ".0";  // Keeps the sign of -0.
}

FieldValue::FieldValue(std::string_view value) : json_(quote(value)) {}

void FieldValue::assign(const std::vector<FieldValue>& list) {
  json_ = "[";
  for (const FieldValue& item : list) json_ += (json_.size() > 1 ? ", " : "") + item.json_;
  json_ += ']';
}

ProgramBuilder& ProgramBuilder::add(std::string_view id, std::string_view type, Fields fields) {
  std::string json = fmt::format(R"({{"id": {}, "type": {})", quote(id), quote(type));
  for (const auto& [name, value] : fields)
    json += fmt::format(", {}: {}", quote(name), value.json_);
  return append(id, json + '}');
}

ProgramBuilder& ProgramBuilder::instance(std::string_view id, std::string_view prototype_name) {
  return append(id,
                fmt::format(R"({{"id": {}, "prototype": {}}})", quote(id), quote(prototype_name)));
}

ProgramBuilder& ProgramBuilder::append(std::string_view id, std::string json) {
  if (operators_.empty() && entry_.empty()) entry_ = id;
  operators_.push_back(std::move(json));
  last_ = id;
  return *this;
}

ProgramBuilder& ProgramBuilder::then(std::string_view id, std::string_view type, Fields fields) {
  if (!operators_.empty()) connect(last_, id);
  return add(id, type, fields);
}

ProgramBuilder& ProgramBuilder::connect(std::string_view from, std::string_view to,
                                        std::string_view to_port, std::string_view from_port) {
  std::string json = fmt::format(R"({{"from": {}, "to": {})", quote(from), quote(to));
  if (from_port != "o1") json += R"(, "fromPort": )" + quote(from_port);
  if (to_port != "i1") json += R"(, "toPort": )" + quote(to_port);
  connections_.push_back(json + '}');
  return *this;
}

ProgramBuilder& ProgramBuilder::entry(std::string_view id) {
  entry_ = id;
  return *this;
}

ProgramBuilder& ProgramBuilder::output(std::string_view id, std::string_view port) {
  outputs_.emplace_back(id, port);
  return *this;
}

ProgramBuilder& ProgramBuilder::prototype(std::string_view name, const ProgramBuilder& graph) {
  std::vector<std::string> outputs;
  for (const auto& [id, port] : graph.outputs_or_last())
    outputs.push_back(fmt::format(R"({{"operator": {}, "port": {}}})", quote(id), quote(port)));
  std::vector<std::string> members = graph.graph_members();
  members.push_back(fmt::format(R"("entry": {{"operator": {}}})", quote(graph.entry_)));
  members.push_back(R"("output": )" + (outputs.size() == 1 ? outputs[0] : block(outputs, "[]")));
  Pairs added = graph.prototypes_;
  added.emplace_back(name, block(members, "{}"));
  prototypes_.insert(prototypes_.end(), added.begin(), added.end());
  return *this;
}

std::vector<std::string> ProgramBuilder::graph_members() const {
  return {R"("operators": )" + block(operators_, "[]"),
          R"("connections": )" + block(connections_, "[]")};
}

ProgramBuilder::Pairs ProgramBuilder::outputs_or_last() const {
  return outputs_.empty() ? Pairs{{last_, "o1"}} : outputs_;
}

std::string ProgramBuilder::json() const {
  std::map<std::string, std::string> named;
  std::vector<std::string> prototypes;
  for (const auto& [name, json] : prototypes_) {
    if (named.emplace(name, json).second) prototypes.push_back(quote(name) + ": " + json);
    if (named[name] != json) {
      throw Error(ErrorCode::kProgram, fmt::format("two prototypes are named '{}'", name));
    }
  }
  std::map<std::string, std::vector<std::string>> ports;
  for (const auto& [id, port] : outputs_or_last()) ports[id].push_back(quote(port));
  std::vector<std::string> outputs;
  outputs.reserve(ports.size());
  for (const auto& [id, list] : ports) {
    outputs.push_back(fmt::format("{}: [{}]", quote(id), fmt::join(list, ", ")));
  }

  std::vector<std::string> members = graph_members();
  if (!prototypes.empty()) {
    members.insert(members.begin(), R"("prototypes": )" + block(prototypes, "{}"));
  }
  members.push_back(R"("entryOperator": )" + quote(entry_));
  members.push_back(fmt::format(R"("output": {{{}}})", fmt::join(outputs, ", ")));
  return block(members, "{}") + '\n';
}

Program ProgramBuilder::build(const Limits& limits) const { return Program::parse(json(), limits); }

}  // namespace weir
