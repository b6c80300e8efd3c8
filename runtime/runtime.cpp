#include "weir/runtime.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/producer.hpp"
#include "runtime/worker.hpp"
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

}  // namespace

class Runtime::Impl {
 public:
  Impl(const std::shared_ptr<const CompiledProgram>& program, RuntimeOptions options, Sink sink)
      : hub_(program, checked(std::move(options), program->plan), std::move(sink)), outlet_(hub_) {
    for (std::size_t i = 0; i < hub_.options.workers; ++i)
      workers_.push_back(std::make_unique<Worker>(hub_, outlet_, i));
    for (const auto& worker : workers_) worker->start();
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    shut_down();
    if (const int fd = hub_.descriptor.load(std::memory_order_relaxed); fd >= 0) close(fd);
  }

  Producer& open(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto known =
        std::find_if(producers_.begin(), producers_.end(),
                     [&](const auto& producer) { return producer->channel().name == name; });
    Producer& producer = known != producers_.end() ? **known : add_producer(name);
    if (!producer.claim()) {
      throw Error(ErrorCode::kUsage,
                  fmt::format("the inlet '{}' is in use; give each producer its own name", name));
    }
    return producer;
  }

  const Results* poll() {
    require_no_sink("poll()");
    return outlet_.poll();
  }

  int descriptor() {
    require_no_sink("descriptor()");
    const std::scoped_lock lock(mutex_);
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
    for (Channel* channel : hub_.channels()) {
      for (const auto& lane : channel->lanes) {
        wait_until(hub_.progress, hub_.parks(), [&, sent = lane->sent()] {
          return hub_.sink ? lane->released() >= sent : lane->is_answered(sent);
        });
      }
    }
    // An error is known only once the merge has come to it.
    if (!hub_.sink) outlet_.set_aside();
    hub_.throw_if_failed();
  }

  void stop() {
    shut_down();
    if (!hub_.sink) outlet_.set_aside(false);
    hub_.throw_if_failed();
  }

  [[nodiscard]] std::span<const Output> outputs() const noexcept { return hub_.program->outputs; }

  [[nodiscard]] RuntimeCounters counters() {
    RuntimeCounters counters;
    for (const auto& worker : workers_) counters.workers.push_back(worker->add_to(counters));
    outlet_.add_to(counters);
    const std::scoped_lock lock(mutex_);
    for (const auto& producer : producers_) producer->add_to(counters);
    return counters;
  }

 private:
  void require_no_sink(const char* call) const {
    if (hub_.sink)
      throw Error(ErrorCode::kUsage, fmt::format("{} is for a Runtime without a sink", call));
  }

  /// Empty if there may be one more.
  [[nodiscard]] std::string obstacle_to_another_inlet() const {
    if (producers_.size() == kMostInlets) return fmt::format("the most is {}", kMostInlets);
    if (hub_.options.workers == 0) return "with no workers there is only one";
    if (hub_.options.lateness) return "with a lateness, one inlet would close the other's bars";
    for (const Node& node : std::span(hub_.plan().nodes).first(hub_.plan().shard_begin)) {
      if (node.scope != kNone)
        return fmt::format("operator '{}' holds state before the shards", node.operator_id);
    }
    return "";
  }

  Producer& add_producer(std::string_view name) {
    if (const std::string why = producers_.empty() ? "" : obstacle_to_another_inlet();
        !why.empty()) {
      throw Error(ErrorCode::kUsage, fmt::format("cannot add the inlet '{}': {}", name, why));
    }
    auto producer = std::make_unique<Producer>(hub_, outlet_, producers_.size(), std::string(name));
    outlet_.prepare(producer->channel());
    for (const auto& worker : workers_) worker->prepare(producer->channel());
    if (closed_) producer->close();
    producers_.push_back(std::move(producer));
    hub_.add(producers_.back()->channel());
    return *producers_.back();
  }

  void shut_down() noexcept {
    const std::scoped_lock one_at_a_time(stop_mutex_);
    std::array<Producer*, kMostInlets> open{};
    {
      // Not held while waiting, since a sink may ask for the counters.
      const std::scoped_lock lock(mutex_);
      closed_ = true;
      for (std::size_t i = 0; i < producers_.size(); ++i) (open[i] = producers_[i].get())->close();
    }
    hub_.wake_waiters();
    for (Producer* producer : open) {
      if (producer != nullptr) producer->wait_until_idle();
    }
    for (const auto& worker : workers_) worker->stop();
  }

  Hub hub_;
  Outlet outlet_;
  std::mutex mutex_;
  std::mutex stop_mutex_;
  bool closed_ = false;
  std::vector<std::unique_ptr<Producer>> producers_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

Runtime::Runtime(const Program& program, const Schema& schema, RuntimeOptions options, Sink sink) {
  const auto compiled = compile(program, schema, options.order);
  impl_ = std::make_unique<Impl>(compiled, std::move(options), std::move(sink));
}
Runtime::Runtime(Runtime&&) noexcept = default;
Runtime& Runtime::operator=(Runtime&&) noexcept = default;
Runtime::~Runtime() = default;

Inlet Runtime::inlet(std::string_view name) { return Inlet(&impl_->open(name)); }
const Results* Runtime::poll() { return impl_->poll(); }
int Runtime::descriptor() { return impl_->descriptor(); }
void Runtime::flush() { impl_->flush(); }
void Runtime::stop() { impl_->stop(); }
std::span<const Output> Runtime::outputs() const noexcept { return impl_->outputs(); }
RuntimeCounters Runtime::counters() const { return impl_->counters(); }

}  // namespace weir
