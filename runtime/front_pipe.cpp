#include "runtime/front_pipe.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <system_error>

#include "runtime/producer.hpp"
#include "scheduler/core/display.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// More would let a row of high priority wait behind those chosen before it came.
constexpr std::size_t kMostChosen = 64;

scheduling::Scheduler::Options front_options(const RuntimeOptions& options) {
  if (options.lateness) {
    throw Error(ErrorCode::kUsage,
                "a pipe cannot be used with a lateness: the rows that it holds back would be late");
  }
  for (const scheduling::RulesetConfig& rule : node_of(options.pipe->config)->rulesets) {
    if (!rule.drops_duplicates) continue;
    throw Error(ErrorCode::kUsage,
                fmt::format("ruleset '{}': Duplicates cannot be \"drop\" in front of a program, "
                            "whose results need every row",
                            rule.name));
  }
  PipeOptions pipe = options.pipe->options;
  pipe.reclaim_on_timeout = false;  // A worker always answers.
  return {std::move(pipe), static_cast<std::uint64_t>(system_clock().now().count())};
}

}  // namespace

FrontPipe::FrontPipe(Hub& hub)
    : hub_(hub),
      translator_(*hub.program),
      keeps_rows_(hub.options.state.has_value()),
      scheduler_(hub.options.pipe->config, system_clock(), front_options(hub.options)) {}

void FrontPipe::restore(const StoredInlet& inlet) {
  std::vector<HeldRow> rows;
  for (RecordReader in(inlet.waiting_rows); !in.done();) rows.push_back(translator_.read(in));
  const std::scoped_lock lock(mutex_);
  position_ = inlet.position;
  for (HeldRow& row : rows) add(std::move(row), PipeInFront::kFirstRestoredRow + arrivals_);
  offered_ += rows.size();
}

void FrontPipe::start(Producer& producer) {
  const std::scoped_lock lock(mutex_);
  producer_ = &producer;
  ended_ = stopping_;
  if (ended_) return;
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::kSystem, std::string("cannot start the pipe's thread: ") + error.what());
  }
  pthread_setname_np(thread_.native_handle(), "weir-pipe");
}

void FrontPipe::add(HeldRow held, std::uint64_t number) {
  const std::uint64_t strand = translator_.strand_of(held.view());
  Row& row = rows_.emplace_back(Row{std::move(held), number, arrivals_++, strand});
  row.place = std::prev(rows_.end());
  outside_.push_back(&row);
}

void FrontPipe::let_in() {
  const scheduling::NodeConfig& node = *scheduler_.rules().node;
  for (; !outside_.empty() && rows_.size() - outside_.size() < node.capacity;
       outside_.pop_front()) {
    Row& row = *outside_.front();
    auto envelope = std::make_unique<scheduling::Envelope>();
    envelope->message = translator_.message_for(row.held.view());
    envelope->message.payload = &row;
    std::string scratch;
    envelope->address_to(scheduler_.classify(envelope->message, scratch));
    envelope->ruleset->unread += 1;
    row.withheld = std::move(envelope);
    // With the cache off, the Scheduler keeps all rows in order.
    Row* earlier = node.cache_enabled ? std::exchange(last_in_strand_[row.strand], &row) : nullptr;
    if (earlier != nullptr) {
      earlier->next_in_strand = &row;
    } else {
      release(row);
    }
  }
}

void FrontPipe::release(Row& row) {
  row.withheld->ruleset->unread -= 1;
  scheduler_.admit(row.withheld.release());
}

template <class RowAt>
Offer FrontPipe::offer(std::size_t rows, Mark mark, WhenFull when_full, RowAt row_at) {
  const std::uint64_t capacity = scheduler_.rules().node->capacity;
  Offer offer;
  std::unique_lock lock(mutex_);
  while (offer.accepted < rows && !stopping_ && !ended_) {
    if (rows_.size() < capacity || when_full == WhenFull::kOverfill) {
      add(HeldRow(row_at(offer.accepted)), accepted_);
      offered_ += 1;
      ++accepted_, ++offer.accepted, ++position_.rows_since;
    } else if (when_full == WhenFull::kWait) {
      hub_.announce();
      rows_left_.wait(lock);
    } else {
      break;
    }
  }
  offer.closed = (offer.accepted < rows || rows == 0) && (stopping_ || ended_);
  if (mark && offer.accepted == rows && !offer.closed) position_ = {*mark, 0};
  offered_ += rows - offer.accepted;
  refused_ += rows - offer.accepted;
  throw_if_failed();
  lock.unlock();
  hub_.announce();
  return offer;
}

Offer FrontPipe::offer(const Batch& rows, Mark mark, WhenFull when_full) {
  Ingress::check(rows);
  std::vector<Value> values;
  return offer(rows.size(), mark, when_full,
               [&](std::size_t row) { return Ingress::first_row(rows.slice(row), values); });
}

Offer FrontPipe::push(const Batch& rows, Mark mark, bool may_wait) {
  return offer(rows, mark, may_wait ? WhenFull::kWait : WhenFull::kRefuse);
}

Offer FrontPipe::push(const SingleRow& row, Mark mark, bool may_wait) {
  return offer(1, mark, may_wait ? WhenFull::kWait : WhenFull::kRefuse,
               [&](std::size_t) { return row; });
}

void FrontPipe::overfill(const Batch& rows) { offer(rows, {}, WhenFull::kOverfill); }

/// With the lock held.
void FrontPipe::throw_if_failed() const {
  hub_.throw_if_failed();
  if (failure_) std::rethrow_exception(failure_);
}

void FrontPipe::advance(std::optional<Time> time) {
  // With no rows here, the pipe's thread leaves the Producer alone.
  if (flush()) return producer_->advance(time);
  const std::scoped_lock lock(mutex_);
  throw_if_failed();
}

bool FrontPipe::wait_until_below(std::size_t rows, Nanos patience) {
  std::unique_lock lock(mutex_);
  rows_left_.wait_for(lock, patience, [&] { return rows_.size() < rows || ended_; });
  throw_if_failed();
  return rows_.size() < rows;
}

void FrontPipe::hold() {
  std::unique_lock lock(mutex_);
  held_ = true;
  rows_left_.wait(lock, [&] { return retired_ == dispatches_ || ended_; });
  throw_if_failed();
}

void FrontPipe::resume() {
  {
    const std::scoped_lock lock(mutex_);
    held_ = false;
  }
  hub_.announce();
}

Position FrontPipe::position() const {
  const std::scoped_lock lock(mutex_);
  return position_;
}

bool FrontPipe::flush() {
  std::unique_lock lock(mutex_);
  const auto all_done = [&, end = arrivals_] {
    return rows_.empty() || rows_.front().arrival >= end;
  };
  rows_left_.wait(lock, [&] { return all_done() || ended_; });
  return all_done();
}

void FrontPipe::stop() noexcept {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  rows_left_.notify_all();
  hub_.announce();
  const std::scoped_lock lock(joining_);
  if (thread_.joinable()) thread_.join();
}

void FrontPipe::store(StoredInlet& inlet, std::uint64_t pushed) const {
  RecordWriter out;
  const std::scoped_lock lock(mutex_);
  for (const Row& row : rows_) {
    if (row.dispatch >= pushed) translator_.write(row.held.view(), out);
  }
  inlet.position = position_;
  inlet.waiting_rows = out.view();
}

void FrontPipe::add_to(RuntimeCounters& counters) const {
  counters.offered += offered_.get();
  counters.refused += refused_.get() + abandoned_.get();
  counters.rulesets = scheduler_.counters();
}

void FrontPipe::run() noexcept {
  std::exception_ptr failure;
  try {
    for (Backoff backoff; !hub_.failed();) {
      const bool tired = backoff.tired() && hub_.parks();
      const std::uint32_t ticket = tired ? hub_.progress.arm() : 0;
      if (step()) {
        backoff = {};
      } else if (has_seen_stop_ && flying_.empty()) {
        break;
      } else if (!tired) {
        for (int round = 0; round < 32; ++round) backoff.pause();
      } else if (!hub_.failed()) {
        const Nanos now = system_clock().now();
        hub_.progress.sleep(ticket, wake_at_ == kNever ? kNever : std::max(wake_at_, now) - now);
      }
    }
  } catch (...) {
    failure = std::current_exception();
    // An operator's error ends the run when the merge comes to it, after the earlier results.
    if (!producer_->has_failed()) hub_.fail(failure);
  }
  const std::scoped_lock lock(mutex_);
  if (failure || hub_.failed()) abandoned_ += arrivals_ - producer_->offered();
  failure_ = failure;
  ended_ = true;
  rows_left_.notify_all();
}

bool FrontPipe::step() {
  const bool retired = retire_finished();
  choose();
  if (chosen_.empty()) return retired;
  push_chosen();
  return true;
}

bool FrontPipe::is_finished(const Row& row) const noexcept {
  // Without a sink nothing is released until a poll(), which may come from the thread that pushes.
  return std::ranges::all_of(row.sent, [&](const auto& sent) {
    return hub_.sink ? sent.first->released() >= sent.second : sent.first->is_answered(sent.second);
  });
}

bool FrontPipe::retire_finished() {
  const auto finished =
      std::ranges::partition(flying_, [&](const Row* row) { return !is_finished(*row); }).begin();
  if (finished == flying_.end() || hub_.failed()) return false;
  if (const auto& on_done = hub_.options.pipe->on_done) {
    std::for_each(finished, flying_.end(), [&](const Row* row) { on_done(row->number); });
  }
  const std::scoped_lock lock(mutex_);
  std::for_each(finished, flying_.end(), [&](const Row* row) {
    if (row->envelope != nullptr) scheduler_.settle(row->envelope, true);
    rows_.erase(row->place);
    ++retired_;
  });
  flying_.erase(finished, flying_.end());
  rows_left_.notify_all();
  return true;
}

void FrontPipe::choose() {
  chosen_.clear();
  const std::scoped_lock lock(mutex_);
  wake_at_ = kNever;
  if (stopping_) {
    if (std::exchange(has_seen_stop_, true) || keeps_rows_) return;
    static_cast<void>(scheduler_.withdraw());
    outside_.clear();
    for (Row& row : rows_) {
      if (row.withheld) row.withheld->ruleset->unread -= 1;
      if (row.dispatch == kWaiting) mark_dispatched(row);
    }
    return;
  }
  if (held_) return;
  let_in();
  while (chosen_.size() < kMostChosen) {
    scheduling::Envelope* envelope = scheduler_.dispatch();
    if (envelope == nullptr) break;
    Row& row = *std::any_cast<Row*>(envelope->message.payload);
    row.envelope = envelope;
    mark_dispatched(row);
    if (row.next_in_strand != nullptr) {
      release(*row.next_in_strand);
    } else {
      last_in_strand_.erase(row.strand);
    }
  }
  if (chosen_.empty()) wake_at_ = scheduler_.next_wake();
}

void FrontPipe::mark_dispatched(Row& row) {
  row.dispatch = dispatches_++;
  chosen_.push_back(&row);
}

void FrontPipe::push_chosen() {
  const auto& lanes = producer_->channel().lanes;
  std::vector<std::uint64_t> before(lanes.size());
  for (Row* row : chosen_) {
    if (row->envelope != nullptr) scheduling::display(scheduler_, *row->envelope);
    for (std::size_t i = 0; i < lanes.size(); ++i) before[i] = lanes[i]->sent();
    producer_->push_numbered(row->held.view(), row->number);
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      if (lanes[i]->sent() != before[i]) row->sent.emplace_back(lanes[i].get(), lanes[i]->sent());
    }
    flying_.push_back(row);
  }
}

}  // namespace weir
