#include "tests/reference/generator/sketch.hpp"

#include <algorithm>

namespace reference {
namespace {

using weir::PortType;

constexpr const char* kInstancePrefix = "instance";

}  // namespace

const char* type_name(PortType type) {
  constexpr const char* kNames[] = {"number", "boolean", "vector_number", "vector_boolean"};
  return kNames[static_cast<std::size_t>(type)];
}

Json type_names(const std::vector<Stream>& streams) {
  Json names = Json::array();
  for (const Stream& stream : streams) names.push(type_name(stream.type));
  return names;
}

std::string output_name(std::size_t port) { return 'o' + std::to_string(port + 1); }

bool has_names(const Stream& stream) {
  std::set<std::string> names{""};
  for (const Column& column : stream.columns) names.insert(column.name);
  return names.size() > stream.columns.size();
}

Stream& carry(const Stream& from, Stream& to) {
  for (Column& column : carry_named(from, to).columns) column.name.clear();
  return to;
}

Stream& carry_named(const Stream& from, Stream& to) {
  to.type = from.type;
  to.columns = from.columns;
  for (Column& column : to.columns) column.plain_copy_of = 0;
  return to;
}

Sketch::Sketch(Draft& draft, const std::vector<Stream>& inputs, std::size_t depth)
    : draft_(draft), depth_(depth) {
  std::vector<Stream> unconnected = inputs;
  for (Stream& input : unconnected) input.sources.clear();
  pass("Input", unconnected);
}

bool Sketch::fits(const Column& column, Need need) const {
  const bool exact = column.error == 0 || !draft_.errors_are_bounded;
  const bool number = column.kind == weir::Kind::kNumber;
  if (need == Need::kExact) return number && exact;
  if (need == Need::kNumber) return number;
  return need == Need::kAny || exact;
}

std::size_t Sketch::choose_column(const Stream& stream, Need need) {
  std::vector<std::size_t> choices;
  for (std::size_t i = 0; i < stream.columns.size(); ++i) {
    const bool suits = stream.columns[i].repeats == (need == Need::kKey);
    if (fits(stream.columns[i], need)) choices.insert(choices.end(), suits ? 8 : 1, i);
  }
  return random().one_of(choices);
}

const Stream* Sketch::find(PortType type, Need need, const Stream* beside) {
  std::vector<const Stream*> choices;
  for (std::size_t i = visible_from_; i < pool_.size(); ++i) {
    const Stream& stream = pool_[i];
    if (stream.type != type || (beside != nullptr && stream.clock != beside->clock)) continue;
    if (std::ranges::none_of(stream.columns,
                             [&](const Column& column) { return fits(column, need); })) {
      continue;
    }
    const bool is_beside = beside != nullptr && stream.sources == beside->sources;
    choices.insert(choices.end(), is_read(stream) || is_beside ? 1 : 5, &stream);
  }
  return choices.empty() ? nullptr : random().one_of(choices);
}

Stream Sketch::number(Need need, const Stream* beside) {
  if (random().percent(20)) beside = nullptr;
  const Stream* found = find(PortType::kNumber, need, beside);
  const Stream* whole = find(PortType::kVectorNumber, need, beside);
  if (whole != nullptr && (found == nullptr || (is_read(*found) && random().percent(50)))) {
    return extract(*whole, choose_column(*whole, need));
  }
  return found != nullptr ? *found : number(need);
}

Stream Sketch::boolean(const Stream* beside) {
  const Stream* found =
      find(PortType::kBoolean, Need::kAny, random().percent(20) ? nullptr : beside);
  if (found != nullptr && random().percent(is_read(*found) ? 30 : 90)) return *found;
  const Stream x = number(Need::kExact, beside);
  Stream& out = add("CompareGT", Json::object({{"value", random().constant()}}), {x});
  out.type = PortType::kBoolean;
  return out;
}

Stream Sketch::vector(Need need, const Stream* beside) {
  const Stream* found =
      find(PortType::kVectorNumber, need, random().percent(20) ? nullptr : beside);
  if (found != nullptr && random().percent(85)) return *found;
  const Stream first = number(Need::kKey, beside);
  return compose({first, number(Need::kExact, &first)});
}

Stream Sketch::any(const Stream* beside) {
  const Stream* flags = find(PortType::kVectorBoolean, Need::kAny, nullptr);
  if (flags != nullptr && random().percent(40)) return *flags;
  if (random().percent(15)) return boolean(beside);
  return random().percent(50) ? number(Need::kAny, beside) : vector(Need::kAny, beside);
}

std::vector<Stream> Sketch::numbers(std::size_t count, Need need) {
  std::vector<Stream> streams{number(need)};
  while (streams.size() < count) streams.push_back(number(need, streams.data()));
  return streams;
}

std::vector<Stream> Sketch::booleans(std::size_t count, const Stream* beside) {
  std::vector<Stream> streams{boolean(beside)};
  while (streams.size() < count) streams.push_back(boolean(streams.data()));
  return streams;
}

void Sketch::connect(const Stream& from, const std::string& id, const std::string& port) {
  for (const Source& source : from.sources) {
    Json connection = Json::object({{"from", source.first}, {"to", id}});
    if (source.second > 0) connection.field("fromPort") = output_name(source.second);
    if (port != "i1") connection.field("toPort") = port;
    connections_.push_back(connection);
    read_.insert(source);
  }
}

std::string Sketch::add_operator(const std::string& type, Json fields,
                                 const std::vector<Stream>& inputs) {
  std::string id = (type.empty() ? kInstancePrefix : "n") + std::to_string(draft_.fresh_number());
  Json json = Json::object({{"id", id}});
  if (!type.empty()) json.field("type") = type;
  for (const std::string& name : fields.names()) json.field(name) = std::move(fields.field(name));
  operators_.push_back(std::move(json));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    connect(inputs[i], id, 'i' + std::to_string(i + 1));
  }
  return id;
}

Stream& Sketch::add(const std::string& type, Json fields, const std::vector<Stream>& inputs,
                    const std::vector<Stream>& controls) {
  const std::string id = add_operator(type, std::move(fields), inputs);
  std::vector<Stream> all = inputs;
  for (const Stream& control : controls) {
    all.push_back(control);
    connect(control, id, 'c' + std::to_string(all.size() - inputs.size()));
  }
  Stream out{.sources = {{id, 0}}, .clock = all.front().clock};
  for (const Stream& input : all) {
    for (const Column& column : input.columns) out.column().depends_on |= column.depends_on;
    out.ordered = out.ordered && input.ordered;
    out.bursts = out.bursts || input.bursts;
    if (input.bursts && all.size() > 1) draft_.allows_missing = false;
  }
  if (std::ranges::any_of(all, [&](const Stream& s) { return s.clock != out.clock; })) {
    out.clock = draft_.fresh_number();
    out.bursts = true;
  }
  return offer(out);
}

std::vector<Stream> Sketch::pass(const char* type, const std::vector<Stream>& inputs) {
  const std::string id =
      add_operator(type, Json::object({{"portTypes", type_names(inputs)}}), inputs);
  std::vector<Stream> outputs = inputs;
  for (std::size_t port = 0; port < outputs.size(); ++port) {
    outputs[port].sources = {{id, port}};
    offer(outputs[port]);
  }
  return outputs;
}

Stream& Sketch::extract(const Stream& from, std::size_t index) {
  Stream& out = add("VectorExtract", Json::object({{"index", index}}), {from});
  out.column() = from.columns[index];
  out.column().plain_copy_of = 0;
  return out;
}

Stream& Sketch::compose(const std::vector<Stream>& parts) {
  Stream& out = add("VectorCompose", Json::object({{"numPorts", parts.size()}}), parts);
  out.type = PortType::kVectorNumber;
  out.columns.clear();
  for (const Stream& part : parts) out.columns.push_back(part.column());
  return carry(Stream(out), out);
}

std::vector<Stream> Sketch::loose_ends() const {
  std::vector<Stream> loose;
  for (auto stream = pool_.rbegin(); stream != pool_.rend(); ++stream) {
    if (stream == pool_.rbegin() || !is_read(*stream)) loose.push_back(*stream);
  }
  return loose;
}

Stream Sketch::as_port(const Stream& stream) {
  const auto& [id, port] = stream.sources.front();
  const bool is_port = stream.sources.size() == 1 && !id.starts_with(kInstancePrefix) &&
                       id != operators_.front()["id"].text();
  return is_port && random().percent(70) ? stream : pass("Output", {stream}).front();
}

std::string Sketch::try_without_input() {
  std::string input = operators_.front()["id"].text();
  const auto count = [&](const char* end, const std::string& id) {
    return std::count_if(connections_.begin(), connections_.end(),
                         [&](const Json& connection) { return connection[end].text() == id; });
  };
  if (operators_.front()["portTypes"].size() > 1 || count("from", input) != 1) return input;
  std::string next = connections_.front()["to"].text();
  if (count("to", next) != 1 || next.starts_with(kInstancePrefix)) return input;
  operators_.erase(operators_.begin());
  connections_.erase(connections_.begin());
  return next;
}

std::string Sketch::finish(Json& graph, bool input_is_optional) {
  std::string entry = input_is_optional && random().percent(25) ? try_without_input()
                                                                : operators_.front()["id"].text();
  if (random().percent(30)) random().shuffle(operators_);
  if (random().percent(60)) random().shuffle(connections_);
  graph.field("operators") = operators_;
  graph.field("connections") = connections_;
  return entry;
}

}  // namespace reference
