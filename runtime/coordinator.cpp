#include "runtime/coordinator.hpp"

#include <pthread.h>

#include <algorithm>

#include "runtime/front_pipe.hpp"
#include "weir/error.hpp"

namespace weir {

Coordinator::Coordinator(Crew& crew, Archive& archive)
    : crew_(crew), hub_(crew.hub), archive_(archive), options_(*crew.hub.options.state) {
  if (!archive.last()) return;
  const Layout layout = hub_.program->layout();
  afresh_ = hub_.program->matcher->changes(layout, options_.on_change);
  for (StoredInlet inlet : archive.last()->manifest.inlets) {
    if (!hub_.program->matcher->keeps_time()) inlet.times = {};
    restored_inlets_.emplace(inlet.name, inlet);
  }
  std::vector<Archive::Stage> stages{{&crew.producers.front()->state()}};
  for (std::size_t i = 0; i < crew.workers.size(); ++i) {
    stages.push_back({&crew.workers[i]->state(), {i, crew.workers.size()}});
  }
  if (StageState* merge = crew.outlet.state()) stages.push_back({merge});
  archive.restore(stages, layout);
}

void Coordinator::start() {
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::kSystem,
                std::string("cannot start the thread for snapshots: ") + error.what());
  }
  pthread_setname_np(thread_.native_handle(), "weir-snapshots");
}

const StoredInlet* Coordinator::restored_inlet(const std::string& name) const {
  const auto found = restored_inlets_.find(name);
  return found == restored_inlets_.end() ? nullptr : &found->second;
}

std::shared_future<Snapshot> Coordinator::request() {
  const std::scoped_lock lock(mutex_);
  if (final_.valid()) return final_;
  if (!waiting_) waiting_ = Request{};
  hub_.barrier.bell.ring();
  return waiting_->future;
}

std::shared_future<Snapshot> Coordinator::request_final() {
  const std::scoped_lock lock(mutex_);
  if (final_.valid()) return final_;
  if (!waiting_) waiting_ = Request{};
  waiting_->is_final = true;
  hub_.barrier.bell.ring();
  return final_ = waiting_->future;
}

std::uint64_t Coordinator::accepted_rows() const {
  RuntimeCounters counters;
  for (const auto& producer : crew_.known_producers()) producer->add_to(counters);
  if (hub_.pipe != nullptr) hub_.pipe->add_to(counters);
  return counters.offered - counters.refused;
}

SnapshotCounters Coordinator::counters() const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  // A push reads no clock, so the age counts from the last call that found nothing at risk.
  if (accepted_rows() == stored_rows_) safe_at_ = now;
  SnapshotCounters counters = counters_;
  counters.age = now - safe_at_;
  counters.enabled = true;
  return counters;
}

void Coordinator::abandon() noexcept {
  if (!thread_.joinable()) return;
  abandoned_.store(true, std::memory_order_relaxed);
  request_final();
  hub_.barrier.bell.ring();
  thread_.join();
}

void Coordinator::run() noexcept {
  for (bool is_final = false; !is_final;) {
    Request request = next_request();
    is_final = request.is_final;
    serve(request);
  }
}

Coordinator::Request Coordinator::next_request() {
  const Clock::time_point since = Clock::now();
  for (;;) {
    const std::uint32_t ticket = hub_.barrier.bell.arm();
    const bool periodic = options_.every.count() > 0 && !hub_.failed();
    const auto left = periodic ? options_.every - (Clock::now() - since) : Bell::kForever;
    if (const std::scoped_lock lock(mutex_); waiting_ || left.count() <= 0) {
      return waiting_ ? *std::exchange(waiting_, std::nullopt) : Request{};
    }
    hub_.barrier.bell.sleep(ticket, left);
  }
}

void Coordinator::serve(Request& request) noexcept {
  const Clock::time_point start = Clock::now();
  std::uint64_t rows = 0;
  bool prepared = false;
  std::optional<Snapshot> snapshot;
  std::exception_ptr failure;
  try {
    rows = accepted_rows();
    Manifest manifest = capture();
    if (options_.on_prepare) manifest.attachment = options_.on_prepare(hub_.barrier.snapshot());
    prepared = true;
    snapshot = archive_.commit(std::move(manifest), request.is_final);
  } catch (...) {
    failure = std::current_exception();
    // Without this barrier's keys, or the output before it, no later snapshot would be whole.
    if (!prepared && !abandoned_.load(std::memory_order_relaxed)) hub_.fail(failure);
  }
  if (const std::scoped_lock lock(mutex_); snapshot) {
    ++counters_.committed;
    stored_rows_ = rows;
    safe_at_ = std::max(safe_at_, start);
  } else if (prepared) {
    ++counters_.failed;
  }
  if (snapshot) {
    if (options_.on_commit) hub_.guarded([&] { options_.on_commit(*snapshot); });
    try {
      archive_.prune();
    } catch (...) {
      failure = std::current_exception();  // The version stands, and the next prune tries again.
    }
  }
  if (prepared && failure && options_.on_failure)
    hub_.guarded([&] { options_.on_failure(failure); });
  if (request.is_final) archive_.close();
  snapshot ? request.promise.set_value(std::move(*snapshot))
           : request.promise.set_exception(failure);
}

void Coordinator::throw_if_ended() const {
  hub_.throw_if_failed();
  if (abandoned_.load(std::memory_order_relaxed)) {
    throw Error(ErrorCode::kUsage, "the Runtime was destroyed before the snapshot was taken");
  }
}

std::vector<Producer*> Coordinator::open_barrier() {
  const std::scoped_lock lock(crew_.mutex);
  // An inlet that this run has not opened stays where it was.
  std::map<std::string, Position> positions;
  for (const auto& [name, inlet] : restored_inlets_) positions[name] = inlet.position;
  std::vector<Producer*> producers;
  for (const auto& producer : crew_.producers) {
    producers.push_back(producer.get());
    if (producer->name()) positions.try_emplace(*producer->name());
  }
  Snapshot snapshot;
  for (const auto& [name, position] : positions) snapshot.inlets.push_back({name, position});
  // Each producer and worker finishes; the outlet does so for its state, and for its output.
  hub_.barrier.open(std::move(snapshot), producers.size(),
                    producers.size() + crew_.workers.size() + 2);
  for (Producer* producer : producers) producer->request_cut();
  return producers;
}

void Coordinator::await_copies(std::span<Producer* const> producers) {
  using namespace std::chrono_literals;
  for (Producer* producer : producers) producer->help_snapshot();
  std::vector<std::uint64_t> accepted(producers.size());
  for (std::chrono::nanoseconds nap = 1ms;;
       nap = std::min<std::chrono::nanoseconds>(2 * nap, 20ms)) {
    // A producer copies its own state as it pushes. If it is silent, that is done here.
    for (std::size_t i = 0; i < producers.size(); ++i) {
      while (producers[i]->accepted() == accepted[i] && producers[i]->help_snapshot()) {
      }
      accepted[i] = producers[i]->accepted();
    }
    if (!hub_.sink) {
      crew_.outlet.merge_to_barrier();
      for (; crew_.outlet.is_copying(); std::this_thread::yield()) crew_.outlet.copy_some();
    }
    const std::uint32_t ticket = hub_.barrier.bell.arm();
    const bool finished = hub_.barrier.finished();
    throw_if_ended();
    if (finished) return;
    hub_.barrier.bell.sleep(ticket, nap);
  }
}

Manifest Coordinator::capture() {
  throw_if_ended();
  const std::vector<Producer*> producers = open_barrier();
  await_copies(producers);

  Manifest manifest = Manifest::of(hub_.program->layout());
  std::vector<KeyChunk> chunks;
  bool has_every_key = true;
  const auto take = [&](StageState& state) {
    Capture capture = state.take();
    capture.add_to(manifest);
    chunks.insert(chunks.end(), capture.chunks.begin(), capture.chunks.end());
    has_every_key &= capture.has_every_key;
  };
  std::map<std::string, StoredInlet> inlets = restored_inlets_;
  for (Producer* producer : producers) {
    take(producer->state());
    if (const auto& inlet = producer->at_cut()) inlets[inlet->name] = *inlet;
  }
  for (const auto& worker : crew_.workers) take(worker->state());
  if (StageState* merge = crew_.outlet.state()) take(*merge);
  for (auto& [name, inlet] : inlets) manifest.inlets.push_back(std::move(inlet));
  archive_.add(std::move(chunks), has_every_key);
  return manifest;
}

}  // namespace weir
