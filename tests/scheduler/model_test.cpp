// The Scheduler against a model that searches plain lists. They must choose the same message at
// every step, through random offers, feedback, time and updates.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/effort.hpp"
#include "tests/scheduler/rig.hpp"

namespace weir::test {
namespace {

constexpr int kModelRules = 3;
constexpr int kModelNohit = kModelRules;

struct ModelRule {
  int priority, threshold;
  int early_threshold;    // In the first 40 seconds of the day.
  int timeout, max_wait;  // Seconds; zero for none.
  bool drops;
};

struct ModelMessage {
  int id, rule;
  std::optional<int> key;
  int since;
  bool read = false;
};

struct NaivePipe {
  [[nodiscard]] static bool has_twin(const std::vector<ModelMessage>& list,
                                     const ModelMessage& of) {
    return of.key && std::ranges::any_of(list, [&](const ModelMessage& other) {
             return other.rule == of.rule && other.key == of.key;
           });
  }

  [[nodiscard]] bool is_eligible(const ModelMessage& message) const {
    if (std::ssize(flying) >= slots) return false;
    if (message.rule == kModelNohit) return true;
    const ModelRule& rule = rules[message.rule];
    const auto same_rule = [&](const ModelMessage& other) { return other.rule == message.rule; };
    return !has_twin(flying, message) && std::ranges::count_if(flying, same_rule) <
                                             (now < 40 ? rule.early_threshold : rule.threshold);
  }

  void read_input() {
    for (ModelMessage& message : waiting) {
      if (!cache || message.rule == kModelNohit) return;
      message.read = true;
    }
  }

  bool offer(const ModelMessage& message) {
    if (message.key && rules[message.rule].drops &&
        (has_twin(waiting, message) || has_twin(flying, message))) {
      return false;
    }
    waiting.push_back(message);
    read_input();
    return true;
  }

  void reclaim() {
    std::erase_if(flying, [&](const ModelMessage& message) {
      const int timeout = message.rule == kModelNohit ? 0 : rules[message.rule].timeout;
      return timeout > 0 && now - message.since >= timeout;
    });
  }

  [[nodiscard]] const ModelMessage* choose() const {
    const auto unread =
        std::ranges::find_if(waiting, [](const ModelMessage& m) { return !m.read; });
    if (unread != waiting.end() && (cache || unread == waiting.begin())) {
      return is_eligible(*unread) ? &*unread : nullptr;
    }
    const ModelMessage* best = nullptr;
    const auto rank = [&](const ModelMessage& m) {
      return std::pair(-rules[m.rule].priority, m.rule);
    };
    for (const ModelMessage& message : waiting) {
      if (!message.read || !is_eligible(message)) continue;
      const int max_wait = rules[message.rule].max_wait;
      if (max_wait > 0 && now - message.since >= max_wait) return &message;
      if (best == nullptr || rank(message) < rank(*best)) best = &message;
    }
    return best;
  }

  /// Returns the id, or -1.
  int dispatch() {
    reclaim();
    const ModelMessage* chosen = choose();
    if (chosen == nullptr) return -1;
    flying.push_back(*chosen);
    flying.back().since = now;
    waiting.erase(waiting.begin() + (chosen - waiting.data()));
    read_input();
    return flying.back().id;
  }

  [[nodiscard]] PipeConfig config() const {
    std::string text = fmt::format("'CacheEnabled':{},'Ruleset':[", cache);
    for (int i = 0; i < kModelRules; ++i) {
      const ModelRule& rule = rules[i];
      text += fmt::format(
          "{}{{'Name':'r{}','Priority':{},'Threshold':{},'Timeout':{},'MaxWait':{},'Rate':1e18,'"
          "Burst':9999,"
          "'Duplicates':'{}','ActiveTime':[{{'TimeWindow':[{{'Interval':'0-40','Threshold':{}}}]}}]"
          "}}",
          i == 0 ? "" : ",", i, rule.priority, rule.threshold, rule.timeout, rule.max_wait,
          rule.drops ? "drop" : "hold", rule.early_threshold);
    }
    return pipe_node(text + "]", slots);
  }

  ModelRule rules[kModelRules];
  bool cache;
  int slots;
  int now = 0;
  std::vector<ModelMessage> waiting, flying;
};

class ModelTrial {
 public:
  explicit ModelTrial(unsigned seed)
      : random_(seed), keys_(1 + below(40)), model_{.slots = 1 + below(30)}, rig_(new_config()) {}

  void run() {
    for (int step = 0; step < 600; ++step) {
      const int choice = below(200);
      if (choice < 80) offer();
      if (choice >= 80 && choice < 130) dispatch();
      if (choice >= 130 && choice < 175) give_feedback();
      if (choice >= 175 && choice < 198) pass_time();
      if (choice == 199) update();
    }
    while (model_.now < 40) pass_time();
    while (dispatch() || !rig_.flying.empty()) give_feedback();
    CHECK(std::ssize(dispatched_) == accepted_);
    CHECK(rig_.scheduler.departed() == rig_.scheduler.arrived());
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }

  PipeConfig new_config() {
    model_.cache = below(4) > 0;
    for (ModelRule& rule : model_.rules) {
      rule = {below(3),
              1 + below(12),
              below(4),
              below(4) == 0 ? 1 + below(9) : 0,
              below(3) == 0 ? 1 + below(9) : 0,
              below(6) == 0};
    }
    return model_.config();
  }

  void update() {
    rig_.scheduler.update(new_config());
    model_.read_input();
  }

  void offer() {
    if (!rig_.scheduler.has_room()) return;
    ModelMessage message{
        offered_++, below(15) == 0 ? kModelNohit : below(kModelRules), {}, model_.now};
    if (message.rule != kModelNohit && below(8) > 0) message.key = below(keys_);
    const std::string key = std::to_string(message.key.value_or(0));
    Route route{static_cast<RulesetId>(message.rule == kModelNohit ? 0 : message.rule + 1)};
    if (message.key) route.key = key;
    scheduling::Envelope* envelope = rig_.scheduler.make_envelope();
    envelope->address_to(rig_.scheduler.address_of(route));
    envelope->hash %= 11;  // Different keys must often collide.
    envelope->message.time = message.id;
    const bool accepted = model_.offer(message);
    REQUIRE(rig_.scheduler.admit(envelope) == accepted);
    accepted_ += accepted ? 1 : 0;
  }

  bool dispatch() {
    scheduling::Envelope* envelope = rig_.scheduler.dispatch();
    if (envelope != nullptr) rig_.flying.push_back(envelope);
    const std::int64_t id = envelope != nullptr ? envelope->message.time : -1;
    REQUIRE(id == model_.dispatch());
    REQUIRE(rig_.scheduler.in_flight() == model_.flying.size());
    REQUIRE(rig_.scheduler.waiting() == model_.waiting.size());
    if (envelope != nullptr) REQUIRE(dispatched_.insert(id).second);
    return envelope != nullptr;
  }

  void give_feedback() {
    if (rig_.flying.empty()) return;
    const auto chosen = rig_.flying.begin() + below(static_cast<int>(rig_.flying.size()));
    std::erase_if(model_.flying,
                  [&](const ModelMessage& m) { return m.id == (*chosen)->message.time; });
    rig_.scheduler.settle(*chosen, true);
    rig_.flying.erase(chosen);
  }

  /// A sleeper must be told to wake no later than a message becomes eligible.
  void pass_time() {
    const bool sleeps = below(2) == 0;
    while (sleeps && dispatch()) {
    }
    const Nanos wake = sleeps ? rig_.scheduler.next_event() : Nanos::zero();
    if (sleeps) REQUIRE(wake > rig_.clock.now());
    rig_.clock.advance_to(std::chrono::seconds(++model_.now));
    if (sleeps && dispatch()) REQUIRE(wake <= rig_.clock.now());
  }

  std::mt19937 random_;
  int keys_;
  NaivePipe model_;
  Rig rig_;
  int offered_ = 0;
  int accepted_ = 0;
  std::set<std::int64_t> dispatched_;
};

TEST_CASE("the scheduler chooses as a naive model does") {
  for (unsigned seed = 1; seed <= effort(500U, 50U); ++seed) {
    CAPTURE(seed);
    ModelTrial(seed).run();
  }
}

}  // namespace
}  // namespace weir::test
