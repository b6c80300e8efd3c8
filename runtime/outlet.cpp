#include "runtime/outlet.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace weir {

void Hub::signal_descriptor() noexcept {
  const int fd = descriptor.load(std::memory_order_relaxed);
  if (fd >= 0) eventfd_write(fd, 1);
}

Outlet::Outlet(Hub& hub) : hub_(hub), queues_(kMostInlets) {
  if (hub.options.workers != 0 && !hub.delivers_directly()) merger_.emplace(hub);
}

void Outlet::prepare(const Channel& channel) {
  queues_[channel.index].table = make_result_table(hub_.plan(), channel.index);
  if (!hub_.sink) queues_[channel.index].shown = make_result_table(hub_.plan(), channel.index);
}

bool Outlet::has_reached_barrier() const noexcept {
  for (const Channel* channel : hub_.channels()) {
    for (std::size_t worker = 0; worker < channel->lanes.size(); ++worker) {
      if (channel->lanes[worker]->released() < channel->sent_before_cut[worker]) return false;
    }
  }
  return true;
}

void Outlet::after_last_cut() noexcept {
  if (merger_) return;
  if (hub_.sink) return pass_barrier();
  const Turn turn(*this);
  pass_barrier();
}

void Outlet::pass_barrier() noexcept {
  epoch_.store(hub_.barrier.published(), std::memory_order_relaxed);
  if (merger_ && !hub_.failed()) hub_.guarded([&] { merger_->state().begin(); });
  copy_slice();
  if (is_copying()) hub_.sink ? hub_.work.front().ring() : hub_.barrier.bell.ring();
  if (hub_.sink || !hub_.tells_of_barriers()) return tell_of_barrier();
  hub_.guarded([&] {
    for (const Channel* channel : hub_.channels()) {
      std::unique_ptr<ResultTable>& table = queues_[channel->index].table;
      if (table->empty()) continue;
      std::swap(table,
                before_barrier_.emplace_back(make_result_table(hub_.plan(), channel->index)));
    }
  });
  barrier_awaits_poll_ = true;
  hub_.announce();
}

void Outlet::copy_slice() noexcept {
  bool done = true;
  hub_.guarded(
      [&] { done = !merger_ || !merger_->state().copying() || merger_->state().copy_some(); });
  copying_.store(!done, std::memory_order_relaxed);
  if (done) hub_.finish_copy();
}

void Outlet::copy_some() noexcept {
  // As in deliver() and Turn, but it neither asks nor waits.
  std::uint64_t none = 0;
  if (!requests_.compare_exchange_strong(none, 1, std::memory_order_acq_rel)) return;
  if (hub_.sink) return take_turn();
  if (is_copying()) copy_slice();
  requests_.store(0, std::memory_order_release);
}

void Outlet::tell_of_barrier() noexcept {
  if (hub_.tells_of_barriers() && !hub_.failed()) {
    in_on_barrier_.store(true, std::memory_order_relaxed);
    hub_.guarded([&] { hub_.options.state->on_barrier(hub_.barrier.snapshot()); });
    in_on_barrier_.store(false, std::memory_order_relaxed);
  }
  hub_.barrier.finish();
}

const Results* Outlet::take_before_barrier() {
  if (before_barrier_.empty()) {
    barrier_awaits_poll_ = false;
    tell_of_barrier();
    return nullptr;
  }
  shown_before_barrier_ = std::move(before_barrier_.back());
  before_barrier_.pop_back();
  return &shown_before_barrier_->results();
}

bool Outlet::step(Channel& channel) noexcept {
  if (!merger_) return false;
  if (hub_.barrier.published() != epoch() && has_reached_barrier()) [[unlikely]] {
    pass_barrier();
    return true;
  }
  if (!merger_->gather(channel, epoch())) return false;
  Queue& queue = queues_[channel.index];
  const bool ended = queue.ended || sink_failed_ || merger_->broken();
  if (merger_->has_paused()) [[unlikely]] {
    merger_->merge_part(ended ? nullptr : queue.table.get());
    return true;
  }
  std::exception_ptr error;
  if (ended) {
    merger_->abandon();
  } else {
    try {
      error = merger_->merge(*queue.table);
      if (hub_.sink) merger_->deliver();
    } catch (...) {
      if (!error) error = std::current_exception();
      sink_failed_ = true;
    }
    if (hub_.sink) queue.table->clear();
  }
  // Before the release, which lets a flush() return.
  if (error) {
    queue.ended = true;
    hub_.fail(error, merger_->failed_row());
  }
  merger_->release(channel);
  return true;
}

void Outlet::deliver() noexcept {
  // Whoever raises the count from 0 has the turn, and keeps it until it has looked again after
  // every request. Acquire and release: hand on both the merger's state and the callers' answers.
  if (requests_.fetch_add(1, std::memory_order_acq_rel) == 0) take_turn();
}

void Outlet::take_turn() noexcept {
  for (std::uint64_t seen = 1; seen != 0;
       seen = requests_.fetch_sub(seen, std::memory_order_acq_rel) - seen) {
    for (bool more = true; more;) {
      more = false;
      if (is_copying()) [[unlikely]] {
        copy_slice();
      }
      for (Channel* channel : hub_.channels()) more |= step(*channel);
      if (more) hub_.announce();
    }
  }
}

const Results* Outlet::take_ready() {
  const Turn turn(*this);
  const std::span<Channel* const> channels = hub_.channels();
  for (std::size_t tried = 0; tried < channels.size(); ++tried) {
    if (++next_polled_ >= channels.size()) next_polled_ = 0;
    Queue& queue = queues_[next_polled_];
    while (queue.table->empty() && step(*channels[next_polled_])) {
    }
    if (const Results* earlier = barrier_awaits_poll_ ? take_before_barrier() : nullptr)
      return earlier;
    if (queue.table->empty()) continue;
    std::swap(queue.table, queue.shown);
    queue.table->clear();
    // With no workers, a push may be waiting for the backlog to shrink.
    if (!merger_) channels[next_polled_]->room.ring();
    return &queue.shown->results();
  }
  hub_.throw_if_failed();
  return nullptr;
}

const Results* Outlet::poll() {
  poller_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  polls_ += 1;
  if (const Results* results = take_ready()) return results;
  const int fd = hub_.descriptor.load(std::memory_order_relaxed);
  if (fd < 0) return nullptr;
  eventfd_t signals = 0;
  eventfd_read(fd, &signals);
  hub_.progress.arm();
  return take_ready();
}

bool Outlet::backlog_is_full() const noexcept {
  std::size_t bytes = 0;
  for (const Channel* channel : hub_.channels()) bytes += queues_[channel->index].table->bytes();
  for (const auto& table : before_barrier_) bytes += table->bytes();
  return bytes > hub_.budget.limits.backlog_bytes;
}

bool Outlet::set_aside(bool within_limit) {
  const Turn turn(*this);
  // One channel may be held at a barrier until another has reached it.
  for (Epoch before = epoch();; before = epoch()) {
    for (Channel* channel : hub_.channels()) {
      do {
        if (within_limit && backlog_is_full()) return false;
      } while (step(*channel));
    }
    if (before == epoch()) return true;
  }
}

void Outlet::merge_to_barrier() {
  const Epoch target = hub_.barrier.published();
  if (!merger_ || epoch() == target) return;
  const Turn turn(*this);
  for (Channel* channel : hub_.channels()) {
    while (epoch() != target && step(*channel)) {
    }
  }
  hub_.announce();
}

std::optional<std::uint64_t> Outlet::polls_by_another() const noexcept {
  const std::thread::id poller = poller_.load(std::memory_order_relaxed);
  if (poller == std::thread::id() || poller == std::this_thread::get_id()) return std::nullopt;
  return polls_.get();
}

}  // namespace weir
