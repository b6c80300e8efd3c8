#include "load/replay/driver.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <vector>

namespace weir::load {
namespace {

constexpr Nanos kTickInterval = std::chrono::milliseconds(100);
constexpr Nanos kSilentInputInterval = std::chrono::milliseconds(1);

class Driver {
 public:
  Driver(Schedule& schedule, Target& target, Meter& meter, const std::function<void()>& tick)
      : schedule_(schedule), target_(target), meter_(meter), tick_(tick) {}

  /// Returns whether the source ended.
  bool run(BlockSource& source) {
    while (!over_ && !schedule_.stop.requested()) {
      const auto [block, shift, ended] = source.next();
      if (ended) return true;
      if (block == nullptr) {
        target_.watch(kSilentInputInterval);
        read_clock();
        over_ = now_ >= schedule_.duration;
        continue;
      }
      const std::uint64_t sent_before = meter_.rows_sent();
      try {
        for (const io::Stretch& stretch : block->stretches) send_when_due(*block, stretch, shift);
      } catch (...) {
        source.used(meter_.rows_sent() - sent_before);
        throw;
      }
      source.used(meter_.rows_sent() - sent_before);
    }
    return false;
  }

 private:
  Nanos next_due(Time time) noexcept {
    auto* const steady = std::get_if<RatePacer>(&schedule_.pacer);
    return steady != nullptr ? steady->next()
                             : std::get_if<RecordedPacer>(&schedule_.pacer)->next(time);
  }

  void send_when_due(const io::RowBlock& block, io::Stretch stretch, Time shift) {
    const std::vector<Time>& times = block.ports[stretch.port].times;
    std::size_t first = stretch.first;
    const auto send = [&] {
      if (due_.empty()) return;
      target_.send({block, {stretch.port, first, due_.size()}, shift, due_});
      first += due_.size();
      due_.clear();
      read_clock();
    };
    for (std::size_t row = first; row < stretch.first + stretch.count && !over_; ++row) {
      const Nanos due = next_due(times[row] + shift);
      if (due > now_ || due_.size() == schedule_.batch) send();
      if (due >= schedule_.duration) over_ = true;
      while (due > now_ && !over_) {
        target_.watch(std::clamp(due - now_ - schedule_.spin, Nanos(0), kTickInterval));
        read_clock();
      }
      if (!over_) due_.push_back(due);
    }
    send();
  }

  void read_clock() {
    now_ = meter_.now();
    over_ |= schedule_.stop.requested();
    if (now_ < next_tick_ || !tick_) return;
    next_tick_ = now_ + kTickInterval;
    tick_();
  }

  Schedule& schedule_;
  Target& target_;
  Meter& meter_;
  const std::function<void()>& tick_;
  std::vector<Nanos> due_;  // Of the rows that are due and not yet sent.
  Nanos now_{0};
  Nanos next_tick_ = kTickInterval;
  bool over_ = false;
};

}  // namespace

void drive(BlockSource& source, Schedule& schedule, Target& target, Meter& meter,
           const std::function<void()>& tick) {
  prctl(PR_SET_TIMERSLACK, 1UL);  // Or the kernel may add 50 microseconds to each sleep.
  meter.start();
  target.finish(Driver(schedule, target, meter, tick).run(source));
}

}  // namespace weir::load
