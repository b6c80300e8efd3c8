#pragma once

#include <cassert>
#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

#include "operators/base/frame.hpp"
#include "operators/base/kernel.hpp"
#include "operators/exec/chunk.hpp"
#include "operators/exec/slot_pool.hpp"
#include "operators/plan/plan.hpp"
#include "operators/state/store.hpp"
#include "support/float_mode.hpp"

namespace weir {

class Expansion;

/// Runs a range of a plan's nodes on one thread. Fill input(), call run(), and the sink is given
/// the frames that result.
class Runner {
 public:
  struct Range {
    std::size_t begin;
    std::size_t end;
  };

  /// `messages` is given only when the plan runs inside another's node, a row at a time: it counts
  /// the messages of that node's step, and the caller supplies the root slot.
  Runner(const Plan& plan, Range range, Store& store, FrameSink& sink,
         std::size_t* messages = nullptr);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  [[nodiscard]] Frame& input() noexcept { return first_->frame; }
  /// The frame that the sink is given.
  [[nodiscard]] Frame& output() noexcept { return segments_.back().frame; }
  [[nodiscard]] SlotPool& root_slots() const noexcept { return *root_slots_; }
  /// The slot of state without a key; null if the range has none, or the caller supplies it.
  [[nodiscard]] Slot root_slot() const noexcept { return root_slot_; }
  [[nodiscard]] const std::vector<KeyRecords*>& detached_keys() const noexcept {
    return detached_keys_;
  }
  [[nodiscard]] Store& store() const noexcept { return store_; }
  /// Chooses the state for the next run() of a plan that is inside a node.
  void use_root_slot(Slot slot) noexcept { input().column(Frame::kRootSlots)[0] = to_cell(slot); }

  /// Notes late rows and any error in `chunk`. After an error the state is not fit to run again.
  void run(Chunk& chunk) noexcept {
    const StandardFloatMode mode(/*in_haste=*/first_->frame.rows == 1);
    assert(first_->frame.rows <= kFrameRows);
    chunk_ = &chunk;
    try {
      if (first_->expansion) return run_segment(*first_);
      if (run_kernels(*first_)) sink_.take(first_->frame);
    } catch (...) {
      chunk.note().fail(0, std::current_exception());  // From the sink.
    }
  }

  /// The chunk that is running, in which kernels note their faults.
  [[nodiscard]] Chunk& chunk() noexcept { return *chunk_; }

 private:
  friend class Binding;
  friend class Expansion;

  /// Kernels that share a frame. The last of them fills the next segment's frame, if there is one.
  struct Segment {
    explicit Segment(const Plan& plan);
    ~Segment();

    Frame frame;
    std::vector<std::unique_ptr<Kernel>> kernels;
    std::unique_ptr<Expansion> expansion;
  };

  void run_segment(Segment& segment);
  /// These return false if a later segment has failed, and this one must stop.
  bool run_kernels(Segment& segment) {
    const std::size_t rows = segment.frame.rows;
    if (segment.frame.next_input.lines() != 0) return run_reading_ahead(segment);
    for (const auto& kernel : segment.kernels) {
      if (!run_kernel(*kernel, segment, rows)) return false;
    }
    return true;
  }
  bool run_reading_ahead(Segment& segment);
  bool run_kernel(Kernel& kernel, Segment& segment, std::size_t rows) {
    try {
      kernel.run(rows);
      return true;
    } catch (const RowFailure& failure) {
      return recover(segment, failure);
    }
  }
  bool recover(Segment& segment, const RowFailure& failure) noexcept;
  void cancel(Segment& segment, const RowFailure& failure) noexcept;

  const Plan& plan_;
  Store& store_;
  FrameSink& sink_;
  std::size_t* messages_;
  std::deque<SlotPool> pools_;
  std::deque<Segment> segments_;
  SlotPool* root_slots_;
  Slot root_slot_ = nullptr;
  std::vector<KeyRecords*> detached_keys_;
  Segment* first_;
  Chunk* chunk_ = nullptr;
  std::size_t failures_ = 0;
  std::vector<std::unique_ptr<Binding>> bindings_;
};

/// What a node's kernel sees: its parameters, and its operands by their place in the node's lists.
/// It lasts as long as the Runner.
class Binding {
 public:
  Binding(Runner& runner, const Node& node, Frame& reads, Frame& writes,
          Expansion* expansion) noexcept
      : runner_(runner), node_(node), reads_(reads), writes_(writes), expansion_(expansion) {}

  /// An operand is null where the node reads kNone.
  [[nodiscard]] const Cell* in(std::size_t i) const noexcept { return column(node_.reads[i]); }
  [[nodiscard]] const Mask* in_mask(std::size_t i) const noexcept { return mask(node_.reads[i]); }
  [[nodiscard]] Cell* out(std::size_t i) const noexcept { return out_column(node_.writes[i]); }
  [[nodiscard]] Mask* out_mask(std::size_t i) const noexcept { return new_mask(node_.writes[i]); }
  template <class T>
  [[nodiscard]] InSlot<T> state(std::size_t i) const noexcept {
    assert(i < node_.states.size());
    return {node_.states[i] == kNone ? 0 : plan().states[node_.states[i]].offset};
  }

  template <class T>
  [[nodiscard]] const T& parameter(std::string_view name) const {
    return node_.operation.get<T>(name);
  }

  /// The operands by id, for a node with many operands. The node must list them all.
  [[nodiscard]] const Cell* column(ValueId id) const noexcept {
    return reads_.column(plan().at(id));
  }
  [[nodiscard]] const Mask* mask(ValueId id) const noexcept { return reads_.mask(plan().at(id)); }
  [[nodiscard]] Cell* out_column(ValueId id) const noexcept {
    return writes_.column(plan().at(id));
  }
  [[nodiscard]] Mask* new_mask(ValueId id) const noexcept { return writes_.mask(plan().at(id)); }

  [[nodiscard]] const Node& node() const noexcept { return node_; }
  [[nodiscard]] Runner& runner() const noexcept { return runner_; }
  [[nodiscard]] const Plan& plan() const noexcept { return runner_.plan_; }
  [[nodiscard]] Frame& frame() const noexcept { return reads_; }
  /// The frame that the node writes, which is another only if it expands.
  [[nodiscard]] Frame& out_frame() const noexcept { return writes_; }
  [[nodiscard]] Store& store() const noexcept { return runner_.store_; }
  /// The slots of the scope that the node opens.
  [[nodiscard]] SlotPool& opened_slots() const noexcept { return runner_.pools_[node_.opens]; }
  /// What builds the next frame; null unless the node expands.
  [[nodiscard]] Expansion* expansion() const noexcept { return expansion_; }
  /// The count of messages of the node that this plan runs inside; null if there is none.
  [[nodiscard]] std::size_t* outer_messages() const noexcept { return runner_.messages_; }

 private:
  Runner& runner_;
  const Node& node_;
  Frame& reads_;
  Frame& writes_;
  Expansion* expansion_;
};

/// The base of a kernel that binds each of its members where it declares it.
class BoundKernel : public Kernel {
 public:
  explicit BoundKernel(Binding& binding) noexcept : binding_(binding) {}

 protected:
  Binding& binding_;
};

}  // namespace weir
