#include "tests/scheduler/rig.hpp"

#include <algorithm>
#include <stdexcept>

#include "scheduler/config/text.hpp"

namespace weir::test {

PipeConfig pipe_node(std::string members, int slots) {
  members =
      "{'Name':'gate','Capacity':100,'OutLink':[{'Name':'out','Capacity':" + std::to_string(slots) +
      "}]" + (members.empty() ? "" : ",") + members + "}";
  std::ranges::replace(members, '\'', '"');
  return PipeConfig::parse(members);
}

PipeMessage pipe_message(std::string body, std::string rule, std::string key) {
  return {.properties = {{"R", std::move(rule)}, {"K", std::move(key)}}, .body = std::move(body)};
}

std::string ruleset_named(const std::string& name) {
  return "{'Name':'" + name + "','JMSPropertyGroup':[{'R':'^" + name + "$'}]";
}

Rig::Rig(const PipeConfig& config, std::int64_t start_ms, std::string zone)
    : clock(start_ms),
      scheduler(
          config, clock,
          {.pipe = {.time_zone = std::move(zone), .on_warning = [this](std::string_view text) {
                      warnings.emplace_back(text);
                    }}}) {}

Rig::~Rig() {
  for (scheduling::Envelope* envelope : flying) scheduler.settle(envelope, false);
}

void Rig::offer(std::string_view words) {
  while (!words.empty()) {
    const std::string word(scheduling::take_until(words, ' '));
    scheduler.admit(pipe_message(word, word.substr(0, 1), word.substr(1, 1)));
  }
}

std::string Rig::take() {
  std::string bodies;
  while (scheduling::Envelope* envelope = scheduler.dispatch()) {
    flying.push_back(envelope);
    bodies += (bodies.empty() ? "" : " ") + envelope->message.body;
  }
  return bodies;
}

void Rig::done(std::string_view body) {
  const auto found = std::ranges::find_if(
      flying, [&](const scheduling::Envelope* envelope) { return envelope->message.body == body; });
  if (found == flying.end()) throw std::logic_error("that message is not in flight");
  scheduler.settle(*found, true);
  flying.erase(found);
}

std::string Rig::play() {
  std::string log;
  while (scheduler.waiting() > 0) {
    if (scheduling::Envelope* envelope = scheduler.dispatch()) {
      log += (log.empty() ? "" : " ") + envelope->message.body + '@' +
             std::to_string(clock.now().count() / 1'000'000);
      scheduler.settle(envelope, true);
      continue;
    }
    const Nanos next = scheduler.next_event();
    if (next == kNever || next <= clock.now()) throw std::logic_error("stuck after " + log);
    clock.advance_to(next);
  }
  return log;
}

RulesetCounters Rig::counters(std::string_view name) const {
  for (const RulesetCounters& ruleset : scheduler.counters()) {
    if (ruleset.name == name) return ruleset;
  }
  throw std::logic_error("there is no such ruleset");
}

}  // namespace weir::test
