#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <queue>
#include <unordered_map>
#include <vector>

#include "scheduler/config/text.hpp"
#include "scheduler/core/scheduler.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/pipe/command.hpp"
#include "tools/pipe/line_writer.hpp"
#include "tools/pipe/messages.hpp"
#include "tools/text/names.hpp"
#include "tools/write/quoting.hpp"

namespace weir::tools {
namespace {

using scheduling::Envelope;

/// How far the virtual clock may run. A ruleset that is paused until then is paused for good.
constexpr std::chrono::milliseconds kHorizon = std::chrono::hours(200 * 365 * 24);

/// The real Scheduler on a virtual clock. At one instant all feedback comes first, and then the
/// arrivals one by one, each followed by whatever can be dispatched.
class Simulation {
 public:
  Simulation(const PipeConfig& config, const PipeArguments& arguments, MessageReader& reader,
             FiledMessage first, LineWriter& output)
      : reader_(reader),
        output_(output),
        start_ms_(scheduling::within_calendar(first.message.time)),
        clock_(start_ms_),
        scheduler_(config, clock_,
                   {.pipe = {.time_zone = arguments.time_zone,
                             .reclaim_on_timeout = false,
                             .on_warning = [this](std::string_view text) { warn(text); }},
                    .writes_stats_log = false}) {
    expect(std::move(first));
  }

  /// A message that cannot be read ends the input, and is thrown once the others are through.
  void run() {
    while (!interrupted()) {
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
    summarise();
    if (bad_input_) throw Failure(*bad_input_);
    if (!interrupted()) refuse_if_stuck();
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
    tell(fmt::format("warning: {}{}", admitting_ ? reader_.place(next_->line) + ": " : "", text));
  }

  void expect(FiledMessage filed) {
    const std::int64_t ms = filed.message.time;
    const std::int64_t horizon_ms = start_ms_ + kHorizon.count();
    if (ms > horizon_ms || scheduling::within_calendar(ms) != ms ||
        scheduling::within_calendar(horizon_ms) != horizon_ms) {
      throw run_failure(fmt::format(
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
      if (std::optional<FiledMessage> filed = reader_.next()) expect(std::move(*filed));
    } catch (const Failure& failure) {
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
                                 origin.line, json_text(rule.name),
                                 start_ms_ + whole_ms(clock_.now()), start_ms_ + whole_ms(done),
                                 in_time ? "" : R"(,"timed_out":true)"));
  }

  static std::int64_t whole_ms(Nanos time) {
    return std::chrono::ceil<std::chrono::milliseconds>(time).count();
  }

  void summarise() {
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
    std::fputs(table.c_str(), stderr);
    if (held_at_capacity_ > 0) {
      tell(counted(held_at_capacity_, "message") +
           " found the pipe at its Capacity; the waits include that, and the backlogs do not");
    }
    if (out_of_order_ > 0) {
      tell("warning: " + counted(out_of_order_, "message") +
           " had a time before an earlier line's, and arrived with that line");
    }
  }

  void refuse_if_stuck() const {
    for (const RulesetCounters& ruleset : scheduler_.counters()) {
      if (ruleset.waiting == 0 || ruleset.name == "nohit") continue;
      throw run_failure(
          fmt::format("ruleset {} would leave {} waiting for 200 years{}", shown(ruleset.name),
                      counted(ruleset.waiting, "message"),
                      next_ ? ", and the input unread from " + reader_.place(next_->line) : ""));
    }
    if (next_ || scheduler_.waiting() > 0)
      throw run_failure("the simulation would run for over 200 years");
  }

  MessageReader& reader_;
  LineWriter& output_;
  const std::int64_t start_ms_;
  VirtualClock clock_;
  scheduling::Scheduler scheduler_;

  std::optional<FiledMessage> next_;
  Nanos arrival_{0};  // Of next_.
  bool admitting_ = false;
  std::optional<Failure> bad_input_;
  std::priority_queue<Feedback> feedback_;

  std::unordered_map<const scheduling::Ruleset*, Record> records_;
  std::uint64_t held_at_capacity_ = 0;
  std::uint64_t out_of_order_ = 0;
};

}  // namespace

void simulate_pipe(const PipeArguments& arguments) {
  const PipeConfig config = load_node(arguments.node, arguments.limits);
  drain_on_interrupt();
  FilesInUse files;
  files.add_input(arguments.messages, "the input");
  LineWriter output("-", files);
  MessageReader reader(arguments.messages, arguments.read, MessageReader::Times::kRequired);
  warn_of_absent_columns(config, reader.columns());
  if (std::optional<FiledMessage> first = reader.next()) {
    Simulation(config, arguments, reader, std::move(*first), output).run();
  }
}

}  // namespace weir::tools
