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

/// The one loop for operators from a number to a number. `Op` is made from the Binding and its
/// settings, and has `bool step(Slot, double x, double& y) const`, which says if y is ready.
/// If it reads more columns than x, its step also takes the row. It may have release(), save() and
/// load(), as a Kernel does, and prefetch(Slot) for state beyond the slot's small pieces.
template <class Op>
class RowKernel final : public Kernel {
 public:
  template <class... Settings>
  explicit RowKernel(Binding& binding, const Settings&... settings)
      : op_(binding, settings...),
        store_(binding.store()),
        mask_(*binding.in_mask(0)),
        slots_(binding.in(1)),
        in_(binding.in(2)),
        out_(binding.out(0)),
        ready_(Op::kWarmsUp ? binding.out_mask(1) : nullptr) {}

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
  Op op_;
  const Store& store_;
  const Mask& mask_;
  const Cell* slots_;
  const Cell* in_;
  Cell* out_;
  Mask* ready_;
};

/// `operands` are x, and any other columns that a step reads.
/// Adds a RowKernel, unless there is one with the same label and `identity`.
template <class Op, class... Settings>
Computed add_row_kernel(Lowering& lowering, std::string label, Part part, ValueId mask,
                        std::vector<ValueId> operands, std::vector<StateId> states,
                        const std::optional<std::string>& identity, Settings... settings) {
  Node node = lowering.stateful(std::move(label), std::move(part), mask, std::move(operands));
  node.states = std::move(states);
  node.make = make<RowKernel<Op>>(std::move(settings)...);
  std::vector<ValueClass> writes{ValueClass::kNumber};
  if (Op::kWarmsUp) writes.push_back(ValueClass::kMask);
  const std::size_t index = lowering.add(std::move(node), writes, identity);
  if (!Op::kWarmsUp) return {lowering.written(index), mask};
  lowering.declare_within(lowering.written(index, 1), mask);
  return {lowering.written(index), lowering.written(index, 1)};
}

}  // namespace weir
