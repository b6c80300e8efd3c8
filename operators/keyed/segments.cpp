#include "operators/keyed/segments.hpp"

#include <algorithm>
#include <utility>

#include "operators/exec/runner.hpp"
#include "operators/machine/message.hpp"

namespace weir {
namespace {

class FindSegments final : public Kernel {
 public:
  struct Current {
    Slot slot = nullptr;
    double key = 0;
  };

  explicit FindSegments(Binding& binding)
      : mask_(*binding.in_mask(0)),
        parents_(binding.in(1)),
        keys_(binding.in(2)),
        slots_(binding.out(0)),
        boundaries_(*binding.out_mask(1)),
        current_(binding.state<Current>(0)),
        pool_(binding.opened_slots()),
        part_(*binding.node().parts.front()) {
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
    pool_.load(current_(parent).slot, in, *part_.source);
  }

 private:
  void free_retired() noexcept {
    for (Slot slot : retired_) pool_.destroy(slot);
    retired_.clear();
  }

  const Mask& mask_;
  const Cell* parents_;
  const Cell* keys_;
  Cell* slots_;
  Mask& boundaries_;
  InSlot<Current> current_;
  SlotPool& pool_;
  const Part& part_;
  std::vector<Slot> retired_;
};

/// Each port's state is a message. Its time cell says whether it is there, and its tag cell which
/// source gave it in the current step.
class Hold final : public Kernel {
 public:
  Hold(Binding& binding, const std::vector<HeldPort>& ports, const Streams& outputs)
      : rows_(*binding.in_mask(0)),
        slots_(binding.in(1)),
        steps_(*binding.in_mask(2)),
        boundaries_(*binding.in_mask(3)),
        store_(binding.store()) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (outputs[i].silent()) continue;
      const auto access = [&](const Stream& stream) {
        return StreamAccess(stream, ports[i].is_vector, binding.plan(), binding.frame());
      };
      ports_.push_back({binding.state<Cell>(i), access(outputs[i])});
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

  const Mask& rows_;
  const Cell* slots_;
  const Mask& steps_;
  const Mask& boundaries_;
  Store& store_;
  std::vector<Port> ports_;
};

}  // namespace

Segments find_segments(Lowering& lowering, ValueId mask, ValueId key, Inputs inputs) {
  const ScopeId scope = lowering.scope();
  for (const Stream& input : inputs) list_values(input, lowering.plan.scopes[scope].inputs);
  const Part part("segment", {optional_of("segment", {{"key"}, {"state", FieldType::kSlot}})});
  Node node = lowering.stateful("find segments", part, mask, {key});
  node.states = {lowering.state<FindSegments::Current>()};
  node.opens = scope;
  node.make = make<FindSegments>();
  const std::size_t index = lowering.add(std::move(node), {ValueClass::kBits, ValueClass::kMask});
  return {scope, lowering.written(index, 0), lowering.written(index, 1)};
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

  Node node =
      lowering.stateful("hold to the segment's end", std::move(part), any, std::move(reads));
  node.writes = std::move(writes);
  node.states = std::move(states);
  node.make = make<Hold>(live, outputs);
  lowering.add(std::move(node), {});
  for (Stream& output : outputs) {
    if (output.silent()) continue;
    output.time = rows.time;
    output.tag = rows.tag;
  }
  return outputs;
}

}  // namespace weir
