#include "weir/pipe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/core/display.hpp"
#include "scheduler/shared/shared_scheduler.hpp"
#include "support/suggest.hpp"
#include "weir/error.hpp"

namespace weir {

using scheduling::Scheduler;

Ticket& Ticket::operator=(Ticket&& other) noexcept {
  Ticket taken(std::move(other));
  std::swap(pipe_, taken.pipe_);
  std::swap(envelope_, taken.envelope_);
  return *this;
}

const PipeMessage& Ticket::message() const noexcept { return envelope_->message; }
std::any& Ticket::payload() noexcept { return envelope_->message.payload; }
const std::string& Ticket::ruleset() const noexcept { return envelope_->dispatched_under->name; }

std::optional<std::string_view> Ticket::key() const noexcept {
  if (!envelope_->keyed) return std::nullopt;
  return envelope_->key.view();
}

std::optional<std::chrono::nanoseconds> Ticket::timeout() const noexcept {
  if (envelope_->dispatched_under->timeout == kNever) return std::nullopt;
  return envelope_->dispatched_under->timeout;
}

void Ticket::done() noexcept {
  if (envelope_ != nullptr) pipe_->settle(std::exchange(envelope_, nullptr), true);
}

void Ticket::fail() noexcept {
  if (envelope_ != nullptr) pipe_->settle(std::exchange(envelope_, nullptr), false);
}

void Ticket::time_out() noexcept {
  if (envelope_ != nullptr) envelope_->overdue = true;
  fail();
}

Pipe::Pipe(const PipeConfig& config, PipeOptions options)
    : shared_(std::make_unique<scheduling::SharedScheduler>(config, std::move(options))) {}
Pipe::Pipe(Pipe&&) noexcept = default;
Pipe& Pipe::operator=(Pipe&&) noexcept = default;
Pipe::~Pipe() = default;

bool Pipe::offer(PipeMessage&& message) { return shared_->offer(message, true); }
bool Pipe::offer(PipeMessage&& message, const Route& route) {
  return shared_->offer(message, route, true);
}
bool Pipe::try_offer(PipeMessage&& message) { return shared_->offer(message, false); }
bool Pipe::try_offer(PipeMessage&& message, const Route& route) {
  return shared_->offer(message, route, false);
}

RulesetId Pipe::ruleset(std::string_view name) const {
  const scheduling::Rules& rules = shared_->scheduler().rules();
  std::vector<std::string> names;
  for (const scheduling::Ruleset* ruleset : rules.by_index) {
    if (names.emplace_back(rules.node->rulesets[names.size()].name) != name) continue;
    const auto found = std::ranges::find(rules.by_id, ruleset);
    return static_cast<RulesetId>(found - rules.by_id.begin());
  }
  throw Error(ErrorCode::kUsage,
              fmt::format("the pipe has no ruleset '{}'{}", name, suggest(name, names)));
}

inline std::optional<Ticket> Pipe::ticket_for(scheduling::Envelope* envelope) {
  if (envelope == nullptr) return std::nullopt;
  Ticket ticket(*shared_, envelope);
  display(shared_->scheduler(), *envelope);
  return ticket;
}

std::optional<Ticket> Pipe::poll() { return ticket_for(shared_->poll()); }
std::optional<Ticket> Pipe::wait(std::chrono::nanoseconds patience) {
  return ticket_for(shared_->wait(patience));
}

void Pipe::close() noexcept { shared_->close(); }
std::vector<PipeMessage> Pipe::stop() { return shared_->stop(); }
bool Pipe::drained() { return shared_->drained(); }

void Pipe::update(const PipeConfig& config) {
  shared_->exclusively([&](Scheduler& scheduler) { scheduler.update(config); });
}

std::vector<RulesetCounters> Pipe::counters() const { return shared_->scheduler().counters(); }

std::string Pipe::pending(PendingFormat format) {
  const auto gather = [](const Scheduler& scheduler) { return scheduling::PendingList(scheduler); };
  return shared_->exclusively(gather).format(format);
}

}  // namespace weir
