#include "weir/runtime.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <iterator>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/coordinator.hpp"
#include "runtime/crew.hpp"
#include "runtime/front_pipe.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

RuntimeOptions checked(RuntimeOptions options, const Plan& plan) {
  if (options.workers > kMostWorkers) {
    throw Error(ErrorCode::kUsage, fmt::format("{} workers were asked for; the most is {}",
                                               options.workers, kMostWorkers));
  }
  if (options.lateness.value_or(0) < 0)
    throw Error(ErrorCode::kUsage, "the lateness cannot be negative");
  options.lane_batches = std::bit_ceil(std::clamp<std::size_t>(options.lane_batches, 4, 65'536));
  // Without the merge nothing could run after the shards, and each input row must go to one worker.
  if (plan.shard_end != plan.nodes.size() || plan.expands_before(plan.shard_begin))
    options.ordered = true;
  return options;
}

void refuse_waiting_rows(const Archive& archive) {
  if (!archive.last()) return;
  for (const StoredInlet& inlet : archive.last()->manifest.inlets) {
    if (inlet.waiting_rows.empty()) continue;
    throw Error(ErrorCode::kUsage,
                "the snapshot has rows that were waiting in a pipe; give this run a pipe too");
  }
}

std::vector<std::string> changes_of_waiting_rows(const Archive& archive, const Hub& hub) {
  std::vector<std::string> lines;
  if (!archive.last()) return lines;
  for (const StoredInlet& inlet : archive.last()->manifest.inlets) {
    std::ranges::move(WaitingRows::changes(*hub.program, StoredRows::read(inlet.times.waiting),
                                           hub.options.state->on_change),
                      std::back_inserter(lines));
  }
  return lines;
}

}  // namespace

class Runtime::Impl {
 public:
  Impl(std::unique_ptr<Archive> archive, const std::shared_ptr<const CompiledProgram>& program,
       RuntimeOptions options, Sink sink)
      : archive_(std::move(archive)),
        crew_(program, checked(std::move(options), program->plan), std::move(sink)) {
    if (hub_.options.pipe) hub_.pipe = &pipe_.emplace(hub_);
    if (archive_) {
      if (!pipe_) refuse_waiting_rows(*archive_);
      crew_
          .add_producer();  // To hold the state before the shards, whichever inlet is opened first.
      coordinator_.emplace(crew_, *archive_);
      afresh_ = coordinator_->started_afresh();
      std::ranges::move(changes_of_waiting_rows(*archive_, hub_), std::back_inserter(afresh_));
    }
    for (const auto& worker : crew_.workers) worker->start();
    if (coordinator_) coordinator_->start();
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    close_inlets();
    end_threads();
    if (const int fd = hub_.descriptor.load(std::memory_order_relaxed); fd >= 0) close(fd);
  }

  Producer& open(std::string_view name) {
    const std::scoped_lock lock(crew_.mutex);
    const auto known = std::ranges::find_if(crew_.producers, [&](const auto& producer) {
      return producer->name() && *producer->name() == name;
    });
    Producer& producer =
        known != crew_.producers.end() ? **known : name_producer(std::string(name));
    if (!producer.claim()) {
      throw Error(ErrorCode::kUsage,
                  fmt::format("the inlet '{}' is in use; give each producer its own name", name));
    }
    return producer;
  }

  const Results* poll() {
    require_no_sink("poll()");
    // Acquire: the rows that stop() drained.
    if (final_snapshot_awaits_poll_.load(std::memory_order_acquire)) [[unlikely]] {
      return poll_until_final_snapshot();
    }
    return crew_.outlet.poll();
  }

  int descriptor() {
    require_no_sink("descriptor()");
    const std::scoped_lock lock(crew_.mutex);
    if (hub_.descriptor.load(std::memory_order_relaxed) < 0) {
      // Readable at first: there may be results already, and the poll() that finds none arms it.
      const int fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
      if (fd < 0)
        throw Error(ErrorCode::kSystem,
                    "cannot make a descriptor: " + std::generic_category().message(errno));
      hub_.descriptor.store(fd, std::memory_order_relaxed);
    }
    return hub_.descriptor.load(std::memory_order_relaxed);
  }

  void flush() {
    if (pipe_) pipe_->flush();
    drain(true);
    hub_.throw_if_failed();
  }

  std::shared_future<Snapshot> snapshot() {
    if (!coordinator_)
      throw Error(ErrorCode::kUsage, "snapshot() needs a catalog, in RuntimeOptions::state");
    return coordinator_->request();
  }

  [[nodiscard]] std::span<const std::string> started_afresh() const noexcept { return afresh_; }

  void stop() {
    const std::scoped_lock one_at_a_time(stop_mutex_);
    close_inlets();
    drain(false);
    // Release: the state that the rows left, to open_bars().
    stopped_.store(true, std::memory_order_release);
    std::shared_future<Snapshot> last;
    if (coordinator_) {
      last = coordinator_->request_final();
      if (!hub_.sink && hub_.tells_of_barriers() && !hub_.failed()) {
        final_snapshot_awaits_poll_.store(true, std::memory_order_release);
        return;  // The threads stay for it.
      }
      last.wait();
    }
    end_threads();
    hub_.throw_if_failed();
    if (last.valid()) last.get();
  }

  [[nodiscard]] std::uint64_t open_bars() const {
    if (!stopped_.load(std::memory_order_acquire))
      throw Error(ErrorCode::kUsage, "open_bars() is for a Runtime that has been stopped");
    std::uint64_t count = 0;
    for (const StageState* stage : hub_.stages) count += stage->open_bars();
    for (const auto& producer : crew_.known_producers()) count += producer->state().open_bars();
    return count;
  }

  [[nodiscard]] std::span<const Output> outputs() const noexcept { return hub_.program->outputs; }

  [[nodiscard]] RuntimeCounters counters() {
    RuntimeCounters counters;
    if (coordinator_) counters.snapshots = coordinator_->counters();
    for (const auto& worker : crew_.workers) {
      counters.workers.push_back(worker->add_to(counters));
      counters.snapshots.longest_pause =
          std::max(counters.snapshots.longest_pause, worker->longest_pause());
    }
    crew_.outlet.add_to(counters);
    for (const auto& producer : crew_.known_producers()) producer->add_to(counters);
    if (pipe_) pipe_->add_to(counters);
    counters.failed_row = hub_.failed_row();
    return counters;
  }

  [[nodiscard]] std::vector<HotKey> hot_keys(std::size_t count) {
    if (!hub_.sampler)
      throw Error(ErrorCode::kUsage, "hot_keys() needs RuntimeOptions::sample_keys");
    return hub_.sampler->hottest(hub_.plan(), count);
  }

 private:
  void require_no_sink(const char* call) const {
    if (hub_.sink)
      throw Error(ErrorCode::kUsage, fmt::format("{} is for a Runtime without a sink", call));
  }

  /// Barriers come on another thread, and the final one only after any earlier one is committed. So
  /// a caller who stopped at the first moment with no results would leave it waiting for ever.
  const Results* poll_until_final_snapshot() {
    const std::shared_future<Snapshot> last = coordinator_->request_final();
    for (bool taken = false;;) {
      if (const Results* results = crew_.outlet.poll()) return results;
      if (taken) break;
      taken = last.wait_for(std::chrono::microseconds(200)) == std::future_status::ready;
    }
    last.get();
    return nullptr;
  }

  /// Empty if there may be one more.
  [[nodiscard]] std::string obstacle_to_another_inlet() const {
    if (crew_.producers.size() == kMostInlets) return fmt::format("the most is {}", kMostInlets);
    if (hub_.options.workers == 0) return "with no workers there is only one";
    if (pipe_) return "with a pipe there is only one";
    if (hub_.options.lateness) return "with a lateness, one inlet would close the other's bars";
    for (const Node& node : std::span(hub_.plan().nodes).first(hub_.plan().shard_begin)) {
      if (!node.parts.empty())
        return fmt::format("operator '{}' holds state before the shards", node.operator_id);
    }
    return "";
  }

  Producer& name_producer(const std::string& name) {
    const bool is_first = crew_.producers.empty() || !crew_.producers.front()->name();
    if (const std::string why = is_first ? "" : obstacle_to_another_inlet(); !why.empty()) {
      throw Error(ErrorCode::kUsage, fmt::format("cannot add the inlet '{}': {}", name, why));
    }
    Producer& producer = is_first && coordinator_ ? *crew_.producers.front() : crew_.add_producer();
    producer.set_name(name, coordinator_ ? coordinator_->restored_inlet(name) : nullptr);
    if (pipe_) pipe_->start(producer);
    return producer;
  }

  void close_inlets() noexcept {
    if (pipe_) pipe_->stop();
    std::array<Producer*, kMostInlets> open{};
    {
      // Not held while waiting, since a snapshot may need it to let a push finish.
      const std::scoped_lock lock(crew_.mutex);
      crew_.closed = true;
      for (std::size_t i = 0; i < crew_.producers.size(); ++i)
        (open[i] = crew_.producers[i].get())->close();
    }
    hub_.wake_waiters();
    for (Producer* producer : open) {
      if (producer == nullptr) continue;
      producer->wait_until_idle();
      if (!archive_ && hub_.options.lateness) producer->run_waiting_rows();
    }
  }

  void end_threads() noexcept {
    if (coordinator_) coordinator_->abandon();
    for (const auto& worker : crew_.workers) worker->stop();
  }

  /// Without a sink, `within_limit` is that of the results that are set aside.
  void drain(bool within_limit) {
    for (Channel* channel : hub_.channels()) {
      for (const auto& lane : channel->lanes) {
        wait_until(hub_.progress, hub_.parks(), [&, sent = lane->sent()] {
          // An error is known only once the merge has come to it.
          if (!hub_.sink && lane->is_answered(sent) && !crew_.outlet.set_aside(within_limit))
            return true;
          return lane->released() >= sent;
        });
      }
    }
  }

  std::unique_ptr<Archive> archive_;
  Crew crew_;
  Hub& hub_ = crew_.hub;
  std::optional<FrontPipe> pipe_;
  std::optional<Coordinator> coordinator_;
  std::vector<std::string> afresh_;
  std::mutex stop_mutex_;
  std::atomic<bool> stopped_{false};
  std::atomic<bool> final_snapshot_awaits_poll_{false};
};

Runtime::Runtime(const Program& program, const Schema& schema, RuntimeOptions options, Sink sink) {
  auto archive = options.state ? std::make_unique<Archive>(*options.state) : nullptr;
  const Layout* stored = archive && archive->last() ? &archive->last()->manifest.layout : nullptr;
  const auto compiled =
      compile(program, schema,
              {.order = options.order, .tracks_changes = archive != nullptr, .stored = stored});
  impl_ = std::make_unique<Impl>(std::move(archive), compiled, std::move(options), std::move(sink));
}
Runtime::Runtime(Runtime&&) noexcept = default;
Runtime& Runtime::operator=(Runtime&&) noexcept = default;
Runtime::~Runtime() = default;

Inlet Runtime::inlet(std::string_view name) { return Inlet(&impl_->open(name)); }
const Results* Runtime::poll() { return impl_->poll(); }
int Runtime::descriptor() { return impl_->descriptor(); }
void Runtime::flush() { impl_->flush(); }
std::shared_future<Snapshot> Runtime::snapshot() { return impl_->snapshot(); }
std::span<const std::string> Runtime::started_afresh() const noexcept {
  return impl_->started_afresh();
}
void Runtime::stop() { impl_->stop(); }
std::uint64_t Runtime::open_bars() const { return impl_->open_bars(); }
std::span<const Output> Runtime::outputs() const noexcept { return impl_->outputs(); }
RuntimeCounters Runtime::counters() const { return impl_->counters(); }
std::vector<HotKey> Runtime::hot_keys(std::size_t count) const { return impl_->hot_keys(count); }

}  // namespace weir
