#pragma once

#include <string>
#include <utility>
#include <vector>

#include "operators/exec/runner.hpp"
#include "operators/lowering/lowering.hpp"
#include "operators/stored/record.hpp"

namespace weir {

/// A stateful operator's numbers. `value` is there in every row of its input, but is a warm-up
/// value outside `ready`.
struct Computed {
  ValueId value;
  ValueId ready;
};

/// The one loop for operators from a number to a number. `Op` is an aggregate that starts
/// with its Binding, and has `bool step(Slot, double x, double& y) const`, which says if y is
/// ready. If it reads more columns than x, its step also takes the row. It may have release(),
/// save() and load(), as a Kernel does, and prefetch(Slot) for state beyond the slot's small
/// pieces.
template <class Op>
class RowKernel final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  [[gnu::flatten]] void run(std::size_t rows) override {
    if constexpr (requires { op_.prefetch(Slot{}); }) {
      if (rows > 1 && store_.outgrew_cache())
        mask_.for_each(rows, [&](std::size_t row) { op_.prefetch(slot_of(slots_[row])); });
    }
    // Copies: a store to `out` could alias the members, and force a reload for each row.
    const auto step = [op = op_, slots = slots_, in = in_, out = out_](std::size_t row) {
      if constexpr (requires { op.step(Slot{}, 0.0, out[row], row); }) {
        return op.step(slot_of(slots[row]), in[row], out[row], row);
      } else {
        return op.step(slot_of(slots[row]), in[row], out[row]);
      }
    };
    if constexpr (Op::kWarmsUp) {
      filter_rows(mask_, *ready_, rows, step);
    } else {
      for_rows(mask_, rows, step);
    }
  }

  void release(Slot slot) noexcept override {
    if constexpr (requires { op_.release(slot); }) op_.release(slot);
  }
  void save(std::size_t /*part*/, Slot slot, RecordWriter& out) const override {
    if constexpr (requires { op_.save(slot, out); }) op_.save(slot, out);
  }
  void load(std::size_t /*part*/, Slot slot, RecordReader& in) override {
    if constexpr (requires { op_.load(slot, in); }) op_.load(slot, in);
  }

 private:
  Op op_{binding_};
  const Store& store_ = binding_.store();
  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  const Cell* in_ = binding_.in(2);
  Cell* out_ = binding_.out(0);
  Mask* ready_ = Op::kWarmsUp ? binding_.out_mask(1) : nullptr;
};

/// A statistic's place in each slot of a sliding window, and its share of the stored form.
template <class S>
struct Accumulator : InSlot<S> {
  static constexpr bool kStored = requires { S::field(); };

  static StateId state(Lowering& lowering) {
    return std::is_empty_v<S> ? kNone : lowering.state<S>();
  }
  static Part part(const std::string& window, Field values) {
    Part part(window + ' ' + std::string(S::kName), {std::move(values)});
    if constexpr (kStored) part.fields.push_back(S::field());
    return part;
  }

  void release(Slot slot, Store& store) const noexcept {
    if constexpr (requires(S s) { s.release(store); }) (*this)(slot).release(store);
  }
  void save(Slot slot, RecordWriter& out) const {
    if constexpr (kStored) {
      out.flag(true);
      (*this)(slot).save(out);
    }
  }
  /// After each of the window's values has been added again.
  void load(Slot slot, RecordReader& in) const {
    if constexpr (kStored) {
      if (!in.flag()) refuse_snapshot("a statistic has no accumulators");
      (*this)(slot).load(in);
    }
  }
};

/// What a RowKernel's node is made of.
struct RowNode {
  std::string name;
  std::vector<NodeParameter> parameters;
  Part part;
  std::vector<StateId> states;
  bool kept = false;
};

/// Finds or adds the node. `operands` are x, and any other columns that a step reads.
template <class Op>
Computed add_row_kernel(Lowering& lowering, ValueId mask, std::vector<ValueId> operands,
                        RowNode row) {
  Node node =
      lowering.stateful(kernel_operation<RowKernel<Op>>(row.name, std::move(row.parameters)),
                        std::move(row.part), mask, std::move(operands), std::move(row.states));
  node.kept = row.kept;
  if (!Op::kWarmsUp)
    return {lowering.find_or_add(std::move(node), {ValueClass::kNumber}).writes[0], mask};
  const Node& added =
      lowering.find_or_add(std::move(node), {ValueClass::kNumber, ValueClass::kMask});
  lowering.declare_within(added.writes[1], mask);
  return {added.writes[0], added.writes[1]};
}

}  // namespace weir
