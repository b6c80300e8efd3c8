#include "operators/exec/runner.hpp"

#include <algorithm>
#include <utility>

#include "operators/exec/expansion.hpp"

namespace weir {
namespace {

/// Empties text columns before a kernel writes some of their rows.
class BlankText final : public Kernel {
 public:
  explicit BlankText(std::vector<Cell*> columns) : columns_(std::move(columns)) {}

  void run(std::size_t rows) override {
    for (Cell* column : columns_) std::fill_n(column, rows, 0.0);
  }

 private:
  std::vector<Cell*> columns_;
};

}  // namespace

Runner::Runner(const Plan& plan, Range range, Store& store, FrameSink& sink, std::size_t* messages)
    : plan_(plan), store_(store), sink_(sink), messages_(messages) {
  for (const PlanScope& scope : plan.scopes) pools_.emplace_back(scope.image, store);
  root_slots_ = &pools_.front();
  first_ = &segments_.emplace_back(plan);

  auto carried = plan.carried.begin();
  bool uses_root_slot = false;
  for (std::size_t i = 0; i < range.end; ++i) {
    const Node& node = plan.nodes[i];
    const Cut* cut = node.expands ? &*carried++ : nullptr;
    if (i < range.begin) continue;

    Segment& segment = segments_.back();
    Segment& target = node.expands ? segments_.emplace_back(plan) : segment;
    std::vector<Mask*> masks;
    std::vector<Cell*> texts;
    for (const ValueId id : node.writes) {
      const auto [type, at] = plan.values[id];
      if (type == ValueClass::kMask) masks.push_back(target.frame.mask(at));
      if (type == ValueClass::kText) texts.push_back(target.frame.column(at));
    }
    if (node.expands) {
      segment.expansion = std::make_unique<Expansion>(*this, segment, target, *cut,
                                                      std::move(masks), std::move(texts));
    } else if (!texts.empty()) {
      segment.kernels.push_back(std::make_unique<BlankText>(std::move(texts)));
    }
    Binding& binding = *bindings_.emplace_back(std::make_unique<Binding>(
        *this, node, segment.frame, target.frame, segment.expansion.get()));
    if (auto probe = store.budget().probe ? store.budget().probe(binding) : nullptr) {
      segment.kernels.push_back(std::move(probe));
    }
    std::unique_ptr<Kernel> made = node.operation.make_kernel(binding);
    if (store.budget().wrap) made = store.budget().wrap(binding, std::move(made));
    Kernel& kernel = *segment.kernels.emplace_back(std::move(made));
    if (node.scope != kNone) pools_[node.scope].add_owner(kernel, node.parts);
    if (KeyRecords* keys = kernel.detached_keys()) detached_keys_.push_back(keys);
    uses_root_slot |= node.scope == 0;
  }

  if (messages == nullptr && uses_root_slot) {
    root_slot_ = root_slots().create();
    for (Segment& segment : segments_) {
      std::fill_n(segment.frame.column(Frame::kRootSlots), kFrameRows, to_cell(root_slot_));
    }
  }
}

Runner::~Runner() = default;

Runner::Segment::Segment(const Plan& plan) : frame(plan.column_registers, plan.mask_registers) {}
Runner::Segment::~Segment() = default;

void Runner::run_segment(Segment& segment) {
  Expansion* expansion = segment.expansion.get();
  if (expansion == nullptr) {
    if (run_kernels(segment)) sink_.take(segment.frame);
    return;
  }
  const std::size_t rows = segment.frame.rows;
  expansion->start();
  expansion->next_ = 0;
  if (!run_kernels(segment)) return;
  try {
    expansion->flush_before(rows);
  } catch (const Expansion::Halt&) {
    return;  // The failure is already noted in the chunk.
  }
}

bool Runner::run_reading_ahead(Segment& segment) {
  ReadAhead& ahead = segment.frame.next_input;
  const std::size_t rows = segment.frame.rows;
  const std::size_t share = ahead.lines() / (segment.kernels.size() + 1) + 1;
  for (const auto& kernel : segment.kernels) {
    ahead.fetch(share);
    if (!run_kernel(*kernel, segment, rows)) return false;
  }
  ahead.fetch(share);
  return true;
}

bool Runner::recover(Segment& segment, const RowFailure& failure) noexcept {
  try {
    std::rethrow_exception(failure.cause);
  } catch (const Expansion::Halt&) {
    return false;
  } catch (...) {
    cancel(segment, failure);
    return true;
  }
}

void Runner::cancel(Segment& segment, const RowFailure& failure) noexcept {
  Frame& frame = segment.frame;
  const std::uint32_t input_row = frame.origin(failure.row).row;
  std::size_t first = failure.row;
  while (first > 0 && frame.origin(first - 1).row == input_row) --first;
  frame.cancel_from(first);
  if (segment.expansion) segment.expansion->drop_from(first);
  chunk_->note().fail(input_row, failure.cause);
  ++failures_;
}

}  // namespace weir
