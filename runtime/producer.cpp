#include "runtime/producer.hpp"

#include <chrono>
#include <utility>

#include "operators/limit_error.hpp"
#include "runtime/pipe/front_pipe.hpp"

namespace weir {

/// Marks a push as under way. A snapshot that wants a cut gets it before the push or after it.
class Producer::Admission {
 public:
  explicit Admission(Producer& producer) noexcept
      : producer_(producer), seen_(producer.gate_.enter()) {
    if (seen_.wanted) [[unlikely]] {
      producer.cut();
    }
  }
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission() {
    if (producer_.gate_.leave()) [[unlikely]] {
      producer_.help_snapshot();
    }
  }

  [[nodiscard]] bool open() const noexcept { return !seen_.closed; }

 private:
  Producer& producer_;
  Gate::Seen seen_;
};

Producer::Producer(Hub& hub, Outlet& outlet, std::size_t index)
    : hub_(hub),
      outlet_(outlet),
      channel_(index),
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
  entrance().restore(restored->times);
}

void Producer::cut() noexcept {
  Barrier& barrier = hub_.barrier;
  if (epoch_ == barrier.opened()) return;
  epoch_ = barrier.opened();
  for (std::size_t worker = 0; worker < channel_.lanes.size(); ++worker) {
    channel_.sent_before_cut[worker] = channel_.lanes[worker]->sent();
  }
  hub_.guarded([&] {
    if (name() != nullptr) {
      at_cut_ = {name_, position_, entrance().times()};
      if (pipe() != nullptr) pipe()->store(*at_cut_, offered_.get() - refused_.get());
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

bool Producer::help_snapshot() noexcept {
  if (!gate_.try_hold()) return false;
  cut();
  bool done = true;
  hub_.guarded([&] { done = !state().copying() || state().copy_some(); });
  gate_.release(done);
  if (done) hub_.barrier.finish();
  return true;
}

bool Producer::must_give_up() const noexcept { return gate_.closed() || hub_.failed(); }

ParcelLane* Producer::full_lane(std::size_t chunks) noexcept {
  for (std::size_t worker = 0; worker < channel_.lanes.size(); ++worker) {
    ParcelLane& lane = *channel_.lanes[worker];
    if (lane.has_room(chunks)) continue;
    found_full_[worker] += 1;
    return &lane;
  }
  return nullptr;
}

template <class Load>
bool Producer::run_locally(Load load) {
  const auto run = [&](ResultTable& table) {
    load();
    local_->emitter().write_to(table);
    local_->run(chunk_);
  };
  if (!hub_.sink) {
    if (!outlet_.run_into_backlog(run)) return false;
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
  if (chunk_.failed()) hub_.fail(chunk_.trouble.error);
  return true;
}

template <class Load>
bool Producer::try_chunk(Load load) {
  if (local_) return run_locally(load);
  // Rows need room for the advance that they may make due.
  blocked_on_ = full_lane(hub_.options.lateness && !entrance().advance_is_due() ? 2 : 1);
  if (blocked_on_ != nullptr) return false;
  load();
  router_->send(chunk_, epoch_);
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
  if (!outlet_.set_aside()) {
    if (polls) return;
    hub_.fail(std::make_exception_ptr(limit_error(
        "too many results wait for poll()", "backlog_bytes", hub_.budget.limits.backlog_bytes)));
  } else if (blocked_on_ != nullptr && !blocked_on_->has_room(2) && !must_give_up()) {
    hub_.progress.sleep(ticket, std::chrono::milliseconds(10));
  }
}

template <class Load>
bool Producer::chunk(bool may_wait, Load load) {
  // After a failure before the shards, the run ends when the merge comes to it.
  while (!must_give_up() && !chunk_.failed()) {
    if (try_chunk(load)) return true;
    if (!may_wait) break;
    wait_for_room();
  }
  return false;
}

bool Producer::run_advances(bool may_wait) {
  while (entrance().advance_is_due()) {
    if (!chunk(may_wait, [&] { entrance().load_advance(chunk_); })) return false;
  }
  return true;
}

template <class Load>
Offer Producer::offer(const Admission& admission, std::size_t rows, Mark mark, bool may_wait,
                      Load load) {
  Offer offer;
  offered_ += rows;
  while (admission.open() && run_advances(may_wait) && offer.accepted < rows &&
         chunk(may_wait, [&] { load(offer.accepted); })) {
    offer.accepted += chunk_.rows;
  }
  refused_ += rows - offer.accepted;
  position_.rows_since += offer.accepted;
  if (mark && offer.accepted == rows && admission.open()) position_ = {*mark, 0};
  hub_.throw_if_failed();
  if (chunk_.failed()) std::rethrow_exception(chunk_.trouble.error);
  offer.closed = offer.accepted < rows || rows == 0 ? must_give_up() : false;
  return offer;
}

Offer Producer::push(Batch rows, Mark mark, bool may_wait) {
  Entrance::check(rows);
  return offer(Admission(*this), rows.size(), mark, may_wait,
               [&](std::size_t first) { entrance().load(rows.slice(first), chunk_); });
}

Offer Producer::push(const SingleRow& row, Mark mark, bool may_wait) {
  return offer(Admission(*this), 1, mark, may_wait,
               [&](std::size_t) { entrance().load(row, chunk_); });
}

void Producer::push_numbered(const SingleRow& row, std::uint64_t number) {
  offer(Admission(*this), 1, {}, true, [&](std::size_t) {
    entrance().number_next_row(number);
    entrance().load(row, chunk_);
  });
}

void Producer::advance(std::optional<Time> time) {
  const Admission admission(*this);
  const auto run_those_due = [&] { return offer(admission, 0, {}, true, [](std::size_t) {}); };
  if (run_those_due().closed) return;
  time ? entrance().advance(*time) : entrance().finish();
  run_those_due();
}

void Producer::add_to(RuntimeCounters& counters) const {
  counters.offered += offered_.get();
  counters.refused += refused_.get();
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
