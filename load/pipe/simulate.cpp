#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <vector>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/write/quoting.hpp"
#include "load/pipe/dry_run.hpp"
#include "scheduler/config/text.hpp"
#include "scheduler/core/scheduler.hpp"

namespace weir::load {
namespace {

using scheduling::Envelope;

/// How far the virtual clock may run. A ruleset that is paused until then is paused for good.
constexpr std::chrono::milliseconds kHorizon = std::chrono::hours(200 * 365 * 24);

/// The real Scheduler on a virtual clock. At one instant all feedback comes first, and then the
/// arrivals one by one, each followed by whatever can be dispatched.
class Simulation {
 public:
  Simulation(const DryRun& run, io::FiledMessage first)
      : run_(run),
        reader_(run.messages),
        output_(run.output),
        start_ms_(scheduling::within_calendar(first.message.time)),
        clock_(start_ms_),
        scheduler_(run.config, clock_,
                   {.pipe = {.time_zone = run.time_zone,
                             .reclaim_on_timeout = false,
                             .on_warning = [this](std::string_view text) { warn(text); }},
                    .writes_stats_log = false}) {
    expect(std::move(first));
  }

  /// A message that cannot be read ends the input, and is thrown once the others are through.
  void run(const std::function<void(const std::string&)>& summary) {
    while (!run_.stop.requested()) {
      settle_and_dispatch();
      if (next_ && arrival_ <= clock_.now() && scheduler_.has_room()) {
        admit();
        continue;
      }
      if (!next_ && scheduler_.waiting() == 0) break;
      Nanos instant = scheduler_.next_event();
      if (!feedback_.empty()) instant = std::min(instant, feedback_.top().at);
      if (next_ && scheduler_.has_room()) instant = std::min(instant, arrival_);
      if (instant > kHorizon) break;
      clock_.advance_to(instant);
    }
    output_.finish();
    summarise(summary);
    if (bad_input_) throw io::Failure(*bad_input_);
    if (!run_.stop.requested()) refuse_if_stuck();
  }

 private:
  /// A message's payload.
  struct Origin {
    std::uint64_t line;
    Nanos arrival;
    Nanos service;
  };

  struct Feedback {
    bool operator<(const Feedback& other) const noexcept { return at > other.at; }

    Nanos at;
    Envelope* envelope;
    bool in_time;
  };

  struct Record {
    std::vector<Nanos> waits;
    std::uint64_t peak_backlog = 0;
    std::uint64_t timed_out = 0;
  };

  void warn(std::string_view text) const {
    run_.notes(
        fmt::format("warning: {}{}", admitting_ ? reader_.place(next_->line) + ": " : "", text));
  }

  void expect(io::FiledMessage filed) {
    const std::int64_t ms = filed.message.time;
    const std::int64_t horizon_ms = start_ms_ + kHorizon.count();
    if (ms > horizon_ms || scheduling::within_calendar(ms) != ms ||
        scheduling::within_calendar(horizon_ms) != horizon_ms) {
      throw io::run_failure(fmt::format(
          "{}: the time {} is out of reach; times are milliseconds, and may span 200 years",
          reader_.place(filed.line), ms));
    }
    const std::int64_t latest = std::chrono::floor<std::chrono::milliseconds>(arrival_).count();
    if (ms - start_ms_ < latest) ++out_of_order_;
    arrival_ = std::chrono::milliseconds(std::max(ms - start_ms_, latest));
    next_ = std::move(filed);
  }

  void admit() {
    if (arrival_ < clock_.now()) ++held_at_capacity_;
    next_->message.payload = Origin{next_->line, arrival_, next_->service};
    admitting_ = true;
    const scheduling::Ruleset* ruleset = scheduler_.admit(std::move(next_->message));
    admitting_ = false;
    next_.reset();
    settle_and_dispatch();
    if (ruleset != nullptr) {
      std::uint64_t& peak = records_[ruleset].peak_backlog;
      peak = std::max(peak, ruleset->cached.get() + ruleset->unread.get());
    }
    try {
      if (std::optional<io::FiledMessage> filed = reader_.next()) expect(std::move(*filed));
    } catch (const io::Failure& failure) {
      bad_input_ = failure;
    }
  }

  void settle_and_dispatch() {
    const auto feedback_is_due = [&] {
      return !feedback_.empty() && feedback_.top().at <= clock_.now();
    };
    do {
      for (; feedback_is_due(); feedback_.pop()) {
        scheduler_.settle(feedback_.top().envelope, feedback_.top().in_time);
      }
      while (Envelope* envelope = scheduler_.dispatch()) start(envelope);
    } while (feedback_is_due());
  }

  void start(Envelope* envelope) {
    const auto origin = std::any_cast<Origin>(envelope->message.payload);
    const scheduling::RulesetConfig& rule = *envelope->dispatched_under;
    const bool in_time = origin.service <= rule.timeout;
    const Nanos done = later(clock_.now(), std::min(origin.service, rule.timeout));
    feedback_.push({done, envelope, in_time});
    Record& record = records_[envelope->ruleset];
    record.waits.push_back(clock_.now() - origin.arrival);
    record.timed_out += in_time ? 0 : 1;
    output_.add_line(fmt::format(R"({{"line":{},"ruleset":{},"dispatched":{},"done":{}{}}})",
                                 origin.line, io::json_text(rule.name),
                                 start_ms_ + whole_ms(clock_.now()), start_ms_ + whole_ms(done),
                                 in_time ? "" : R"(,"timed_out":true)"));
  }

  static std::int64_t whole_ms(Nanos time) {
    return std::chrono::ceil<std::chrono::milliseconds>(time).count();
  }

  void summarise(const std::function<void(const std::string&)>& summary) {
    constexpr const char* kRow = "{:<20} {:>10} {:>12} {:>12} {:>12} {:>12} {:>9} {:>8}\n";
    std::string table = fmt::format(kRow, "ruleset", "dispatched", "wait p50 ms", "wait p99 ms",
                                    "wait max ms", "peak backlog", "timed out", "dropped");
    for (const scheduling::Ruleset* ruleset : scheduler_.rules().by_index) {
      auto& [waits, peak_backlog, timed_out] = records_[ruleset];
      std::ranges::sort(waits);
      const auto percentile = [&sorted = waits](std::size_t percent) {
        if (sorted.empty()) return std::string("-");
        return std::to_string(whole_ms(sorted[(sorted.size() * percent + 99) / 100 - 1]));
      };
      table += fmt::format(kRow, scheduling::printable(ruleset->config->name), waits.size(),
                           percentile(50), percentile(99), percentile(100), peak_backlog, timed_out,
                           ruleset->dropped.get());
    }
    summary(table);
    if (held_at_capacity_ > 0) {
      run_.notes(
          io::counted(held_at_capacity_, "message") +
          " found the pipe at its Capacity; the waits include that, and the backlogs do not");
    }
    if (out_of_order_ > 0) {
      run_.notes("warning: " + io::counted(out_of_order_, "message") +
                 " had a time before an earlier line's, and arrived with that line");
    }
  }

  void refuse_if_stuck() const {
    for (const RulesetCounters& ruleset : scheduler_.counters()) {
      if (ruleset.waiting == 0 || ruleset.name == "nohit") continue;
      throw io::run_failure(
          fmt::format("ruleset {} would leave {} waiting for 200 years{}", io::shown(ruleset.name),
                      io::counted(ruleset.waiting, "message"),
                      next_ ? ", and the input unread from " + reader_.place(next_->line) : ""));
    }
    if (next_ || scheduler_.waiting() > 0)
      throw io::run_failure("the simulation would run for over 200 years");
  }

  const DryRun& run_;
  io::MessageReader& reader_;
  io::LineWriter& output_;
  const std::int64_t start_ms_;
  VirtualClock clock_;
  scheduling::Scheduler scheduler_;

  std::optional<io::FiledMessage> next_;
  Nanos arrival_{0};  // Of next_.
  bool admitting_ = false;
  std::optional<io::Failure> bad_input_;
  std::priority_queue<Feedback> feedback_;

  std::unordered_map<const scheduling::Ruleset*, Record> records_;
  std::uint64_t held_at_capacity_ = 0;
  std::uint64_t out_of_order_ = 0;
};

}  // namespace

void simulate_messages(const DryRun& run, const std::function<void(const std::string&)>& summary) {
  if (std::optional<io::FiledMessage> first = run.messages.next()) {
    Simulation(run, std::move(*first)).run(summary);
  }
}

}  // namespace weir::load
