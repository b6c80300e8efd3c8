#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operators/exec/runner.hpp"
#include "operators/machine/actor.hpp"
#include "operators/machine/feedback_loop.hpp"

namespace weir {

/// The parameter "machine" of a node that runs actors.
struct MachinePlan {
  struct Input {
    Stream shape;
    bool is_vector = false;
    std::size_t clock = kNoClock;
    std::size_t ring_offset = 0;  ///< Its queue's place in the machine's state.
    std::string name;             ///< "i2"
    std::shared_ptr<Part> queue;  ///< Its queue's stored form; null if it has none.
  };

  struct Member {
    std::string place;
    ActorPlan actor;
    std::size_t state_offset = 0;
    std::vector<Input> inputs;
    /// From its output ports to other members, in the program's order.
    std::vector<Connection> links;
  };

  /// If `stream` has a message in the row: gives it to `to`, or runs `to.op`.
  struct Event {
    static constexpr std::size_t kAnyStream = ~std::size_t{0};

    std::size_t stream;
    Endpoint to;
    bool runs;
  };

  struct Port {
    Stream stream;
    bool is_vector = false;
    Endpoint from{};  ///< The member that feeds it, if it is an output.
  };

  /// One of the node's parts: the queue of a member's input, or one of its actor's.
  struct StoredPart {
    std::size_t member;
    std::size_t index;
    bool is_queue;
  };

  [[nodiscard]] std::string spell() const;

  std::vector<Member> members;
  std::vector<StoredPart> parts;
  std::vector<Port> inputs;
  std::vector<Event> events;
  std::vector<Port> outputs;
  ValueId highest_time = kNone;
  bool only_matches = false;  ///< Its one member passes on matched rows.
};

/// A port whose messages leave the machine.
struct MachineOutput {
  StreamAccess access;
  bool written = false;     ///< Whether the step's first message is in the frame.
  std::vector<Cell> later;  ///< The step's other messages.
};

/// Where one output port of one member leads.
struct MachineOutlet {
  std::vector<Inbox*> inboxes;
  MachineOutput* output = nullptr;
  std::size_t cost = 1;
  std::uint64_t emitted_in = 0;  ///< The last run of its member that emitted here.
  const std::string* place = nullptr;
};

/// The kernel that runs actors: for each row, one step in the specification's depth-first order.
/// It reads the rows' mask and slots, and then the values that its MachinePlan names.
class Machine final : public BoundKernel {
 public:
  explicit Machine(Binding& binding);

  void run(std::size_t rows) override;
  void release(Slot slot) noexcept override;
  [[nodiscard]] OpenBars open_bars(Slot slot) const noexcept override;

  void save(std::size_t part, Slot slot, RecordWriter& out) const override;
  void load(std::size_t part, Slot slot, RecordReader& in) override;

  // For actors.
  void emit(MachineOutlet& outlet, const Cell* message);
  void emit_number(MachineOutlet& outlet, Cell time, Cell tag, Cell value) {
    count(outlet);
    for (Inbox* inbox : outlet.inboxes) {
      Cell* message = make_room(*inbox, kScalarCells);
      message[kTimeCell] = time;
      message[kTagCell] = tag;
      message[kValueCell] = value;
    }
    if (outlet.output == nullptr) return;
    if (!std::exchange(outlet.output->written, true)) [[likely]] {
      return outlet.output->access.write_scalar(time, tag, value, out_row_);
    }
    keep_for_later(*outlet.output, std::array{time, tag, value}.data());
  }
  [[nodiscard]] std::size_t* message_count() const noexcept { return messages_; }
  [[nodiscard]] Cell highest_time() const noexcept { return highest_times_[row_]; }

 private:
  using Output = MachineOutput;
  using Outlet = MachineOutlet;
  struct Member {
    std::unique_ptr<Actor> actor;
    std::size_t state_offset;
    bool needs_every_input;
    std::vector<Inbox> inboxes;
    std::vector<Outlet> outlets;
    /// Last first, as they go on the stack.
    std::vector<std::pair<const Outlet*, Member*>> successors;

    [[nodiscard]] bool cannot_fire() const noexcept {
      return needs_every_input && (inboxes.front().empty() || inboxes.back().empty());
    }
  };
  struct Event {
    const Mask* rows;
    const StreamAccess* stream;
    Inbox* inbox;  // Null if it runs the member.
    Member* member;
  };

  void bind_members();
  [[nodiscard]] std::optional<FeedbackLoop> find_feedback_loop() const;
  void run_feedback_loop(std::size_t rows);
  void step(std::size_t row);
  [[gnu::noinline]] void run_waiting();
  void start_count(std::size_t row) noexcept;
  void enter(Slot slot) noexcept {
    state_ = state_in_slot_.array(slot);
    for (Inbox* inbox : held_)
      inbox->ring_ = reinterpret_cast<MessageRing*>(state_ + inbox->offset_);
  }
  [[nodiscard]] bool pass_pair(std::size_t row);
  void count(Outlet& outlet) {
    outlet.emitted_in = runs_;
    *messages_ += outlet.cost;
    if (*messages_ > most_messages_) [[unlikely]] {
      refuse_messages(outlet);
    }
  }
  Cell* make_room(Inbox& inbox, std::size_t cells) {
    MessageRing& ring = inbox.ring();
    if (ring.is_roomy()) [[unlikely]] {
      trim(inbox);
    }
    if (ring.size == 0 && ring.capacity != 0) [[likely]] {
      ring.size = 1;
      return ring.cells;
    }
    if (ring.size >= inbox.longest_ || ring.size == ring.capacity) [[unlikely]] {
      return grow(inbox);
    }
    return ring.at(ring.size++, cells);
  }
  [[gnu::noinline]] Cell* grow(Inbox& inbox);
  [[gnu::noinline]] void trim(Inbox& inbox);
  [[nodiscard]] static std::size_t counted_bytes(const Inbox& inbox) noexcept;
  void cascade(Member& first);
  void write_later_messages(std::size_t row);
  [[gnu::noinline]] void keep_for_later(Output& output, const Cell* message);
  [[noreturn, gnu::noinline]] void refuse_messages(const Outlet& outlet) const;
  [[noreturn, gnu::noinline]] void refuse_queue(const Inbox& inbox, const char* limit,
                                                std::size_t value) const;

  const MachinePlan* plan_ = &binding_.parameter<MachinePlan>("machine");
  Runner& runner_ = binding_.runner();
  Frame& frame_ = binding_.frame();
  Store& store_ = binding_.store();
  Expansion* expansion_ = binding_.expansion();
  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  const Cell* highest_times_ = binding_.column(plan_->highest_time);
  InSlot<std::byte> state_in_slot_ = binding_.state<std::byte>(0);

  std::vector<StreamAccess> inputs_;
  std::vector<Output> outputs_;
  std::vector<Member> members_;
  std::vector<Event> events_;
  std::vector<Member*> waiting_;  // Each after those that feed it. No event or member runs them.
  std::vector<Inbox*> held_;
  bool pairs_plainly_ = false;
  std::optional<FeedbackLoop> loop_;
  std::vector<Member*> stack_;

  Slot state_ = nullptr;  // The running key's.
  std::size_t row_ = 0;
  std::size_t out_row_ = 0;
  std::uint64_t runs_ = 0;
  bool has_later_messages_ = false;
  std::uint64_t counted_row_ = 0;
  std::size_t own_messages_ = 0;
  std::size_t* messages_ =
      binding_.outer_messages() != nullptr ? binding_.outer_messages() : &own_messages_;
  std::size_t most_messages_ = store_.limits().messages_per_row;
  std::size_t longest_queue_ = std::min<std::size_t>(store_.limits().queue, INT32_MAX);
};

}  // namespace weir
