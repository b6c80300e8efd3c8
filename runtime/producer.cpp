#include "runtime/producer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "operators/base/errors.hpp"
#include "runtime/front_pipe.hpp"

namespace weir {

/// Marks a push as under way. A snapshot that wants a cut gets it before the push or after it.
class Producer::Admission {
 public:
  /// Unless it `may_cut`, it stays outside while a cut is wanted, and is not open.
  explicit Admission(Producer& producer, bool may_cut = true) noexcept
      : producer_(producer),
        seen_(may_cut ? producer.gate_.enter() : producer.gate_.enter_unless_uncut()),
        may_cut_(may_cut) {
    if (seen_ && seen_->wanted) [[unlikely]] {
      producer.cut();
    }
  }
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission() {
    if (seen_ && producer_.gate_.leave()) [[unlikely]] {
      producer_.help_snapshot(may_cut_);
    }
  }

  /// For a push. With a sink and no workers, whoever cuts also calls on_barrier.
  static Admission of_push(Producer& producer, bool may_wait) noexcept {
    const Hub& hub = producer.hub_;
    return Admission(producer,
                     may_wait || !producer.local_ || !hub.sink || !hub.tells_of_barriers());
  }

  [[nodiscard]] bool open() const noexcept { return seen_ && !seen_->closed; }

 private:
  Producer& producer_;
  std::optional<Gate::Seen> seen_;
  bool may_cut_;
};

Producer::Producer(Hub& hub, Outlet& outlet, std::size_t index)
    : hub_(hub),
      outlet_(outlet),
      channel_(index),
      allowance_(hub.plan().parts, hub.budget),
      epoch_(hub.barrier.opened()),
      found_full_(hub.options.workers) {
  const RuntimeOptions& options = hub.options;
  if (options.workers == 0) {
    local_.emplace(*hub.program, hub.budget, options.reserve_keys, options.lateness);
    table_ = make_result_table(hub.plan(), index);
    if (hub.sink) local_->emitter().stream_to(hub.sink);
    return;
  }
  for (std::size_t worker = 0; worker < options.workers; ++worker) {
    channel_.lanes.push_back(std::make_unique<ParcelLane>(options.lane_batches));
    channel_.lanes.back()->prepare([&](Parcel& request, Parcel& reply) {
      request.reserve(hub.plan().to_workers);
      if (!hub.delivers_directly()) reply.reserve(hub.plan().from_workers);
    });
  }
  channel_.sent_before_cut.resize(options.workers);
  router_.emplace(hub, channel_);
}

void Producer::set_name(std::string name, const StoredInlet* restored) {
  const Admission admission(*this);
  name_ = std::move(name);
  named_.store(true, std::memory_order_release);
  if (restored == nullptr) return;
  position_ = restored->position;
  if (pipe() != nullptr) pipe()->restore(*restored);
  sequencer().restore_rows(StoredRows::read(restored->times.waiting));
  sequencer().restore(restored->times);
}

void Producer::cut() noexcept {
  Barrier& barrier = hub_.barrier;
  if (epoch_ == barrier.opened()) return;
  epoch_ = barrier.opened();
  ++cuts_;
  for (std::size_t worker = 0; worker < channel_.lanes.size(); ++worker) {
    channel_.sent_before_cut[worker] = channel_.lanes[worker]->sent();
  }
  hub_.guarded([&] {
    if (name() != nullptr) {
      at_cut_ = {name_, position_, sequencer().times()};
      if (pipe() != nullptr) pipe()->store(*at_cut_, accepted());
      for (InletPosition& inlet : barrier.snapshot().inlets) {
        if (inlet.inlet == name_) inlet.position = at_cut_->position;
      }
    }
    if (!chunk_.failed()) state().begin();
  });
  if (!barrier.cut()) return;
  for (Bell& worker : hub_.work) worker.ring();
  outlet_.after_last_cut();
}

bool Producer::help_snapshot(bool may_cut) noexcept {
  if (!gate_.try_hold(may_cut)) return false;
  cut();
  bool done = true;
  hub_.guarded([&] { done = !state().copying() || state().copy_some(); });
  gate_.release(done);
  if (done) hub_.barrier.finish();
  return true;
}

bool Producer::must_give_up() const noexcept {
  return (gate_.closed() && !draining_) || hub_.failed();
}

ParcelLane* Producer::full_lane(std::size_t chunks) noexcept {
  for (std::size_t worker = 0; worker < channel_.lanes.size(); ++worker) {
    ParcelLane& lane = *channel_.lanes[worker];
    if (lane.has_room(chunks)) continue;
    found_full_[worker] += 1;
    return &lane;
  }
  return nullptr;
}

std::size_t Producer::chunks_under_way() const noexcept {
  std::size_t chunks = 0;
  for (const auto& lane : channel_.lanes) chunks += lane->sent() - lane->released();
  return chunks;
}

bool Producer::is_quiet() const noexcept {
  return local_ || (chunks_under_way() == 0 && (!allowance_.keys_end() || hub_.has_copied(cuts_)));
}

/// Returns false if the next row must run alone, and cannot yet.
bool Producer::renew_allowance() noexcept {
  if (hub_.channels().size() > 1) {
    rows_allowed_ = SIZE_MAX;  // Their rows have no order that the limit could follow.
    return true;
  }
  const bool quiet = is_quiet();
  rows_allowed_ = allowance_.rows(chunks_under_way() * kFrameRows);
  return rows_allowed_ != 0 || quiet;
}

template <class Load>
bool Producer::load_allowed(Load load) {
  if (!load(std::max<std::size_t>(rows_allowed_, 1))) return false;
  if (rows_allowed_ != 0) [[likely]] {
    rows_allowed_ -= std::max<std::size_t>(chunk_.rows, 1);
  } else if (allowance_.keys_end()) {
    hub_.guarded([&] {
      state().sweep(sequencer().expiry());
      hub_.sweep(sequencer().expiry());
    });
  }
  return true;
}

template <class Load>
bool Producer::run_locally(bool may_wait, Load load) {
  const auto run = [&](ResultTable& table) {
    local_->emitter().write_to(table);
    if (load_allowed(load)) local_->run(chunk_);
  };
  if (!hub_.sink) {
    if (!outlet_.run_into_backlog(may_wait, !draining_, run)) return false;
    hub_.announce();
  } else {
    table_->clear();
    run(*table_);
    try {
      local_->emitter().deliver();
    } catch (...) {
      if (!chunk_.failed()) chunk_.note().fail(kFrameRows, std::current_exception());
    }
  }
  if (chunk_.failed()) hub_.fail(chunk_.faults.error, chunk_.failed_row());
  return true;
}

template <class Load>
bool Producer::try_chunk(bool may_wait, Load load) {
  if (local_) return run_locally(may_wait, load);
  // Rows that go in to wait need room for the rows and the advance that they may make due.
  blocked_on_ = full_lane(hub_.options.lateness && !sequencer().work_is_due() ? 2 : 1);
  if (blocked_on_ != nullptr) return false;
  if (load_allowed(load)) router_->send(chunk_, epoch_);
  return true;
}

void Producer::wait_for_room() {
  // Up to the next count at which Channel::release() rings.
  const std::uint64_t half = hub_.options.lane_batches / 2;
  const std::uint64_t target =
      blocked_on_ == nullptr ? 0 : round_up(blocked_on_->sent() + 2 - 2 * half, half);
  const auto ready = [&] {
    return must_give_up() || (blocked_on_ != nullptr && blocked_on_->released() >= target);
  };
  if (hub_.sink) return wait_until(channel_.room, hub_.parks(), ready);

  // Only poll() makes room. Leave that to the thread that polls, for as long as it does.
  const std::optional<std::uint64_t> polls = outlet_.polls_by_another();
  if (polls) {
    constexpr std::chrono::milliseconds kPatience{100};
    const std::uint32_t ticket = channel_.room.arm();
    if (ready()) return;
    const auto start = std::chrono::steady_clock::now();
    channel_.room.sleep(ticket, blocked_on_ != nullptr ? kPatience : kPatience / 100);
    if (std::chrono::steady_clock::now() - start < kPatience || outlet_.polls_by_another() != polls)
      return;
  }

  // The caller may be the one who will poll, so waiting could be for ever.
  const std::uint32_t ticket = hub_.progress.arm();
  if (!outlet_.set_aside(!draining_)) {
    if (polls) return;
    hub_.fail(std::make_exception_ptr(limit_error(
        "too many results wait for poll()", "backlog_bytes", hub_.budget.limits.backlog_bytes)));
  } else if (blocked_on_ != nullptr && !blocked_on_->has_room(2) && !must_give_up()) {
    hub_.progress.sleep(ticket, std::chrono::milliseconds(10));
  }
}

void Producer::wait_until_quiet() {
  bool has_backlog_room = true;
  wait_until(hub_.progress, hub_.parks(), [&] {
    has_backlog_room = hub_.sink || outlet_.set_aside(!draining_);
    return must_give_up() || is_quiet() || !has_backlog_room;
  });
  blocked_on_ = nullptr;
  if (!has_backlog_room) wait_for_room();
}

template <class Load>
bool Producer::chunk(bool may_wait, Load load) {
  // After a failure before the shards, the run ends when the merge comes to it.
  while (!must_give_up() && !chunk_.failed()) {
    const bool allowed = rows_allowed_ != 0 || renew_allowance();
    if (allowed && try_chunk(may_wait, load)) return true;
    if (!may_wait) break;
    allowed ? wait_for_room() : wait_until_quiet();
  }
  return false;
}

bool Producer::run_due(bool may_wait) {
  const auto load = [&](std::size_t most_rows) {
    sequencer().load_due(chunk_, most_rows);
    return true;
  };
  while (sequencer().work_is_due()) {
    if (!chunk(may_wait, load)) return false;
  }
  return true;
}

/// `load(first, most)` takes up to `most` of the rows from `first` on, and returns how many.
template <class Load>
Offer Producer::offer(const Admission& admission, std::size_t rows, Mark mark, bool may_wait,
                      Load load) {
  Offer offer;
  offered_ += rows;
  const auto load_next = [&](std::size_t most_rows) {
    offer.accepted += load(offer.accepted, most_rows);
    return chunk_.rows != 0;
  };
  while (admission.open() && run_due(may_wait) && offer.accepted < rows &&
         chunk(may_wait, load_next)) {
  }
  accepted_ += offer.accepted;
  refused_ += rows - offer.accepted;
  if (admission.open()) {
    position_.rows_since += offer.accepted;
    if (mark && offer.accepted == rows) position_ = {*mark, 0};
  }
  hub_.throw_if_failed();
  // Outside the gate, the chunk may be another thread's.
  if (admission.open() && chunk_.failed()) std::rethrow_exception(chunk_.faults.error);
  offer.closed = (offer.accepted < rows || rows == 0) && (gate_.closed() || hub_.failed());
  return offer;
}

Offer Producer::push(Batch rows, Mark mark, bool may_wait) {
  Ingress::check(rows);
  return offer(Admission::of_push(*this, may_wait), rows.size(), mark, may_wait,
               [&](std::size_t first, std::size_t most) {
                 return ingress().load(rows.slice(first, most), chunk_);
               });
}

Offer Producer::push(const SingleRow& row, Mark mark, bool may_wait) {
  return offer(Admission::of_push(*this, may_wait), 1, mark, may_wait,
               [&](std::size_t, std::size_t) { return ingress().load(row, chunk_); });
}

void Producer::push_numbered(const SingleRow& row, std::uint64_t number) {
  offer(Admission(*this), 1, {}, true, [&](std::size_t, std::size_t) {
    ingress().number_next_row(number);
    return ingress().load(row, chunk_);
  });
}

void Producer::advance(std::optional<Time> time) {
  const Admission admission(*this);
  const auto run_those_due = [&] {
    return offer(admission, 0, {}, true, [](std::size_t, std::size_t) { return std::size_t{0}; });
  };
  if (run_those_due().closed) return;
  time ? sequencer().advance(*time) : sequencer().finish();
  run_those_due();
}

void Producer::run_waiting_rows() noexcept {
  draining_ = true;
  hub_.guarded([&] {
    // An advance that is still due comes before the rows that wait.
    if (!run_due(true)) return;
    sequencer().release_all();
    run_due(true);
  });
}

void Producer::add_to(RuntimeCounters& counters) const {
  if (pipe() == nullptr) counters.offered += offered_.get();  // Or else the pipe counts them.
  counters.refused += refused_.get();
  (local_ ? local_->ingress() : router_->ingress()).sequencer().add_to(counters, hub_.failed());
  if (local_) return local_->add_to(counters);
  router_->add_to(counters);
  if (name() == nullptr) return;
  for (std::size_t worker = 0; worker < channel_.lanes.size(); ++worker) {
    const ParcelLane& lane = *channel_.lanes[worker];
    const std::uint64_t released = lane.released();
    const std::uint64_t sent = std::max(lane.sent(), released);
    counters.lanes.push_back({name_, worker, router_->rows_sent(worker), sent, sent - released,
                              found_full_[worker].get()});
  }
}

}  // namespace weir
