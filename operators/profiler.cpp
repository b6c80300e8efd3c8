#include "weir/profiler.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "operators/engine/local_run.hpp"

namespace weir {
namespace {

/// Charges all time to exactly one account. A kernel that multiplies rows runs later kernels within
/// its own run, and is not charged for them.
class Stopwatch {
 public:
  struct Account {
    double nanoseconds = 0;
    double readings = 0;
  };

  /// Returns the account that was being charged.
  Account& charge(Account& next) noexcept {
    const auto now = std::chrono::steady_clock::now();
    current_->nanoseconds += std::chrono::duration<double, std::nano>(now - since_).count();
    ++current_->readings;
    since_ = now;
    return *std::exchange(current_, &next);
  }

  /// The least that one reading adds to an account.
  [[nodiscard]] double reading_ns() noexcept {
    constexpr int kRounds = 8;
    constexpr int kReadings = 128;
    double least = kInfinity;
    for (int round = 0; round < kRounds; ++round) {
      Account empty;
      for (int i = 0; i < kReadings; ++i) charge(empty);
      charge(idle_);
      least = std::min(least, empty.nanoseconds / empty.readings);
    }
    return least;
  }

 private:
  Account idle_;
  Account* current_ = &idle_;
  std::chrono::steady_clock::time_point since_;
};

class Charging {
 public:
  Charging(Stopwatch& watch, Stopwatch::Account& account) noexcept
      : watch_(watch), outer_(watch.charge(account)) {}
  Charging(const Charging&) = delete;
  Charging& operator=(const Charging&) = delete;
  ~Charging() { watch_.charge(outer_); }

 private:
  Stopwatch& watch_;
  Stopwatch::Account& outer_;
};

class TimedKernel final : public Kernel {
 public:
  TimedKernel(std::unique_ptr<Kernel> kernel, Stopwatch& watch, Stopwatch::Account& account)
      : kernel_(std::move(kernel)), watch_(watch), account_(account) {}

  void run(std::size_t rows) override {
    const Charging charging(watch_, account_);
    kernel_->run(rows);
  }
  void release(Slot slot) noexcept override { kernel_->release(slot); }
  [[nodiscard]] OpenBars open_bars(Slot slot) const noexcept override {
    return kernel_->open_bars(slot);
  }

 private:
  std::unique_ptr<Kernel> kernel_;
  Stopwatch& watch_;
  Stopwatch::Account& account_;
};

}  // namespace

class Profiler::Impl {
 public:
  Impl(CompiledProgram program, std::optional<Time> lateness)
      : program_(std::move(program)),
        budget_{.limits = program_.limits(), .wrap = std::bind_front(&Impl::timed, this)},
        run_(program_, budget_, 0, lateness),
        table_(make_result_table(program_.plan, 0)) {
    run_.emitter().write_to(*table_);
  }

  void push(Batch rows) {
    const Charging charging(watch_, other_);
    Ingress::check(rows);
    rows_ += static_cast<double>(rows.size());
    Ingress& ingress = run_.ingress();
    while (ingress.sequencer().work_is_due() || rows.size() > 0) {
      if (ingress.sequencer().work_is_due()) {
        ingress.sequencer().load_due(chunk_, kFrameRows);
      } else {
        rows = rows.slice(ingress.load(rows, chunk_));
        if (chunk_.rows == 0) continue;
      }
      table_->clear();
      run_.run(chunk_);
      if (chunk_.failed()) std::rethrow_exception(chunk_.faults.error);
    }
  }

  Costs take_costs() {
    const double reading_ns = watch_.reading_ns();
    const double rows = std::max(std::exchange(rows_, 0), 1.0);
    const auto take = [&](Stopwatch::Account& account) {
      const auto [nanoseconds, readings] = std::exchange(account, {});
      return std::max(0.0, nanoseconds - readings * reading_ns) / rows;
    };
    Costs costs{.other_ns_per_row = take(other_)};
    for (const std::string& id : ids_) costs.operators.push_back({id, take(accounts_[id])});
    return costs;
  }

 private:
  std::unique_ptr<Kernel> timed(const Binding& binding, std::unique_ptr<Kernel> kernel) {
    const std::string& id = binding.node().operator_id;
    if (id.empty() || binding.outer_messages() != nullptr) return kernel;
    if (!accounts_.contains(id)) ids_.push_back(id);
    return std::make_unique<TimedKernel>(std::move(kernel), watch_, accounts_[id]);
  }

  Stopwatch watch_;
  Stopwatch::Account other_;
  std::map<std::string, Stopwatch::Account> accounts_;
  std::vector<std::string> ids_;
  double rows_ = 0;

  CompiledProgram program_;
  StoreBudget budget_;
  LocalRun run_;
  std::unique_ptr<ResultTable> table_;
  InputChunk chunk_;
};

Profiler::Profiler(const Program& program, const Schema& schema, Order order,
                   std::optional<Time> lateness)
    : impl_(std::make_unique<Impl>(*compile(program, schema, {order}), lateness)) {}
Profiler::~Profiler() = default;

void Profiler::push(const Batch& rows) { impl_->push(rows); }
Costs Profiler::take_costs() { return impl_->take_costs(); }

}  // namespace weir
