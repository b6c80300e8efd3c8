#include "operators/keyed/segments.hpp"

#include <utility>

#include "operators/exec/runner.hpp"
#include "operators/machine/message.hpp"

namespace weir {
namespace {

class FindSegments final : public BoundKernel {
 public:
  struct Current {
    Slot slot = nullptr;
    double key = 0;
  };

  explicit FindSegments(Binding& binding) : BoundKernel(binding) {
    retired_.reserve(kFrameRows);
    binding.store().on_sweep([this] { free_retired(); });
  }

  void run(std::size_t rows) override {
    free_retired();  // Only now have the last frame's rows finished with these.
    filter_rows(mask_, boundaries_, rows, [&](std::size_t row) {
      Current& current = current_(slot_of(parents_[row]));
      const bool ends = current.slot != nullptr && keys_[row] != current.key;
      if (ends) retired_.push_back(std::exchange(current.slot, nullptr));
      if (current.slot == nullptr) current = {pool_.create(), keys_[row]};
      slots_[row] = to_cell(current.slot);
      return ends;
    });
  }

  void release(Slot parent) noexcept override {
    if (Slot slot = current_(parent).slot) pool_.destroy(slot);
  }

  void save(std::size_t /*part*/, Slot parent, RecordWriter& out) const override {
    const auto [slot, key] = current_(parent);
    out.flag(slot != nullptr);
    if (slot == nullptr) return;
    out.cell(key);
    pool_.save(slot, out);
  }

  void load(std::size_t /*part*/, Slot parent, RecordReader& in) override {
    if (!in.flag()) return;
    current_(parent) = {pool_.create(), in.cell()};
    pool_.load(current_(parent).slot, in, *binding_.node().parts.front()->source);
  }

 private:
  void free_retired() noexcept {
    for (Slot slot : retired_) pool_.destroy(slot);
    retired_.clear();
  }

  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* parents_ = binding_.in(1);
  const Cell* keys_ = binding_.in(2);
  Cell* slots_ = binding_.out(0);
  Mask& boundaries_ = *binding_.out_mask(1);
  InSlot<Current> current_ = binding_.state<Current>(0);
  SlotPool& pool_ = binding_.opened_slots();
  std::vector<Slot> retired_;
};

struct HeldPorts {
  [[nodiscard]] std::string spell() const {
    std::string text;
    for (std::size_t i = 0; i < ports.size(); ++i) {
      text += '\n' + outputs[i].spell() + " from";
      for (const Stream& source : ports[i].sources) text += ' ' + source.spell();
    }
    return text;
  }

  std::vector<HeldPort> ports;
  Streams outputs;
};

/// Each port's state is a message. Its time cell says whether it is there, and its tag cell which
/// source gave it in the current step.
class Hold final : public BoundKernel {
 public:
  explicit Hold(Binding& binding) : BoundKernel(binding) {
    const auto& held = binding.parameter<HeldPorts>("ports");
    const std::vector<HeldPort>& ports = held.ports;
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (held.outputs[i].silent()) continue;
      const auto access = [&](const Stream& stream) {
        return StreamAccess(stream, ports[i].is_vector, binding.plan(), binding.frame());
      };
      ports_.push_back({binding.state<Cell>(i), access(held.outputs[i])});
      for (const Stream& source : ports[i].sources) ports_.back().sources.push_back(access(source));
    }
  }

  void run(std::size_t rows) override {
    for (const Port& port : ports_) port.output.clear(rows);
    for_rows(rows_, rows, [&](std::size_t row) {
      for (const Port& port : ports_) step(port, row);
    });
  }

  void release(Slot slot) noexcept override {
    for (const Port& port : ports_) let_go(port, port.held.array(slot));
  }

  void save(std::size_t /*part*/, Slot slot, RecordWriter& out) const override {
    for (const Port& port : ports_) {
      const Cell* held = port.held.array(slot);
      out.flag(held[kTimeCell] != 0);
      if (held[kTimeCell] != 0) port.output.shape().save(held, out);
    }
  }

  void load(std::size_t /*part*/, Slot slot, RecordReader& in) override {
    for (const Port& port : ports_) {
      if (!in.flag()) continue;
      port.output.shape().load(port.held.array(slot), in, store_);
      port.held.array(slot)[kTimeCell] = 1;
    }
  }

 private:
  struct Port {
    InSlot<Cell> held;
    StreamAccess output;
    std::vector<StreamAccess> sources;
  };

  void let_go(const Port& port, Cell* held) noexcept {
    if (std::exchange(held[kTimeCell], 0) != 0) port.output.shape().drop_text(held, store_);
  }

  void step(const Port& port, std::size_t row) {
    Cell* held = port.held.array(slot_of(slots_[row]));
    if (steps_.test(row)) held[kTagCell] = 0;
    if (boundaries_.test(row) && held[kTimeCell] != 0) {
      port.output.write(held, row);
      let_go(port, held);
    }
    for (std::size_t rank = port.sources.size(); rank-- > 0;) {
      if (static_cast<double>(rank) < held[kTagCell]) return;
      if (!port.sources[rank].mask().test(row)) continue;
      let_go(port, held);
      port.sources[rank].read(row, held);
      port.output.shape().keep_text(held, store_);
      held[kTimeCell] = 1;
      held[kTagCell] = static_cast<double>(rank);
    }
  }

  const Mask& rows_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  const Mask& steps_ = *binding_.in_mask(2);
  const Mask& boundaries_ = *binding_.in_mask(3);
  Store& store_ = binding_.store();
  std::vector<Port> ports_;
};

}  // namespace

Segments find_segments(Lowering& lowering, ValueId mask, ValueId key, Inputs inputs) {
  const ScopeId scope = lowering.scope();
  for (const Stream& input : inputs) list_values(input, lowering.plan.scopes[scope].inputs);
  const Part part("segment", {optional_of("segment", {{"key"}, {"state", FieldType::kSlot}})});
  Node node = lowering.stateful(kernel_operation<FindSegments>("find segments"), part, mask, {key},
                                {lowering.state<FindSegments::Current>()});
  node.opens = scope;
  const Node& added = lowering.add(std::move(node), {ValueClass::kBits, ValueClass::kMask});
  return {scope, added.writes[0], added.writes[1]};
}

Streams hold_until_boundary(Lowering& lowering, const Stream& rows, const Segments& segments,
                            const std::vector<HeldPort>& ports) {
  std::vector<HeldPort> live = ports;
  Streams outputs(ports.size());
  ValueId any = rows.mask;
  std::vector<ValueId> reads{rows.mask, segments.boundaries};
  std::vector<ValueId> writes;
  std::vector<StateId> states(ports.size(), kNone);
  Part part("held");
  for (std::size_t i = 0; i < live.size(); ++i) {
    Streams& sources = live[i].sources;
    std::erase_if(sources, [](const Stream& source) { return source.silent(); });
    if (sources.empty()) continue;
    for (Stream& source : sources) {
      if (sources.size() > 1) lowering.unite(sources.front(), source);
      source.time = source.tag = kNone;
      any = lowering.either(any, source.mask);
      list_values(source, reads);
    }
    outputs[i] = lowering.fresh_stream(sources.front(), live[i].is_vector, writes);
    lowering.declare_within(outputs[i].mask, rows.mask);
    states[i] = lowering.state(0.0, MessageShape(outputs[i], live[i].is_vector).cells);
    part.fields.push_back(optional_of("held for o" + std::to_string(i + 1),
                                      MessageShape::fields(outputs[i], live[i].is_vector)));
  }

  const Operation hold =
      kernel_operation<Hold>("hold", {{"ports", Structure::of(HeldPorts{live, outputs})}});
  lowering.add(lowering.stateful(hold, part, any, reads, states)).writes = writes;
  for (Stream& output : outputs) {
    if (output.silent()) continue;
    output.time = rows.time;
    output.tag = rows.tag;
  }
  return outputs;
}

}  // namespace weir
