#include "operators/machine/circuit.hpp"

#include "operators/machine/machine.hpp"

namespace weir {

std::optional<Circuit> Machine::find_circuit() const {
  const auto join = std::ranges::find_if(
      members_, [](const Member& member) { return member.inboxes.size() == 2; });
  if (join == members_.end() || held_.size() != 2) return {};

  Circuit circuit;
  const Member* member = &*join;
  const Inbox* way_back = nullptr;
  do {
    Arithmetic* arithmetic = member->actor->arithmetic();
    if (arithmetic == nullptr || member->outlets.size() != 1 || member->successors.size() != 1 ||
        (member != &*join && member->inboxes.size() != 1) ||
        circuit.stops.size() == members_.size()) {
      return {};
    }
    const Outlet& outlet = member->outlets.front();
    circuit.stops.push_back({arithmetic, arithmetic->outputs().front(),
                             outlet.output != nullptr ? &outlet.output->access : nullptr});
    circuit.messages += outlet.cost;
    way_back = outlet.inboxes.front();
    member = member->successors.front().second;
  } while (member != &*join);

  circuit.feed_port = way_back == &join->inboxes.front() ? 1 : 0;
  const Inbox& way_in = join->inboxes[circuit.feed_port];
  const auto fed = std::ranges::find(events_, &way_in, &Event::inbox);
  if (!way_in.held_ || !way_back->held_ || fed == events_.end()) return {};
  const auto runs = std::find_if(fed, events_.end(), [&](const Event& event) {
    return event.inbox == nullptr && event.member == &*join && event.rows == fed->rows;
  });
  if (runs == events_.end()) return {};

  circuit.feed = fed->stream;
  for (const Event& event : events_) {
    if (&event != &*fed && &event != &*runs) circuit.other_events.push_back(event.rows);
  }
  circuit.unmatched = {way_in.offset_};
  circuit.returned = {way_back->offset_};
  circuit.one_clock = way_in.clock() != kNoClock && way_in.clock() == way_back->clock();
  return circuit;
}

}  // namespace weir
