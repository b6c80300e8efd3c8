// Pipe configurations. One that loads is given messages on a virtual clock, and must account for
// them all.

#include <deque>
#include <optional>

#include "scheduler/core/display.hpp"
#include "scheduler/core/scheduler.hpp"
#include "tests/fuzz/targets.hpp"
#include "weir/error.hpp"

namespace weir::fuzz {
namespace {

using scheduling::Envelope;
using scheduling::Scheduler;

constexpr std::int64_t kBeforeSummerTimeMs = 1'711'843'190'000;  // In Paris, by an hour and 10 s.
constexpr std::size_t kMessages = 24;
constexpr int kMostSteps = 60;

/// It has the properties that the rules look up.
PipeMessage sample_message(const std::set<std::string>& names, std::size_t number) {
  constexpr const char* kValues[] = {
      "8",   "a",  "",     "-9223372036854775808", "2024/02/10 12:00:00", "ab-12/\xC3\x84\n\xFF",
      "2.5", "-1", "full", "9223372036854775807",  "1711843200000"};
  const auto value = [&](std::size_t index) { return kValues[index % std::size(kValues)]; };
  PipeMessage message{.time = kBeforeSummerTimeMs + static_cast<std::int64_t>(number) * 700,
                      .body = value(number / 2)};
  for (const std::string& name : names)
    message.properties.emplace_back(name, value(number + number / 11 * message.properties.size()));
  return message;
}

void play(const PipeConfig& config) {
  VirtualClock clock(kBeforeSummerTimeMs);
  const auto ignore = [](std::string_view) {};
  Scheduler scheduler(
      config, clock,
      {.pipe = {.time_zone = "Europe/Paris", .on_warning = ignore, .on_display = ignore},
       .writes_stats_log = false});
  const std::set<std::string> names = node_of(config)->properties_read();
  constexpr Nanos kHorizon = std::chrono::years(100);

  std::size_t offered = 0;
  std::size_t dropped = 0;
  std::size_t dispatched = 0;
  std::deque<Envelope*> flying;
  for (int step = 0; step < kMostSteps; ++step) {
    if (offered < kMessages && scheduler.has_room())
      dropped += scheduler.admit(sample_message(names, offered++)) == nullptr ? 1 : 0;
    if (step == kMessages / 2) {
      for (const auto format : {PendingFormat::kText, PendingFormat::kJson, PendingFormat::kXml})
        require(scheduling::PendingList(scheduler).format(format).size() < 1 << 20, "a list ends");
      scheduler.update(config);
    }
    scheduler.advance();
    if (Envelope* envelope = scheduler.dispatch()) {
      scheduling::display(scheduler, *envelope);
      flying.push_back(envelope);
      ++dispatched;
    } else if (!flying.empty() && step % 3 != 0) {
      scheduler.settle(flying.front(), step % 2 == 0);
      flying.pop_front();
    } else if (const Nanos next = scheduler.next_event(); next < kHorizon) {
      clock.advance_to(next);
    }
  }
  for (Envelope* envelope : flying) scheduler.settle(envelope, true);
  require(offered == dropped + dispatched + scheduler.withdraw().size(), "no message is lost");
  require(scheduler.in_flight() == 0, "every slot comes back");
}

}  // namespace

void pipes(std::string_view input) {
  std::optional<PipeConfig> config;
  try {
    config = PipeConfig::parse(input, kLimits);
  } catch (const Error& error) {
    return require(*error.what() != '\0', "an error says why");
  }
  play(*config);
}

}  // namespace weir::fuzz
