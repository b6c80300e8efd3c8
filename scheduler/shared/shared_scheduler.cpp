#include "scheduler/shared/shared_scheduler.hpp"

#include <algorithm>

namespace weir::scheduling {

SharedScheduler::SharedScheduler(const PipeConfig& config, PipeOptions options)
    : scheduler_(config, system_clock(),
                 {.pipe = std::move(options),
                  .seed = static_cast<std::uint64_t>(system_clock().now().count())}),
      capacity_(node_of(config)->capacity) {}

SharedScheduler::~SharedScheduler() { open_mail(); }

inline bool SharedScheduler::try_take_turn() noexcept {
  // Acquire: pairs with the store that ended the last Turn. The load only spares the cache line.
  return !turn_taken_.load(std::memory_order_relaxed) &&
         !turn_taken_.exchange(true, std::memory_order_acquire);
}

SharedScheduler::Turn::Turn(SharedScheduler& shared, Patience patience) noexcept
    : shared_(shared), held_(shared.try_take_turn()) {
  for (Backoff backoff; !held_ && patience == kWait; held_ = shared.try_take_turn())
    backoff.pause();
  if (held_ && shared.mailbox_.has_mail()) shared.open_mail();
}

SharedScheduler::Turn::~Turn() {
  if (!held_) return;
  if (shared_.consumers_.marked || shared_.producers_.marked) {
    shared_.end_turn_and_wake();
  } else {
    shared_.turn_taken_.store(false, std::memory_order_release);
  }
}

[[gnu::noinline]] void SharedScheduler::end_turn_and_wake() noexcept {
  const bool wake_consumers = consumers_.must_wake(consumers_view());
  const bool wake_producers = producers_.must_wake(producers_view());
  turn_taken_.store(false, std::memory_order_release);
  if (wake_consumers) consumers_.bell.ring();
  if (wake_producers) producers_.bell.ring();
}

// A dispatch counts too: it may uncover a later message, or be the last.
SharedScheduler::Sleepers::View SharedScheduler::consumers_view() const noexcept {
  const std::uint64_t left_waiting = scheduler_.arrived() - scheduler_.waiting();
  return {scheduler_.arrived() + left_waiting + scheduler_.departed(), scheduler_.next_timer()};
}

SharedScheduler::Sleepers::View SharedScheduler::producers_view() const noexcept {
  return {scheduler_.departed(), scheduler_.next_timer()};
}

[[gnu::noinline]] void SharedScheduler::open_mail() {
  for (const auto& [envelope, news] : mailbox_.fetch()) {
    if (news == Mailbox::News::kOffered) {
      scheduler_.admit(envelope);
    } else {
      scheduler_.settle(envelope, news == Mailbox::News::kDone);
    }
  }
}

inline SharedScheduler::Room SharedScheduler::reserve(std::uint64_t& sequence) noexcept {
  sequence = accepted_.load(std::memory_order_relaxed);
  do {
    if ((sequence & kClosed) != 0) return Room::kClosed;
    if (sequence >= scheduler_.departed() + capacity_) return Room::kFull;
  } while (!accepted_.compare_exchange_weak(sequence, sequence + 1, std::memory_order_relaxed));
  return Room::kReserved;
}

[[gnu::flatten]] bool SharedScheduler::offer(PipeMessage& message, const Route& route,
                                             bool may_wait) {
  const Address address = scheduler_.address_of(route);
  std::uint64_t sequence = 0;
  if (address.ruleset == nullptr || reserve(sequence) != Room::kReserved) [[unlikely]] {
    return offer_patiently(message, &route, may_wait);
  }
  hand_over(message, address, sequence);
  return true;
}

[[gnu::flatten, gnu::noinline]] bool SharedScheduler::offer_patiently(PipeMessage& message,
                                                                      const Route* route,
                                                                      bool may_wait) {
  std::string scratch;
  const Rules* rules = nullptr;
  Address address;
  for (bool tidied = false;; tidied = true) {
    if (rules != &scheduler_.rules()) {  // At first, and after an update while it waited.
      rules = &scheduler_.rules();
      address = route != nullptr ? scheduler_.address_of(*route) : Address();
      if (address.ruleset == nullptr) address = scheduler_.classify(message, scratch);
    }
    std::uint64_t sequence = 0;
    const Room room = reserve(sequence);
    if (room == Room::kReserved) {
      hand_over(message, address, sequence);
      return true;
    }
    if (room == Room::kClosed || (tidied && !may_wait)) return false;
    if (may_wait) {
      wait_for_room();
    } else if (const Turn turn(*this, Turn::kTry); turn) {
      scheduler_.advance();  // The mail or a Timeout may make room.
    }
  }
}

inline void SharedScheduler::hand_over(PipeMessage& message, const Address& address,
                                       std::uint64_t sequence) noexcept {
  const Turn turn(*this, Turn::kTry);
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): see 4 in the header.
  Envelope* envelope = turn ? scheduler_.make_envelope() : new Envelope;
  envelope->address_to(address);  // First, since the key may be part of the message.
  std::construct_at(&envelope->message, std::move(message));  // The empty one owns nothing.
  if (turn) {
    scheduler_.admit(envelope);
    return;
  }
  envelope->sequence = sequence;
  mailbox_.post({envelope, Mailbox::News::kOffered});
  consumers_.bell.ring();
  if (address.keyed) producers_.bell.ring();  // It may be dropped, and so make room.
}

[[gnu::flatten]] void SharedScheduler::settle(Envelope* envelope, bool succeeded) noexcept {
  envelope->message.payload.reset();  // The user's destructor has no place in a Turn.
  if (const Turn turn(*this, Turn::kTry); turn) return scheduler_.settle(envelope, succeeded);
  mailbox_.post({envelope, succeeded ? Mailbox::News::kDone : Mailbox::News::kFailed});
  consumers_.bell.ring();
  producers_.bell.ring();
}

Nanos SharedScheduler::time_until(Nanos instant) const noexcept {
  if (instant == kNever) return Bell::kForever;
  const Nanos now = scheduler_.clock().now();
  return std::max(instant, now) - now;
}

[[gnu::noinline]] void SharedScheduler::wait_for_room() {
  const auto may_go_on = [&] {
    const std::uint64_t accepted = accepted_.load(std::memory_order_relaxed);
    return (accepted & kClosed) != 0 || accepted < scheduler_.departed() + capacity_;
  };
  for (Backoff backoff; !backoff.tired(); backoff.pause()) {
    if (may_go_on()) return;
  }
  const std::uint32_t ticket = producers_.bell.arm();
  Nanos wake_at = kNever;
  {
    const Turn turn(*this, Turn::kWait);
    scheduler_.advance();
    if (may_go_on()) return;
    producers_.mark(producers_view());
    wake_at = scheduler_.next_timer();
  }
  producers_.bell.sleep(ticket, time_until(wake_at));
}

[[gnu::flatten]] Envelope* SharedScheduler::poll() {
  const Turn turn(*this, Turn::kWait);
  return scheduler_.dispatch();
}

Envelope* SharedScheduler::wait(Nanos patience) {
  if (Envelope* envelope = poll()) return envelope;
  const Clock& clock = scheduler_.clock();
  const Nanos give_up_at = later(clock.now(), std::max(patience, Nanos::zero()));
  for (;;) {
    // Work that comes within microseconds is cheaper to spin for than to be woken for.
    for (Backoff backoff; !backoff.tired() && patience > Nanos::zero();) {
      for (int round = 0; round < 64; ++round) backoff.pause();
      if (Envelope* envelope = poll()) return envelope;
    }
    const std::uint32_t ticket = consumers_.bell.arm();
    Nanos wake_at = give_up_at;
    {
      const Turn turn(*this, Turn::kWait);
      if (Envelope* envelope = scheduler_.dispatch()) return envelope;
      if (is_drained() || clock.now() >= give_up_at) return nullptr;
      wake_at = std::min(wake_at, scheduler_.next_wake());
      consumers_.mark(consumers_view());
    }
    consumers_.bell.sleep(ticket, time_until(wake_at));
    if (Envelope* envelope = poll()) return envelope;
  }
}

bool SharedScheduler::is_drained() const noexcept {
  return accepted_.load(std::memory_order_relaxed) == (scheduler_.arrived() | kClosed) &&
         scheduler_.waiting() == 0;
}

bool SharedScheduler::drained() {
  const Turn turn(*this, Turn::kWait);
  return is_drained();
}

void SharedScheduler::close() noexcept {
  accepted_.fetch_or(kClosed, std::memory_order_relaxed);
  consumers_.bell.ring();
  producers_.bell.ring();
}

std::vector<PipeMessage> SharedScheduler::stop() {
  close();
  const std::uint64_t accepted = accepted_.load(std::memory_order_relaxed) & ~kClosed;
  // An offer that has its share of the Capacity is about to be handed over.
  for (Backoff backoff;; backoff.pause()) {
    const Turn turn(*this, Turn::kWait);
    if (scheduler_.arrived() == accepted) return scheduler_.withdraw();
  }
}

}  // namespace weir::scheduling
