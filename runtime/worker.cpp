#include "runtime/worker.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>

#include <cmath>
#include <ctime>
#include <system_error>

#include "operators/state/key_word.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// One worker's share of the keys, and more than chance will add to it.
std::size_t share_of_keys(const RuntimeOptions& options) {
  if (options.workers == 1 || options.reserve_keys == 0) return options.reserve_keys;
  const std::size_t groups = (kKeyGroups + options.workers - 1) / options.workers;
  const double mean =
      static_cast<double>(options.reserve_keys) * static_cast<double>(groups) / kKeyGroups;
  return static_cast<std::size_t>(mean + 8 * std::sqrt(mean) + 8);
}

std::uint64_t thread_cpu_ns() noexcept {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

Worker::Worker(Hub& hub, Outlet& outlet, std::size_t index)
    : hub_(hub),
      outlet_(outlet),
      index_(index),
      store_(hub.budget, share_of_keys(hub.options)),
      emitter_(hub.plan()),
      tables_(kMostInlets),
      runner_(hub.plan(), {hub.plan().shard_begin, hub.plan().shard_end}, store_,
              hub.delivers_directly() ? static_cast<FrameSink&>(emitter_) : *this),
      state_(runner_) {
  if (!hub.delivers_directly()) return;
  emitter_.bind(runner_.output());
  emitter_.stream_to(hub.sink);
}

void Worker::start() {
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::kSystem,
                fmt::format("cannot start worker {}: {}", index_, error.what()));
  }
  pthread_setname_np(thread_.native_handle(), fmt::format("weir-{}", index_).c_str());
  const std::vector<int>& cpus = hub_.options.cpus;
  if (cpus.empty()) return;

  const int cpu = cpus[index_ % cpus.size()];
  cpu_set_t only;
  CPU_ZERO(&only);
  if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &only);
  if (const int error = pthread_setaffinity_np(thread_.native_handle(), sizeof only, &only)) {
    throw Error(ErrorCode::kSystem, fmt::format("cannot pin worker {} to CPU {}: {}", index_, cpu,
                                                std::generic_category().message(error)));
  }
}

void Worker::prepare(const Channel& channel) {
  if (hub_.delivers_directly())
    tables_[channel.index] = make_result_table(hub_.plan(), channel.index);
}

void Worker::stop() noexcept {
  if (!thread_.joinable()) return;
  // Release: the worker that sees it also sees every parcel sent before.
  stopping_.store(true, std::memory_order_release);
  hub_.work[index_].ring();
  thread_.join();
}

const Parcel* Worker::next_request(ParcelLane& lane) const noexcept {
  const Parcel* request = lane.receive();
  return request != nullptr && request->epoch == epoch_ ? request : nullptr;
}

bool Worker::has_requests() const noexcept {
  for (Channel* channel : hub_.channels()) {
    if (next_request(*channel->lanes[index_]) != nullptr) return true;
  }
  return false;
}

bool Worker::has_snapshot_work() const noexcept {
  return copying_ || hub_.barrier.published() != epoch_;
}

bool Worker::copies_for_merge() const noexcept {
  return index_ == 0 && hub_.sink && outlet_.is_copying();
}

void Worker::run() noexcept {
  for (;;) {
    bool stopping = false;
    wait_until(
        hub_.work[index_], hub_.parks(),
        [&] {
          return has_requests() || has_snapshot_work() || copies_for_merge() ||
                 (stopping = stopping_.load(std::memory_order_acquire));
        },
        [&] { parks_ += 1; });
    if (has_snapshot_work()) [[unlikely]] {
      serve_and_copy();
    } else if (copies_for_merge()) [[unlikely]] {
      if (!serve_lanes()) outlet_.copy_some();
    } else if (!serve_lanes() && stopping) {
      return;
    }
  }
}

bool Worker::serve_lanes() noexcept {
  bool served = false;
  for (Channel* channel : hub_.channels()) {
    ParcelLane& lane = *channel->lanes[index_];
    if (const Parcel* request = next_request(lane)) {
      serve(*channel, lane, *request);
      served = true;
    }
  }
  return served;
}

void Worker::serve_and_copy() noexcept {
  const bool at_barrier = !copying_;
  if (at_barrier && serve_lanes()) return;

  const std::uint64_t start = thread_cpu_ns();
  if (at_barrier) ++epoch_;
  if (!at_barrier) serve_lanes();
  copying_ = false;
  hub_.guarded([&] {
    // After an error its state is unsound, and the snapshot will be given up.
    if (at_barrier && !error_) state_.begin();
    copying_ = state_.copying() && !state_.copy_some();
  });
  longest_pause_ns_ +=
      std::max(thread_cpu_ns() - start, longest_pause_ns_.get()) - longest_pause_ns_.get();
  // The merge may have nothing else to wake it.
  if (at_barrier && !hub_.delivers_directly()) hub_.sink ? outlet_.deliver() : hub_.announce();
  if (!copying_) hub_.finish_copy();
}

// Started as late as can be: the collector polls its first line, and would take it back meanwhile.
Parcel& Worker::reply() noexcept {
  if (reply_ == nullptr) {
    reply_ = &lane_->reply();
    reply_->start(request_->header, request_->parts, request_->share);
    reply_->epoch = epoch_;
    reply_->set_context(chunk_);
  }
  return *reply_;
}

void Worker::serve(Channel& channel, ParcelLane& lane, const Parcel& request) noexcept {
  batches_ += 1;
  if (hub_.delivers_directly()) {
    ResultTable& table = *tables_[channel.index];
    emitter_.write_to(table);
    deliver(table, request, process(request));
    store_.collect();
    lane.answer();
    channel.release(lane);
    hub_.announce();
  } else {
    request_ = &request;
    lane_ = &lane;
    reply_ = nullptr;
    reply_rows_ = 0;
    const auto behind_failure = static_cast<std::uint16_t>(process(request));
    reply().behind_failure = behind_failure;
    reply().set_trouble(chunk_);
    store_.collect();  // Before the answer, after which Hub::sweep() may use the store.
    lane.answer();
    hub_.sink ? outlet_.deliver() : hub_.announce();
  }
}

std::size_t Worker::process(const Parcel& request) noexcept {
  chunk_.start(request.header.chunk);
  request.tell(chunk_);
  store_.set_clock(chunk_.clock);
  if (error_) [[unlikely]] {
    chunk_.note().fail(0, error_);
    return request.share;
  }
  // A failure before the shards leaves this worker's state sound.
  const std::exception_ptr earlier = chunk_.failed() ? chunk_.faults.error : nullptr;
  const Cut& cut = hub_.plan().to_workers;
  request.for_each_page(cut, [&](const Page& page) {
    if (error_) return;
    page.unpack(runner_.input());
    runner_.run(chunk_);
    rows_ += page.rows();
    if (chunk_.failed() && chunk_.faults.error != earlier) error_ = chunk_.faults.error;
  });
  if (!chunk_.failed()) [[likely]] {
    return 0;
  }

  // Without the merge, each parcel accounts for its own rows. Those that went to no worker are the
  // first parcel's, and count as processed unless they were skipped behind the failure.
  Mask behind = chunk_.faults.late;
  behind.add(chunk_.faults.missing_key, kFrameRows);
  request.for_each_page(cut, [&](const Page& page) {
    for (std::size_t row = 0; row < page.rows(); ++row) behind.set(page.origin(row).row);
  });
  const std::size_t all = behind.count(kFrameRows);
  behind.keep_first(chunk_.faults.failed_row);
  return std::min<std::size_t>(request.share, all - behind.count(kFrameRows));
}

void Worker::deliver(ResultTable& table, const Parcel& request,
                     std::size_t behind_failure) noexcept {
  const std::optional<std::uint64_t> failed_row = chunk_.failed_row();
  try {
    emitter_.settle(chunk_, request.share, request.share - behind_failure);
    emitter_.deliver();
  } catch (...) {
    if (!chunk_.failed()) chunk_.note().fail(0, error_ = std::current_exception());
  }
  table.clear();
  if (chunk_.failed()) hub_.fail(chunk_.faults.error, failed_row);
}

void Worker::take(Frame& frame) {
  const Cut& cut = hub_.plan().from_workers;
  Mask live;
  const std::size_t count = live_rows(cut, frame, live);
  if (reply_rows_ >= kLongResultRows) hand_over_part();
  reply_rows_ += count;
  if (count == frame.rows) return reply().add(cut, frame);
  std::array<std::uint8_t, kFrameRows> picked;
  std::size_t size = 0;
  live.for_each(frame.rows, [&](std::size_t row) { picked[size++] = row; });
  if (size != 0) reply().add(cut, frame, {picked.data(), size});
}

void Worker::hand_over_part() noexcept {
  // Without a sink, nobody may come for it. With several inlets, two workers could each wait on a
  // chunk that the other has yet to run. The rows of an advance are merged in another order.
  if (!hub_.sink || hub_.channels().size() > 1 || chunk_.is_advance()) return;
  lane_->pause();
  outlet_.deliver();
  wait_until(hub_.work[index_], hub_.parks(), [&] { return !lane_->is_paused(); });
  reply_ = nullptr;
  reply_rows_ = 0;
}

WorkerCounters Worker::add_to(Counters& counters) const noexcept {
  const std::uint64_t keys_before = counters.keys;
  emitter_.add_to(counters);
  store_.add_to(counters);
  return {rows_.get(), batches_.get(), counters.keys - keys_before, parks_.get()};
}

}  // namespace weir
