#pragma once

// An actor is an operator that takes and emits whole messages, one key at a time.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "operators/lowering/lowering.hpp"
#include "operators/machine/message.hpp"
#include "operators/program/graph.hpp"

namespace weir {

class Arithmetic;
class Machine;
struct MachineOutlet;

/// The messages that wait on one input of an actor, for the key that is running.
class Inbox {
 public:
  [[nodiscard]] const MessageShape& shape() const noexcept { return shape_; }
  [[nodiscard]] std::size_t clock() const noexcept { return clock_; }

  [[nodiscard]] bool empty() const noexcept { return ring().size == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return ring().size; }
  /// A message is valid until the actor emits, and its text until the end of the chunk.
  [[nodiscard]] const Cell* at(std::size_t index) const noexcept {
    return ring().at(index, shape_.cells);
  }
  [[nodiscard]] const Cell* front() const noexcept {
    return ring().cells + ring().head * shape_.cells;
  }
  [[nodiscard]] const Cell* back() const noexcept { return at(size() - 1); }
  /// The first value of the first message.
  [[nodiscard]] double number() const noexcept { return number_of(front()[kValueCell], kind_); }

  void pop() noexcept {
    if (owns_text_) shape_.drop_text(front(), *store_);
    ring().pop();
  }

  // Quicker, where the shape is plain.
  [[nodiscard]] const Cell* front_scalar() const noexcept {
    return ring().cells + ring().head * kScalarCells;
  }
  void pop_number() noexcept { ring().pop(); }

 private:
  friend class Machine;

  [[nodiscard]] MessageRing& ring() const noexcept { return *ring_; }

  MessageShape shape_;
  Kind kind_ = Kind::kNumber;
  std::size_t clock_ = kNoClock;
  MessageRing* ring_ = nullptr;  // At `offset_` in the running key's state if it is held, or else:
  MessageRing passing_{};
  std::size_t offset_ = 0;
  std::uint32_t longest_ = UINT32_MAX;
  bool held_ = false;
  bool owns_text_ = false;
  Store* store_ = nullptr;
};

/// Drops one first message that is from an earlier step than another of its clock, if there is one.
bool drop_earlier_step(std::span<Inbox> inboxes) noexcept;

/// Drops first messages that can never be matched (section 2.3 of the specification), and returns
/// whether the inboxes now begin with a row. Messages of one clock pair only within their step.
inline bool match(std::span<Inbox> inboxes) noexcept {
  for (;;) {
    if (inboxes[0].empty()) return false;
    const Cell* first = inboxes[0].front();
    Time earliest = time_of(first);
    bool one_time = true;
    bool one_step = true;
    for (const Inbox& inbox : inboxes.subspan(1)) {
      if (inbox.empty()) return false;
      const Cell* message = inbox.front();
      earliest = std::min(earliest, time_of(message));
      one_time &= time_of(message) == time_of(first);
      one_step &= tag_of(message) == tag_of(first);
    }
    if (!one_step && drop_earlier_step(inboxes)) continue;
    if (one_time) return true;
    for (Inbox& inbox : inboxes) {
      if (time_of(inbox.front()) == earliest) inbox.pop();
    }
  }
}

/// The tag of a matched row.
inline std::int64_t latest_tag(std::span<const Inbox> inboxes) noexcept {
  std::int64_t tag = 0;
  for (const Inbox& inbox : inboxes) tag = std::max(tag, tag_of(inbox.front()));
  return tag;
}

/// An actor's place in its machine.
struct ActorBinding {
  Machine& machine;
  std::span<Inbox> inboxes;
  MachineOutlet* outlets;
  Store& store;
  const Operation& operation;
};

class Actor {
 public:
  explicit Actor(const ActorBinding& binding) noexcept : binding_(binding) {}
  virtual ~Actor() = default;

  /// Handles all that is waiting. `state` is the running key's copy of ActorPlan::image.
  virtual void run(std::byte* state) = 0;
  virtual void release(std::byte* /*state*/) noexcept {}
  [[nodiscard]] virtual OpenBars open_bars(std::byte* /*state*/) const noexcept { return {}; }
  /// These store ActorPlan::parts, as a Kernel's store its node's.
  virtual void save(std::size_t /*part*/, std::byte* /*state*/, RecordWriter& /*out*/) const {}
  virtual void load(std::size_t /*part*/, std::byte* /*state*/, RecordReader& /*in*/) {}
  /// Its arithmetic, if all it does is compute on matched numbers; otherwise null.
  [[nodiscard]] virtual Arithmetic* arithmetic() noexcept { return nullptr; }

 protected:
  [[nodiscard]] std::span<Inbox> inboxes() const noexcept { return binding_.inboxes; }
  [[nodiscard]] Inbox& in(std::size_t port) const noexcept { return binding_.inboxes[port]; }
  [[nodiscard]] Store& store() const noexcept { return binding_.store; }
  [[nodiscard]] Machine& machine() const noexcept { return binding_.machine; }
  [[nodiscard]] const Operation& operation() const noexcept { return binding_.operation; }

  /// `message` must not lie in an inbox, which this may move.
  void emit(std::size_t port, const Cell* message) const;
  void emit_number(Time time, std::int64_t tag, double value) const;

 private:
  ActorBinding binding_;
};

/// What an operator's `act` gives. Its inputs and outputs are shapes: their values mean nothing.
struct ActorPlan {
  Streams outputs;
  std::vector<bool> holds;  ///< By input: whether messages may still wait there after run().
  Operation operation;
  std::vector<std::byte> image;
  bool needs_every_input = false;  ///< If so, it rests while its first or last is empty.
  bool waits = false;              ///< If so, it runs only when no other member can.
  bool reads_highest_time = false;
  Parts parts;  ///< The stored form of the image.

  template <class State>
  void keep(Lowering& lowering, const State& first, Part part) {
    const auto bytes = std::as_bytes(std::span(&first, 1));
    image.assign(bytes.begin(), bytes.end());
    lowering.own(part, lowering.context.sources);
    parts = {std::make_shared<Part>(std::move(part))};
  }
};

/// An operation that the actor class A runs.
template <class A>
Operation actor_operation(std::string name, std::vector<NodeParameter> parameters = {}) {
  return {std::move(name), std::move(parameters), nullptr,
          [](const ActorBinding& binding) -> std::unique_ptr<Actor> {
            return std::make_unique<A>(binding);
          }};
}

}  // namespace weir
