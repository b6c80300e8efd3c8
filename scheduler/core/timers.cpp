// What the Scheduler does because time has passed.

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "scheduler/config/text.hpp"
#include "scheduler/core/scheduler.hpp"

namespace weir::scheduling {
namespace {

/// Opens the file each time, so that it can be rotated. Returns whether it succeeded.
bool append_to_file(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "ae");
  if (file == nullptr) return false;
  const bool written = std::fputs(text.c_str(), file) >= 0;
  return std::fclose(file) == 0 && written;
}

}  // namespace

void Scheduler::warn(const std::string& text) const {
  if (options().on_warning) options().on_warning(text);
}

Nanos Scheduler::next_timer() const noexcept {
  const bool sessions_show = options_.writes_stats_log;
  return std::min(next_timeout_, sessions_show ? throttle_.session_end() : kNever);
}

Nanos Scheduler::next_wake() {
  const Nanos event = next_event();
  return waiting_ > 0 ? std::min(event, later(now_, node_->pace.heartbeat)) : event;
}

void Scheduler::reclaim_timed_out() {
  next_timeout_ = kNever;
  if (!options().reclaim_on_timeout) return;
  for (Ruleset* ruleset : by_rank_) {
    while (Envelope* oldest = ruleset->flying.front()) {
      const Nanos deadline = ruleset->config->timeout == kNever
                                 ? kNever
                                 : later(oldest->since, ruleset->config->timeout);
      if (deadline > now_) {
        next_timeout_ = std::min(next_timeout_, deadline);
        break;
      }
      land(oldest);
      oldest->state = Envelope::State::kReclaimed;
      ruleset->timed_out += 1;
      warn(fmt::format(
          "ruleset '{}': a message had no feedback within the Timeout; its slot is free",
          ruleset->config->name));
    }
  }
}

void Scheduler::end_sessions() {
  const std::string& path = node_->stats_log;
  if (path.empty() || !options_.writes_stats_log) return throttle_.end_sessions(now_, {});

  std::string_view file_name = std::string_view(path).substr(path.rfind('/') + 1);
  const std::string_view name = take_until(file_name, '.');
  std::string lines;
  throttle_.end_sessions(now_, [&](Nanos end, std::uint64_t passed) {
    const auto ago = std::chrono::floor<std::chrono::milliseconds>(now_ - end);
    lines += fmt::format("{} {} {}\n", format_date(clock_.wall_ms() - ago.count()), name, passed);
  });
  if (append_to_file(path, lines)) return;
  warn(fmt::format("cannot write the StatsLog {}: {}", path,
                   std::generic_category().message(errno)));
}

std::optional<std::int64_t> Scheduler::timestamp_of(const PipeMessage& message) const {
  if (!node_->timestamp) return message.time;
  Subject subject(message, clock_);
  std::string text;
  std::optional<std::int64_t> ms;
  if (const std::string* made = node_->timestamp->make(subject, text)) {
    text = *made;
    ms = node_->time_pattern ? node_->time_pattern->read(text, zone_) : read_integer(text);
  }
  if (subject.was_cut_off()) warn(subject.describe_cut_off());
  if (!ms) {
    warn(fmt::format("the timestamp '{}' cannot be read, so its message passes at once",
                     printable(text.substr(0, 60))));
  }
  return ms;
}

}  // namespace weir::scheduling
