#include "operators/machine/machine.hpp"

#include <algorithm>
#include <utility>

#include "operators/base/errors.hpp"
#include "operators/exec/expansion.hpp"

namespace weir {

bool drop_earlier_step(std::span<Inbox> inboxes) noexcept {
  for (std::size_t a = 0; a + 1 < inboxes.size(); ++a) {
    if (inboxes[a].clock() == kNoClock) continue;
    for (std::size_t b = a + 1; b < inboxes.size(); ++b) {
      if (inboxes[b].clock() != inboxes[a].clock()) continue;
      const std::int64_t first = tag_of(inboxes[a].front());
      const std::int64_t second = tag_of(inboxes[b].front());
      if (first == second) break;  // The others are compared with b.
      inboxes[first < second ? a : b].pop();
      return true;
    }
  }
  return false;
}

void Actor::emit(std::size_t port, const Cell* message) const {
  binding_.machine.emit(binding_.outlets[port], message);
}

void Actor::emit_number(Time time, std::int64_t tag, double value) const {
  binding_.machine.emit_number(binding_.outlets[0], to_cell(time), to_cell(tag), value);
}

Machine::Machine(Binding& binding) : BoundKernel(binding) {
  for (const MachinePlan::Port& port : plan_->inputs) {
    inputs_.emplace_back(port.stream, port.is_vector, binding.plan(), frame_);
  }
  for (const MachinePlan::Port& port : plan_->outputs) {
    outputs_.push_back({{port.stream, port.is_vector, binding.plan(), binding.out_frame()}});
  }
  bind_members();
  pairs_plainly_ = plan_->only_matches && held_.size() == 2 && held_[0]->shape_.is_plain() &&
                   held_[1]->shape_.is_plain();
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Endpoint from = plan_->outputs[i].from;
    members_[from.op].outlets[from.port].output = &outputs_[i];
  }
  for (const MachinePlan::Event& event : plan_->events) {
    if (event.runs && plan_->members[event.to.op].actor.waits) continue;
    Member& member = members_[event.to.op];
    const StreamAccess* stream =
        event.stream == MachinePlan::Event::kAnyStream ? nullptr : &inputs_[event.stream];
    events_.push_back({stream != nullptr ? &stream->mask() : &mask_, stream,
                       event.runs ? nullptr : &member.inboxes[event.to.port], &member});
  }
  if (waiting_.empty()) loop_ = find_feedback_loop();
}

void Machine::bind_members() {
  members_.resize(plan_->members.size());
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const MachinePlan::Member& planned = plan_->members[index];
    Member& member = members_[index];
    if (planned.actor.waits) waiting_.push_back(&member);
    member.state_offset = planned.state_offset;
    member.needs_every_input = planned.actor.needs_every_input;
    for (std::size_t port = 0; port < planned.inputs.size(); ++port) {
      const MachinePlan::Input& input = planned.inputs[port];
      Inbox& inbox = member.inboxes.emplace_back();
      inbox.shape_ = {input.shape, input.is_vector};
      if (!input.shape.silent()) inbox.kind_ = input.shape.columns.front().kind;
      inbox.clock_ = input.clock;
      inbox.held_ = planned.actor.holds[port];
      inbox.owns_text_ = inbox.held_ && !inbox.shape_.texts.empty();
      inbox.store_ = &store_;
      inbox.offset_ = input.ring_offset;
      if (inbox.held_) inbox.longest_ = static_cast<std::uint32_t>(longest_queue_);
    }
    for (Inbox& inbox : member.inboxes) {
      inbox.ring_ = &inbox.passing_;
      if (inbox.held_) held_.push_back(&inbox);
    }
    for (const Stream& output : planned.actor.outputs) {
      // Wide messages count for more, so that the limit also bounds memory.
      member.outlets.push_back({.cost = 1 + output.columns.size() / 32, .place = &planned.place});
    }
    const Operation& operation = planned.actor.operation;
    member.actor =
        operation.make_actor({*this, member.inboxes, member.outlets.data(), store_, operation});
  }

  for (std::size_t index = 0; index < members_.size(); ++index) {
    Member& member = members_[index];
    for (const auto& [from, to] : plan_->members[index].links) {
      Outlet& outlet = member.outlets[from.port];
      outlet.inboxes.push_back(&members_[to.op].inboxes[to.port]);
      if (!plan_->members[to.op].actor.waits)
        member.successors.emplace_back(&outlet, &members_[to.op]);
    }
    std::ranges::reverse(member.successors);
    for (Outlet& outlet : member.outlets) {
      outlet.cost *= std::max<std::size_t>(1, outlet.inboxes.size());
    }
  }
}

std::optional<FeedbackLoop> Machine::find_feedback_loop() const {
  const auto join = std::ranges::find_if(
      members_, [](const Member& member) { return member.inboxes.size() == 2; });
  if (join == members_.end() || held_.size() != 2) return {};

  FeedbackLoop loop;
  const Member* member = &*join;
  const Inbox* way_back = nullptr;
  do {
    Arithmetic* arithmetic = member->actor->arithmetic();
    if (arithmetic == nullptr || member->outlets.size() != 1 || member->successors.size() != 1 ||
        (member != &*join && member->inboxes.size() != 1) ||
        loop.stages.size() == members_.size()) {
      return {};
    }
    const Outlet& outlet = member->outlets.front();
    loop.stages.push_back({arithmetic, arithmetic->outputs().front(),
                           outlet.output != nullptr ? &outlet.output->access : nullptr});
    loop.messages += outlet.cost;
    way_back = outlet.inboxes.front();
    member = member->successors.front().second;
  } while (member != &*join);

  loop.feed_port = way_back == &join->inboxes.front() ? 1 : 0;
  const Inbox& way_in = join->inboxes[loop.feed_port];
  const auto fed = std::ranges::find(events_, &way_in, &Event::inbox);
  if (!way_in.held_ || !way_back->held_ || fed == events_.end()) return {};
  const auto runs = std::find_if(fed, events_.end(), [&](const Event& event) {
    return event.inbox == nullptr && event.member == &*join && event.rows == fed->rows;
  });
  if (runs == events_.end()) return {};

  loop.feed = fed->stream;
  for (const Event& event : events_) {
    if (&event != &*fed && &event != &*runs) loop.other_events.push_back(event.rows);
  }
  loop.unmatched = {way_in.offset_};
  loop.returned = {way_back->offset_};
  loop.one_clock = way_in.clock() != kNoClock && way_in.clock() == way_back->clock();
  return loop;
}

void Machine::run(std::size_t rows) {
  if (expansion_ == nullptr) {
    for (const Output& output : outputs_) output.access.clear(rows);
  }
  if (loop_) return run_feedback_loop(rows);
  for_rows(mask_, rows, [&](std::size_t row) {
    if (!pairs_plainly_ || !pass_pair(row)) step(row);
  });
}

void Machine::run_feedback_loop(std::size_t rows) {
  FeedbackLoop& loop = *loop_;
  Mask plain = loop.feed->mask();
  for (const Mask* other : loop.other_events) plain.remove(*other);
  for_rows(mask_, rows, [&](std::size_t row) {
    Slot state = state_in_slot_.array(slot_of(slots_[row]));
    start_count(row);
    if (!plain.test(row) || *messages_ + loop.messages > most_messages_ ||
        !loop.compute(state, row))
      return step(row);
    *messages_ += loop.messages;
    loop.commit(state, expansion_ != nullptr ? expansion_->first_row(row) : row);
  });
}

// Streams that are on different clocks often keep step all the same.
inline bool Machine::pass_pair(std::size_t row) {
  const StreamAccess& a = inputs_[0];
  const StreamAccess& b = inputs_[1];
  Slot state = state_in_slot_.array(slot_of(slots_[row]));
  const auto needs_step = [&](const Inbox* inbox) {
    const MessageRing& ring = InSlot<MessageRing>{inbox->offset_}(state);
    return ring.size != 0 || ring.is_roomy();  // Only step() gives memory back.
  };
  if (!a.mask().test(row) || !b.mask().test(row) || needs_step(held_[0]) || needs_step(held_[1]))
    return false;
  Cell x[kScalarCells];
  Cell y[kScalarCells];
  a.read_scalar(row, x);
  b.read_scalar(row, y);
  if (time_of(x) != time_of(y) || tag_of(x) != tag_of(y)) return false;
  const std::size_t at = expansion_ != nullptr ? expansion_->first_row(row) : row;
  outputs_[0].access.write_scalar(x[kTimeCell], x[kTagCell], x[kValueCell], at);
  outputs_[1].access.write_scalar(y[kTimeCell], y[kTagCell], y[kValueCell], at);
  return true;
}

inline void Machine::cascade(Member& first) {
  for (Member* member = &first;;) {
    Member* next = nullptr;
    if (!member->cannot_fire()) {
      const std::uint64_t run = ++runs_;
      member->actor->run(state_ + member->state_offset);
      for (const auto& [outlet, successor] : member->successors) {
        if (outlet->emitted_in != run) continue;
        if (next != nullptr) stack_.push_back(next);
        next = successor;
      }
    }
    if (next == nullptr) {
      if (stack_.empty()) return;
      next = stack_.back();
      stack_.pop_back();
    }
    member = next;
  }
}

inline void Machine::start_count(std::size_t row) noexcept {
  if (messages_ != &own_messages_) return;
  // An advance may close the bars of any number of keys, so each counts by itself.
  const Chunk& chunk = runner_.chunk();
  const std::uint64_t input_row = chunk.first_row + frame_.origin(row).row;
  if (input_row != counted_row_ || chunk.is_advance()) own_messages_ = 0;
  counted_row_ = chunk.is_advance() ? ~input_row : input_row;
}

void Machine::step(std::size_t row) {
  row_ = row;
  out_row_ = expansion_ != nullptr ? expansion_->first_row(row) : row;
  for (Output& output : outputs_) output.written = false;
  enter(slot_of(slots_[row]));
  start_count(row);
  for (const Event& event : events_) {
    if (!event.rows->test(row)) continue;
    if (event.inbox == nullptr) {
      cascade(*event.member);
      continue;
    }
    Cell* message = make_room(*event.inbox, event.inbox->shape_.cells);
    event.stream->read(row, message);
    if (event.inbox->owns_text_) event.inbox->shape_.keep_text(message, store_);
  }
  if (!waiting_.empty()) run_waiting();
  if (has_later_messages_) write_later_messages(row);
}

void Machine::run_waiting() {
  const auto has_messages = [](const Member* member) {
    return !std::ranges::all_of(member->inboxes, &Inbox::empty);
  };
  for (;;) {
    const auto next = std::ranges::find_if(waiting_, has_messages);
    if (next == waiting_.end()) return;
    cascade(**next);
  }
}

void Machine::emit(Outlet& outlet, const Cell* message) {
  count(outlet);
  for (Inbox* inbox : outlet.inboxes) {
    Cell* copy = make_room(*inbox, inbox->shape_.cells);
    inbox->shape_.copy(message, copy);
    if (inbox->owns_text_) [[unlikely]]
      inbox->shape_.keep_text(copy, store_);
  }
  Output* output = outlet.output;
  if (output == nullptr) return;
  if (std::exchange(output->written, true)) return keep_for_later(*output, message);
  output->access.write(message, out_row_);
}

void Machine::keep_for_later(Output& output, const Cell* message) {
  output.later.insert(output.later.end(), message, message + output.access.shape().cells);
  has_later_messages_ = true;
}

// Each port's n-th message goes in the n-th row, so a port with one a step stays in the step's row.
void Machine::write_later_messages(std::size_t row) {
  for (std::size_t n = 0; std::exchange(has_later_messages_, false); ++n) {
    const std::size_t at = expansion_->extra_row(row);
    for (Output& output : outputs_) {
      if (output.later.empty()) continue;
      const std::size_t cells = output.access.shape().cells;
      output.access.write(output.later.data() + n * cells, at);
      if ((n + 1) * cells == output.later.size()) output.later.clear();
      has_later_messages_ |= !output.later.empty();
    }
  }
}

void Machine::refuse_messages(const Outlet& outlet) const {
  throw limit_error(*outlet.place + ": one row causes too many messages", "messages_per_row",
                    most_messages_);
}

std::size_t Machine::counted_bytes(const Inbox& inbox) noexcept {
  constexpr std::size_t kFewMessages = 10;  // Every key of a sound join may have these.
  const std::size_t capacity = inbox.ring().capacity;
  return inbox.held_ && capacity > kFewMessages ? capacity * inbox.shape_.cells * sizeof(Cell) : 0;
}

Cell* Machine::grow(Inbox& inbox) {
  if (inbox.size() >= inbox.longest_) refuse_queue(inbox, "queue", longest_queue_);
  const std::size_t before = counted_bytes(inbox);
  Cell* message = inbox.ring().push(inbox.shape_.cells, store_);
  if (!store_.resize_queue(before, counted_bytes(inbox))) {
    --inbox.ring().size;
    refuse_queue(inbox, "queue_bytes", store_.limits().queue_bytes);
  }
  return message;
}

void Machine::trim(Inbox& inbox) {
  const std::size_t before = counted_bytes(inbox);
  inbox.ring().trim(inbox.shape_.cells, store_);
  store_.resize_queue(before, counted_bytes(inbox));
}

void Machine::refuse_queue(const Inbox& inbox, const char* limit, std::size_t value) const {
  std::string what;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const MachinePlan::Member& member = plan_->members[index];
    for (std::size_t port = 0; port < member.inputs.size(); ++port) {
      if (&members_[index].inboxes[port] != &inbox) continue;
      what = member.place + ": too many messages wait on " + member.inputs[port].name;
    }
  }
  throw limit_error(what + " for its other inputs", limit, value);
}

void Machine::release(Slot slot) noexcept {
  enter(slot);
  for (Member& member : members_) {
    member.actor->release(state_ + member.state_offset);
    for (Inbox& inbox : member.inboxes) {
      if (!inbox.held_) continue;
      while (inbox.owns_text_ && !inbox.empty()) inbox.pop();
      store_.resize_queue(counted_bytes(inbox), 0);
      inbox.ring().free(inbox.shape_.cells, store_);
    }
  }
}

void Machine::save(std::size_t part, Slot slot, RecordWriter& out) const {
  const auto [place, index, is_queue] = plan_->parts[part];
  const Member& member = members_[place];
  Slot state = state_in_slot_.array(slot);
  if (!is_queue) return member.actor->save(index, state + member.state_offset, out);
  const Inbox& inbox = member.inboxes[index];
  const MessageRing& ring = InSlot<MessageRing>{inbox.offset_}(state);
  out.count(ring.size);
  for (std::size_t i = 0; i < ring.size; ++i) {
    const Cell* message = ring.at(i, inbox.shape_.cells);
    out.cells({message, kValueCell});
    inbox.shape_.save(message, out);
  }
}

void Machine::load(std::size_t part, Slot slot, RecordReader& in) {
  const auto [place, index, is_queue] = plan_->parts[part];
  Member& member = members_[place];
  enter(slot);
  if (!is_queue) return member.actor->load(index, state_ + member.state_offset, in);
  Inbox& inbox = member.inboxes[index];
  for (std::size_t left = in.length(); left > 0; --left) {
    Cell* message = make_room(inbox, inbox.shape_.cells);
    message[kTimeCell] = in.cell();
    message[kTagCell] = in.cell();
    inbox.shape_.load(message, in, store_);
  }
}

OpenBars Machine::open_bars(Slot slot) const noexcept {
  OpenBars bars;
  for (const Member& member : members_) {
    bars.add(member.actor->open_bars(state_in_slot_.array(slot) + member.state_offset));
  }
  return bars;
}

}  // namespace weir
