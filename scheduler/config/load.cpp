#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "scheduler/config/member.hpp"
#include "scheduler/config/node.hpp"
#include "support/read_file.hpp"
#include "weir/token_bucket.hpp"

namespace weir {
namespace scheduling {
namespace {

constexpr std::int64_t kMostSlots = INT32_MAX;

Pattern load_pattern(const Member& member) {
  return member.parsed([](const std::string& text) { return Pattern(text); });
}

Ranges load_ranges(const Member& list) {
  const std::vector<Member> items = list.items();
  Ranges ranges(std::ranges::any_of(
      items, [](const Member& item) { return item.text().find('.') != std::string::npos; }));
  for (const Member& item : items) item.parsed([&](const std::string& text) { ranges.add(text); });
  return ranges;
}

void load_property_groups(const Member& list, std::vector<Selector::Group>& groups) {
  for (const Member& item : list.items()) {
    Selector::Group& group = groups.emplace_back();
    for (const auto& [name, test] : item.members()) {
      if (test.json().is_array()) {
        group.push_back({Property(name), load_ranges(test)});
      } else {
        group.push_back({Property(name), load_pattern(test)});
      }
    }
  }
}

/// A bit for each item from `least` to `most`; all bits if there is no list.
std::uint32_t load_days(const Member& list, int least, int most) {
  std::uint32_t bits = list ? 0 : UINT32_MAX;
  for (const Member& item : list.items()) {
    const std::int64_t day = item.integer();
    if (day >= least && day <= most) bits |= 1U << day;
  }
  return bits;
}

std::optional<KeyRule> load_key(Section& section) {
  const Member key_template = section["KeyTemplate"];
  const Member substitution = section["KeySubstitution"];
  if (!key_template) return std::nullopt;
  return KeyRule(key_template.text(),
                 substitution ? substitution.parsed(parse_substitution) : Rewrite());
}

Display load_display(Section& section, Display display) {
  display.mask = section["DisplayMask"].integer_or(display.mask);
  if (const Member names = section["StringProperty"]) {
    display.properties.clear();
    for (const auto& [name, unused] : names.members()) display.properties.emplace_back(name);
  }
  return display;
}

std::int64_t load_slots(const Member& member, std::int64_t otherwise) {
  const std::int64_t slots = member.positive_or(otherwise);
  if (slots > kMostSlots) member.fail(fmt::format("is above the limit of {}", kMostSlots));
  return slots;
}

class NodeLoader {
 public:
  explicit NodeLoader(const Json& json) : top_(Member(&json, "the configuration"), "") {}

  NodeConfig load() && {
    node_.name = top_["Name"].text();
    for (const char* label : {"ClassName", "Operation", "LinkName", "Description"}) top_[label];
    for (const char* unused :
         {"WaitTime", "Debug", "BufferSize", "XAMode", "CheckpointExpiration"}) {
      static_cast<void>(top_[unused].integer_or(0));
    }
    node_.capacity = load_slots(top_["Capacity"], 1);
    load_out_link();
    if (const Member cache = top_["CacheEnabled"]) {
      node_.cache_enabled = lower_case(cache.text()) != "false";
    }
    load_rulesets();
    share_tests();
    load_pace();
    top_.warn_of_misspellings(node_.warnings);
    check_capacity();
    return std::move(node_);
  }

 private:
  void load_out_link() {
    const Member list = top_["OutLink"];
    if (list.json().empty()) list.fail("must name a link");
    const Member link = list.items().front();
    node_.out.slots = node_.capacity;
    if (!link.json().is_object()) {
      node_.out.name = link.text();
      return;
    }
    Section section(link);
    node_.out.name = section["Name"].text();
    const std::int64_t slots = load_slots(section["Capacity"], static_cast<int>(node_.capacity));
    node_.out.slots = slots;
    if (const Member partition = section["Partition"]) {
      const std::string text = partition.text();
      std::string_view rest = text;
      const auto offset = read_integer(without_spaces(take_until(rest, ',')));
      const auto count = rest.empty() ? 1 : read_integer(without_spaces(rest));
      if (!offset || !count || *offset < 0 || *count < 0)
        partition.fail("must be offset or offset,n");
      if (*offset >= slots || *count > slots - *offset) {
        partition.fail(fmt::format("does not fit the link's {} slots", slots));
      }
      node_.out.first_slot = *offset;
      node_.out.slots = *count > 0 ? *count : slots - *offset;
    }
    section.warn_of_misspellings(node_.warnings);
  }

  void load_rulesets() {
    node_.rulesets.push_back(
        {.name = "nohit", .threshold = INT64_MAX, .display = load_display(top_, {})});
    const auto most = static_cast<std::size_t>(top_["MaxNumberRule"].positive_or(512));
    std::set<std::string> names{"nohit"};
    for (const Member& item : top_["Ruleset"].items()) {
      const Member object = item.json().is_string() ? top_[item.text()] : item;
      if (!object) item.fail("names no member of the configuration");
      const std::string name = Section(object)["Name"].text();
      if (!names.insert(name).second) {
        node_.warnings.push_back(
            fmt::format("{} is skipped: the name '{}' is taken", item.place(), name));
        continue;
      }
      if (node_.rulesets.size() == most) {
        reject(fmt::format("{}: there are more rulesets, with nohit, than MaxNumberRule ({})",
                           item.place(), most));
      }
      node_.rulesets.push_back(load_ruleset(Section(object, fmt::format("ruleset '{}': ", name))));
    }
  }

  void share_tests() {
    std::vector<Selector*> selectors;
    selectors.reserve(node_.rulesets.size());
    for (RulesetConfig& rule : node_.rulesets) selectors.push_back(&rule.selector);
    share_equal_tests(selectors);
  }

  RulesetConfig load_ruleset(Section section) {
    RulesetConfig rule;
    rule.name = section["Name"].text();
    rule.priority = section["Priority"].integer_or(0);
    rule.threshold = section["Threshold"].positive_or(1);
    for (const Member& entry : section["ActiveTime"].items()) {
      rule.active_time.push_back(load_active_entry(Section(entry)));
    }
    load_property_groups(section["JMSPropertyGroup"], rule.selector.by_properties);
    load_property_groups(section["XJMSPropertyGroup"], rule.selector.excluded);
    load_body_groups(section["PatternGroup"], rule.selector.by_body);
    load_body_groups(section["XPatternGroup"], rule.selector.excluded);
    rule.key = load_key(section);
    rule.display = load_display(section, node_.rulesets.front().display);
    load_extensions(section, rule);
    section.warn_of_misspellings(node_.warnings);
    return rule;
  }

  /// The members that PipeNode does not have.
  void load_extensions(Section& section, RulesetConfig& rule) {
    const Member rate = section["Rate"];
    if (const Member burst = section["Burst"]) {
      if (burst.integer() < 1) burst.fail("must be at least 1");
      if (!rate) node_.warnings.push_back(burst.place() + " has no effect without a Rate");
      rule.burst = burst.integer();
    }
    if (rate) {
      rule.rate = read_real(without_spaces(rate.text())).value_or(0);
      try {
        static_cast<void>(TokenBucket(rule.rate, rule.burst));
      } catch (const Error&) {
        rate.fail("must be a number of messages a second, from 1e-9 to 1e18");
      }
    }
    rule.timeout = section["Timeout"].duration();
    rule.max_wait = section["MaxWait"].duration();
    if (const Member duplicates = section["Duplicates"]) {
      const std::string choice = lower_case(duplicates.text());
      if (choice != "hold" && choice != "drop") duplicates.fail("must be hold or drop");
      rule.drops_duplicates = choice == "drop";
    }
  }

  void load_body_groups(const Member& list, std::vector<Selector::Group>& groups) {
    for (const Member& item : list.items()) {
      Section section(item);
      Selector::Group& group = groups.emplace_back();
      for (const Member& pattern : section["Pattern"].items()) {
        group.push_back({std::nullopt, load_pattern(pattern)});
      }
      section.warn_of_misspellings(node_.warnings);
    }
  }

  ActiveEntry load_active_entry(Section section) {
    ActiveEntry entry;
    entry.weekdays = load_days(section["WeekDay"], 0, 7);
    entry.weekdays |= entry.weekdays >> 7 & 1;  // Both 0 and 7 are Sunday.
    entry.month_days = load_days(section["MonthDay"], 1, 31);
    entry.months = load_days(section["Month"], 1, 12);
    if (const Member start = section["StartTime"]) entry.start_ms = start.parsed(parse_instant);
    if (const Member stop = section["StopTime"]) entry.stop_ms = stop.parsed(parse_instant);
    for (const Member& item : section["Blackout"].items()) {
      entry.blackouts.push_back(item.parsed(Blackout::parse));
    }
    for (const Member& item : section["TimeWindow"].items()) {
      Section fields(item);
      TimeWindow& window = entry.windows.emplace_back();
      window.interval = fields["Interval"].parsed(Interval::parse);
      if (const Member threshold = fields["Threshold"]) window.threshold = threshold.integer();
      fields.warn_of_misspellings(node_.warnings);
    }
    section.warn_of_misspellings(node_.warnings);
    return entry;
  }

  void load_pace() {
    constexpr std::int64_t kMostSeconds = 1'000'000'000;
    const std::int64_t throughput = top_["Throughput"].integer_or(0);
    const Member heartbeat = top_["Heartbeat"];
    if (heartbeat.integer_or(0) > kMostSeconds) {
      heartbeat.fail(fmt::format("is above the limit of {} seconds", kMostSeconds));
    }
    node_.pace.heartbeat = std::chrono::seconds(heartbeat.positive_or(60));
    if (const Member log = top_["StatsLog"]) node_.stats_log = log.text();
    node_.timestamp = load_key(top_);
    if (const Member pattern = top_["TimePattern"]) {
      node_.time_pattern =
          pattern.parsed([](const std::string& text) { return DatePattern(text); });
    }

    if (node_.cache_enabled || node_.rulesets.size() > 1) {
      if (throughput == 0) return;
      node_.warnings.emplace_back(
          "Throughput has no effect unless CacheEnabled is false and there is no Ruleset");
    } else if (throughput >= 0) {
      node_.pace.mode = Pace::Mode::kSessions;
      node_.pace.per_session = throughput;
    } else {
      node_.pace.mode = heartbeat.integer_or(60) == 0 ? Pace::Mode::kOriginalIntervals
                                                      : Pace::Mode::kRandomIntervals;
    }
  }

  void check_capacity() {
    std::uint64_t sum = 0;
    for (std::size_t index = 1; index < node_.rulesets.size(); ++index) {
      std::int64_t most = node_.rulesets[index].threshold;
      for (const ActiveEntry& entry : node_.rulesets[index].active_time) {
        for (const TimeWindow& window : entry.windows) {
          most = std::max(most, window.threshold.value_or(0));
        }
      }
      sum += std::min(most, kMostSlots);
    }
    if (node_.capacity >= sum) return;
    node_.warnings.push_back(fmt::format(
        "Capacity is {}, too small for thresholds that add up to {}: it bounds the messages in "
        "flight and those that wait, together",
        node_.capacity, sum));
  }

  Section top_;
  NodeConfig node_;
};

}  // namespace
}  // namespace scheduling

PipeConfig::PipeConfig(std::shared_ptr<const scheduling::NodeConfig> node) noexcept
    : node_(std::move(node)) {}

PipeConfig PipeConfig::parse(std::string_view json, const Limits& limits) {
  const Json parsed = parse_json(json, limits, "the configuration");
  return PipeConfig(
      std::make_shared<const scheduling::NodeConfig>(scheduling::NodeLoader(parsed).load()));
}

PipeConfig PipeConfig::load(const std::string& path, const Limits& limits) {
  const std::string text = read_file(path, limits.program_bytes);
  try {
    return parse(text, limits);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", path, error.what()));
  }
}

const std::string& PipeConfig::name() const noexcept { return node_->name; }
std::size_t PipeConfig::capacity() const noexcept { return node_->capacity; }

std::set<std::string> PipeConfig::properties_read() const { return node_->properties_read(); }

bool PipeConfig::paces_nohit() const noexcept {
  using Mode = scheduling::Pace::Mode;
  const scheduling::Pace& pace = node_->pace;
  return pace.mode != Mode::kNone && (pace.mode != Mode::kSessions || pace.per_session > 0);
}

bool PipeConfig::paces_by_time() const noexcept {
  return node_->pace.mode == scheduling::Pace::Mode::kOriginalIntervals && !node_->timestamp;
}

std::span<const std::string> PipeConfig::warnings() const noexcept { return node_->warnings; }

const std::shared_ptr<const scheduling::NodeConfig>& node_of(const PipeConfig& config) noexcept {
  return config.node_;
}

}  // namespace weir
