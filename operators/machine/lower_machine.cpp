#include "operators/machine/lower_machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "operators/machine/machine.hpp"
#include "operators/machine/subplan.hpp"
#include "support/pages.hpp"

namespace weir {
namespace {

/// Passes each input to its own output, as it comes or in matched rows.
class Relay final : public Actor {
 public:
  explicit Relay(const ActorBinding& binding) : Actor(binding) {
    for (const Inbox& inbox : inboxes()) {
      message_.resize(std::max(message_.size(), inbox.shape().cells));
    }
  }

  [[gnu::flatten]] void run(std::byte* /*state*/) override {
    const std::size_t ports = inboxes().size();
    while (matched_ && match(inboxes())) {
      const std::int64_t tag = latest_tag(inboxes());
      for (std::size_t port = 0; port < ports; ++port) pass(port, tag);
    }
    for (std::size_t port = 0; !matched_ && port < ports; ++port) {
      while (!in(port).empty()) pass(port, tag_of(in(port).front()));
    }
  }

 private:
  void pass(std::size_t port, std::int64_t tag) {
    in(port).shape().copy(in(port).front(), message_.data());
    in(port).pop();
    message_[kTagCell] = to_cell(tag);
    emit(port, message_.data());
  }

  bool matched_ = operation().get<bool>("matched");
  std::vector<Cell> message_;
};

ActorPlan relay(Inputs inputs, bool matched) {
  return {{inputs.begin(), inputs.end()},
          std::vector<bool>(inputs.size(), matched),
          actor_operation<Relay>("relay", {{"matched", matched}})};
}

/// For an operator that can never emit, because an input that it needs has nothing.
class Drain final : public Actor {
 public:
  using Actor::Actor;

  void run(std::byte* /*state*/) override {
    for (Inbox& inbox : inboxes()) {
      while (!inbox.empty()) inbox.pop();
    }
  }
};

ActorPlan actor_of_operator(Lowering& lowering, Inputs inputs) {
  const Operator& op = *lowering.context.op;
  if (op.intake == Intake::kMatched ? std::ranges::any_of(inputs, &Stream::silent)
                                    : std::ranges::all_of(inputs, &Stream::silent)) {
    return {Streams(op.outputs.size()), std::vector<bool>(inputs.size()),
            actor_operation<Drain>("drain")};
  }
  if (op.intake == Intake::kThrough) return relay(inputs, false);
  if (!op.act) return kernels_as_actor(lowering, inputs);
  const Sources scalars = lowering.note_inputs(inputs);
  ActorPlan actor = op.act(lowering, inputs);
  lowering.note_outputs(actor.outputs, scalars);
  forget_routes(actor.outputs);
  return actor;
}

std::shared_ptr<Part> queue_part(Lowering& lowering, const MachinePlan::Input& input) {
  std::vector<Field> message = MessageShape::fields(input.shape, input.is_vector);
  message.insert(message.begin(), {{"time", FieldType::kInteger}, {"step", FieldType::kInteger}});
  auto part = std::make_shared<Part>(
      "queue " + input.name, std::vector{list_of("waiting on " + input.name, std::move(message))});
  lowering.own(*part, sources_of(input.shape));
  return part;
}

/// Those of all members, once the state is laid out.
Parts list_parts(MachinePlan& plan) {
  Parts parts;
  for (std::size_t place = 0; place < plan.members.size(); ++place) {
    const MachinePlan::Member& member = plan.members[place];
    for (std::size_t port = 0; port < member.inputs.size(); ++port) {
      if (!member.inputs[port].queue) continue;
      parts.push_back(member.inputs[port].queue);
      plan.parts.push_back({place, port, true});
    }
    for (std::size_t index = 0; index < member.actor.parts.size(); ++index) {
      parts.push_back(moved_by(*member.actor.parts[index], member.state_offset));
      plan.parts.push_back({place, index, false});
    }
  }
  return parts;
}

MachinePlan::Member plan_member(Lowering& lowering, const OperatorFlow& flow, Inputs inputs,
                                ActorPlan actor) {
  const Operator& op = *lowering.context.op;
  MachinePlan::Member member{lowering.place(), std::move(actor)};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool control = i >= op.data_inputs();
    member.inputs.push_back(
        {inputs[i], is_vector(op.inputs[i]), flow.input_clocks[i], 0,
         fmt::format("{}{}", control ? 'c' : 'i', i + 1 - (control ? op.data_inputs() : 0))});
    if (member.actor.holds[i] && !inputs[i].silent())
      member.inputs.back().queue = queue_part(lowering, member.inputs.back());
  }
  if (member.actor.holds.size() > inputs.size())
    member.inputs.push_back({.shape = lowering.context.advance, .name = "advance"});
  lowering.charge((member.inputs.size() + op.outputs.size()) * sizeof(Frame::Storage));
  return member;
}

/// Lays out the state, makes the outputs' values and adds the node.
Streams add_machine(Lowering& lowering, MachinePlan plan, bool expands, bool tagged) {
  std::vector<std::byte> image;
  for (MachinePlan::Member& member : plan.members) {
    member.state_offset = image.size();
    image.insert(image.end(), member.actor.image.begin(), member.actor.image.end());
    image.resize(round_up(image.size(), sizeof(Cell)));
    for (std::size_t port = 0; port < member.inputs.size(); ++port) {
      member.inputs[port].ring_offset = image.size();
      if (member.actor.holds[port]) image.resize(image.size() + sizeof(MessageRing));
    }
    if (member.actor.reads_highest_time) plan.highest_time = lowering.context.highest_time;
  }

  ValueId rows = kNone;
  std::vector<ValueId> reads{plan.highest_time};
  for (const MachinePlan::Port& input : plan.inputs) {
    rows = lowering.either(rows, input.stream.mask);
    list_values(input.stream, reads);
  }
  Streams outputs(plan.outputs.size());
  if (rows == kNone) return outputs;

  Node node = lowering.stateful({}, {}, rows, std::move(reads), {lowering.state(std::move(image))});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    MachinePlan::Port& port = plan.outputs[i];
    port.stream = lowering.fresh_stream(port.stream, port.is_vector, node.writes);
    outputs[i] = port.stream;
    if (!tagged) outputs[i].tag = kNone;
  }
  node.parts = list_parts(plan);
  node.expands = expands;
  node.operation =
      kernel_operation<Machine>("row by row", {{"machine", Structure::of(std::move(plan))}});
  lowering.add(std::move(node));
  return outputs;
}

bool emits_several(const OperatorFlow& flow) {
  return std::ranges::any_of(flow.output_paces, [](Pace pace) { return pace != Pace::kSingle; });
}

Streams lower_alone(Lowering& lowering, const OperatorFlow& flow, Inputs inputs, ActorPlan actor,
                    const std::vector<PortType>& output_types, bool only_matches = false) {
  MachinePlan plan{.only_matches = only_matches};
  plan.members.push_back(plan_member(lowering, flow, inputs, std::move(actor)));
  bool tagged = false;
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    if (inputs[port].silent()) continue;
    plan.events.push_back({plan.inputs.size(), {0, port}, false});
    plan.inputs.push_back({inputs[port], plan.members[0].inputs[port].is_vector});
    tagged |= inputs[port].tag != kNone;
  }
  plan.events.push_back({MachinePlan::Event::kAnyStream, {0, 0}, true});
  for (std::size_t port = 0; port < output_types.size(); ++port) {
    plan.outputs.push_back(
        {plan.members[0].actor.outputs[port], is_vector(output_types[port]), {0, port}});
  }
  return add_machine(lowering, std::move(plan), emits_several(flow), tagged);
}

/// Finds the shapes on a machine's connections, and with them its actors.
class MemberLowering {
 public:
  MemberLowering(Lowering& lowering, const Graph& graph, const MachineFlow& machine,
                 bool input_times, std::vector<Streams>& streams)
      : lowering_(lowering), graph_(graph), input_times_(input_times), streams_(streams) {
    for (const std::size_t op : machine.members) {
      places_.emplace(op, places_.size());
      streams_[op].resize(graph.operators[op].outputs.size());
    }
    members_.resize(places_.size());

    // In a cycle a port's shape is known only once something before it has been lowered, so a
    // member is lowered again whenever one more of its ports gets one.
    std::set<std::size_t> pending;
    for (std::size_t place = 0; place < members_.size(); ++place) pending.insert(place);
    while (!pending.empty()) {
      const std::size_t op = machine.members[pending.extract(pending.begin()).value()];
      if (!lower(op)) continue;
      for (const std::size_t connection : graph.flow.operators[op].targets) {
        const auto place = places_.find(graph.connections[connection].to.op);
        if (place != places_.end()) pending.insert(place->second);
      }
    }
    for (const std::size_t op : machine.members) check_shapes(op);
  }

  /// Of a member, among the members.
  [[nodiscard]] std::optional<std::size_t> place(std::size_t op) const {
    const auto found = places_.find(op);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }
  std::vector<MachinePlan::Member> take() { return std::move(members_); }

 private:
  [[nodiscard]] const Stream& carried_by(std::size_t connection) const {
    const Endpoint from = graph_.connections[connection].from;
    return streams_[from.op][from.port];
  }

  /// Returns whether anything changed.
  bool lower(std::size_t op) {
    const OperatorFlow& flow = graph_.flow.operators[op];
    MachinePlan::Member& member = members_[places_.at(op)];
    const bool lowered = member.actor.operation.make_actor != nullptr;
    bool changed = !lowered;
    Streams inputs(flow.sources.size());
    for (std::size_t port = 0; port < inputs.size(); ++port) {
      if (lowered) inputs[port] = member.inputs[port].shape;
      for (const std::size_t connection : flow.sources[port]) {
        if (!inputs[port].silent() || carried_by(connection).silent()) continue;
        inputs[port] = carried_by(connection);
        changed = true;
      }
    }
    if (!changed) return false;
    forget_mixed_routes(graph_.operators[op], flow, inputs);
    enter_operator(lowering_, graph_, op, input_times_);
    member = plan_member(lowering_, flow, inputs, actor_of_operator(lowering_, inputs));
    streams_[op] = member.actor.outputs;
    return true;
  }

  void check_shapes(std::size_t op) {
    enter_operator(lowering_, graph_, op, input_times_);
    const auto& sources = graph_.flow.operators[op].sources;
    for (std::size_t port = 0; port < sources.size(); ++port) {
      for (const std::size_t connection : sources[port]) {
        if (sources[port].size() == 1 || carried_by(connection).silent()) continue;
        lowering_.unite(members_[places_.at(op)].inputs[port].shape, carried_by(connection));
      }
    }
  }

  Lowering& lowering_;
  const Graph& graph_;
  bool input_times_;
  std::vector<Streams>& streams_;
  std::map<std::size_t, std::size_t> places_;
  std::vector<MachinePlan::Member> members_;
};

}  // namespace

std::string MachinePlan::spell() const {
  std::string text;
  for (std::size_t i = 0; i < members.size(); ++i) {
    text += fmt::format("\n#{} {}: {}", i, members[i].place, members[i].actor.operation.spell());
    for (const auto& [from, to] : members[i].links)
      text += fmt::format("\n#{} o{} -> #{} {}", i, from.port + 1, to.op,
                          members[to.op].inputs[to.port].name);
  }
  for (const auto& [stream, to, runs] : events) {
    text += fmt::format(
        "\n{} {} #{} {}", stream == Event::kAnyStream ? "any row" : inputs[stream].stream.spell(),
        runs ? "runs" : "->", to.op, runs ? "" : members[to.op].inputs[to.port].name);
  }
  for (const Port& port : outputs)
    text += fmt::format("\n#{} o{} -> {}", port.from.op, port.from.port + 1, port.stream.spell());
  return text;
}

Streams lower_actor(Lowering& lowering, const OperatorFlow& flow, Inputs inputs) {
  const Operator& op = *lowering.context.op;
  return lower_alone(lowering, flow, inputs, actor_of_operator(lowering, inputs), op.outputs);
}

Streams lower_match(Lowering& lowering, const OperatorFlow& flow, Inputs inputs) {
  // Whether it may emit several depends on its inputs, whatever the operator then does.
  OperatorFlow matching = flow;
  matching.output_paces = flow.input_paces;
  Streams rows = lower_alone(lowering, matching, inputs, relay(inputs, true),
                             lowering.context.op->inputs, true);
  for (Stream& stream : rows) stream.mask = rows.front().mask;
  return rows;
}

void lower_machine(Lowering& lowering, const Graph& graph, std::size_t machine, bool input_times,
                   std::vector<Streams>& streams) {
  const MachineFlow& flow = graph.flow.machines[machine];
  MemberLowering members(lowering, graph, flow, input_times, streams);
  MachinePlan plan{members.take()};
  bool tagged = false;

  // Advances come first, as they do in the kernels.
  for (const bool runs : {false, true}) {
    for (std::size_t place = 0; place < plan.members.size(); ++place) {
      const std::size_t port = plan.members[place].inputs.size() - 1;
      if (port < graph.operators[flow.members[place]].inputs.size()) continue;
      if (plan.inputs.empty()) plan.inputs.push_back({lowering.context.advance});
      plan.events.push_back({0, {place, port}, runs});
    }
  }
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> inputs;
  for (const auto [connection, runs] : flow.events) {
    const auto [from, to] = graph.connections[connection];
    const Stream& stream = streams[from.op][from.port];
    if (stream.silent()) continue;
    const auto [input, added] = inputs.emplace(std::pair(from.op, from.port), plan.inputs.size());
    if (added) plan.inputs.push_back({stream, is_vector(graph.type_of(from))});
    plan.events.push_back({input->second, {*members.place(to.op), to.port}, runs});
    tagged |= stream.tag != kNone;
  }

  std::set<std::pair<std::size_t, std::size_t>> exported;
  for (const Endpoint port : graph.outputs) exported.emplace(port.op, port.port);
  bool expands = false;
  for (std::size_t place = 0; place < plan.members.size(); ++place) {
    const std::size_t op = flow.members[place];
    for (const std::size_t connection : graph.flow.operators[op].targets) {
      const auto [from, to] = graph.connections[connection];
      if (const auto target = members.place(to.op)) {
        plan.members[place].links.push_back({{place, from.port}, {*target, to.port}});
      } else {
        exported.emplace(op, from.port);
      }
    }
    for (std::size_t port = 0; port < streams[op].size(); ++port) {
      const Stream shape = std::exchange(streams[op][port], {});
      if (shape.silent() || !exported.contains({op, port})) continue;
      plan.outputs.push_back({shape, is_vector(graph.type_of({op, port})), {place, port}});
      expands |= graph.flow.operators[op].output_paces[port] != Pace::kSingle;
    }
  }

  const std::vector<MachinePlan::Port> ports = plan.outputs;
  enter_operator(lowering, graph, flow.members.front(), input_times);
  const Streams outputs = add_machine(lowering, std::move(plan), expands, tagged);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    streams[flow.members[ports[i].from.op]][ports[i].from.port] = outputs[i];
  }
}

}  // namespace weir
