#include <algorithm>

#include "operators/machine/actor.hpp"
#include "operators/types/define.hpp"

namespace weir {
namespace {

Operator passing_through(const Settings& settings) {
  const std::vector<PortType> ports = settings.port_types("portTypes");
  Operator op = mapping(ports, ports, {});
  op.intake = Intake::kThrough;
  return op;
}

Streams unchanged(Lowering& /*lowering*/, Inputs in) { return {in.begin(), in.end()}; }

Operator demultiplexer(const Settings& settings) {
  const std::size_t ports = settings.size("numPorts");
  const std::optional<PortType> named = port_type_named(settings.text("portType"));
  const PortType type = named.value_or(kN);
  if (!named) settings.warn("portType", "names no port type, so it means \"number\"");
  Operator op = mapping(
      std::vector(ports + 1, kB), std::vector(ports, type), [](Lowering& lowering, Inputs in) {
        Streams outputs;
        for (const Stream& control : in.subspan(1)) {
          outputs.push_back(in[0]);
          outputs.back().mask = lowering.where(control.mask, lowering.number(control));
        }
        return outputs;
      });
  op.inputs.front() = type;
  op.controls = ports;
  op.total = false;
  return op;
}

/// For inputs that may be behind the controls.
class Multiplex final : public Actor {
 public:
  using Actor::Actor;

  void run(std::byte* /*state*/) override {
    const std::size_t ports = inboxes().size() / 2;
    const std::span<Inbox> controls = inboxes().subspan(ports);
    const auto is_on = [](const Inbox& control) { return control.number() != 0; };
    while (match(controls)) {
      Moment now{time_of(controls[0].front()), latest_tag(controls), controls[0].clock()};
      for (const Inbox& control : controls) {
        if (control.clock() != now.clock) now.clock = kNoClock;
      }
      std::optional<std::pair<std::int64_t, double>> picked;
      if (std::count_if(controls.begin(), controls.end(), is_on) == 1) {
        Inbox& data = in(std::ranges::find_if(controls, is_on) - controls.begin());
        while (!data.empty() && now.compare(data) < 0) data.pop();
        if (data.empty()) return;
        if (now.compare(data) == 0)
          picked = {std::max(now.tag, tag_of(data.front())), data.number()};
      }
      for (Inbox& data : inboxes().first(ports)) {
        while (!data.empty() && now.compare(data) <= 0) data.pop();
      }
      for (Inbox& control : controls) control.pop();
      if (picked) emit_number(now.time, picked->first, picked->second);
    }
  }

 private:
  struct Moment {
    Time time;
    std::int64_t tag;
    std::size_t clock;

    /// The inbox's first message, against this.
    [[nodiscard]] std::strong_ordering compare(const Inbox& data) const {
      const Cell* message = data.front();
      if (clock != kNoClock && data.clock() == clock && tag_of(message) != tag) {
        return tag_of(message) <=> tag;
      }
      return time_of(message) <=> time;
    }
  };
};

Operator multiplexer(const Settings& settings) {
  const std::size_t ports = settings.size("numPorts");
  Operator op{.inputs = std::vector(ports, kN),
              .controls = ports,
              .outputs = {kN},
              .intake = Intake::kQueued};
  op.inputs.resize(2 * ports, kB);
  op.lower = [ports](Lowering& lowering, Inputs in) -> Streams {
    const Inputs controls = in.subspan(ports);
    ValueId rows = kNone;
    for (const Stream& control : controls) rows = lowering.both(rows, control.mask);
    const ValueId count = fold(lowering, Math::kAdd, numbers_of(lowering, controls));
    rows = lowering.where(rows, lowering.math(Math::kEqual, count, lowering.constant(1)));
    ValueId mask = kNone;
    ValueId value = kNone;
    for (std::size_t i = 0; i < ports; ++i) {
      const ValueId chosen =
          lowering.where(lowering.both(rows, in[i].mask), lowering.number(controls[i]));
      mask = lowering.either(mask, chosen);
      value = lowering.choose(chosen, lowering.number(in[i]), value);
    }
    return {lowering.scalar(in[0], value, mask)};
  };
  op.act = [](Lowering& lowering, Inputs in) {
    return numeric_actor(lowering, in, actor_operation<Multiplex>("multiplex"), true);
  };
  return op;
}

void define_vectors(TypeList& types) {
  types.group("Vectors");
  types.add(
      "VectorExtract", "vector → number", "One element. Nothing if it is missing.",
      {field("index", FieldKind::kInteger, "From 0.").at_least(0)}, [](const Settings& settings) {
        return mapping({kV}, std::vector{kN},
                       [index = settings.size("index")](Lowering& lowering, Inputs in) -> Streams {
                         StreamColumn column = lowering.column(in[0], index, "index");
                         const ValueId mask =
                             lowering.both(in[0].mask, std::exchange(column.present, kNone));
                         return {{mask, in[0].time, in[0].tag, {column}}};
                       });
      });
  types.add("VectorProject", "vector → vector", "Some elements, in the order given.",
            {field("indices", FieldKind::kIndices, "From 0; one may be repeated.").at_least(1)},
            [](const Settings& settings) {
              return mapping({kV}, std::vector{kV},
                             [indices = settings.indices("indices")](Lowering& lowering,
                                                                     Inputs in) -> Streams {
                               Stream out{in[0].mask, in[0].time, in[0].tag};
                               for (const std::size_t index : indices) {
                                 out.columns.push_back(lowering.column(in[0], index, "indices"));
                               }
                               return {out};
                             });
            });
  types.add(
      "VectorCompose", "n numbers → vector", "Its inputs as one vector.",
      {field("numPorts", FieldKind::kCount, "How many inputs.").at_least(1).also("num_ports")},
      [](const Settings& settings) {
        return mapping(std::vector(settings.size("numPorts"), kN), std::vector{kV},
                       [](Lowering&, Inputs in) -> Streams {
                         Stream out{in[0].mask, in[0].time, in[0].tag};
                         for (const Stream& input : in)
                           out.columns.push_back(input.columns.front());
                         return {out};
                       });
      });
  types.add("TimestampExtract", "vector → number", "The time, as the nearest double.", {},
            [](const Settings&) {
              return mapping({kV}, std::vector{kN}, [](Lowering& lowering, Inputs in) -> Streams {
                return {lowering.scalar(
                    in[0], lowering.number(StreamColumn{"time", Kind::kInt64, in[0].time}))};
              });
            });
}

}  // namespace

void define_routing(TypeList& types) {
  const auto port_types = [](std::int64_t least) {
    return field("portTypes", FieldKind::kPortTypes,
                 "For each port: number, boolean, vector_number or vector_boolean.")
        .at_least(least);
  };
  types.group("Routing");
  types.add("Input", "iK → oK",
            "Passes each port on. As the program's entry, it checks the order of rows.",
            {port_types(1)}, passing_through);
  types.add("Output", "iK → oK", "Passes each port on.", {port_types(1)}, passing_through);
  types.add("Identity", "number → number", "Passes its input on.", {},
            [](const Settings&) { return mapping({kN}, std::vector{kN}, unchanged); });
  types.add("Join", "iK → oK", "Passes each port on, at the times that all of them have.",
            {port_types(2)}, [](const Settings& settings) {
              const std::vector<PortType> ports = settings.port_types("portTypes");
              return mapping(ports, ports, unchanged);
            });
  types.add("Demultiplexer", "i1, booleans c1..cn → o1..on",
            "Sends its input to every output whose control is true.",
            {field("numPorts", FieldKind::kCount, "How many outputs.")
                 .at_least(1)
                 .or_else("1")
                 .also("num_ports"),
             field("portType", FieldKind::kText, "The type of i1 and the outputs.")
                 .or_else("\"number\"")},
            demultiplexer);
  types.add("Multiplexer", "numbers i1..in, booleans c1..cn → number",
            "The input whose control is the only true one.", {ports_field(1)}, multiplexer);
  define_vectors(types);
}

}  // namespace weir
