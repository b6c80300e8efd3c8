#include <fmt/core.h>

#include "io/write/quoting.hpp"
#include "load/pipe/dry_run.hpp"
#include "scheduler/config/node.hpp"

namespace weir::load {

void explain_messages(const DryRun& run) {
  const scheduling::NodeConfig& node = *node_of(run.config);
  const scheduling::TimeZone zone(run.time_zone);
  io::MessageReader& reader = run.messages;
  io::LineWriter& output = run.output;

  const auto explain_one = [&](const io::FiledMessage& filed) {
    scheduling::Subject subject(filed.message, system_clock());
    const std::size_t index = node.classify(subject);
    const scheduling::RulesetConfig& rule = node.rulesets[index];
    std::string scratch;
    const std::string* key = rule.key ? rule.key->make(subject, scratch) : nullptr;
    if (subject.was_cut_off()) {
      run.notes(
          fmt::format("warning: {}: {}", reader.place(filed.line), subject.describe_cut_off()));
    }
    const bool is_nohit = index == scheduling::NodeConfig::kNohit;
    output.add_line(fmt::format(
        R"({{"ruleset":{},"key":{},"threshold":{}}})", io::json_text(rule.name),
        key != nullptr ? io::json_text(*key) : "null",
        is_nohit ? "null" : std::to_string(rule.allowance(zone, filed.message.time).threshold)));
  };
  try {
    for (auto filed = reader.next(); filed; filed = reader.next()) {
      for (; filed; filed = reader.next_at_hand()) explain_one(*filed);
      output.flush();
    }
  } catch (const io::Failure&) {
    output.flush();
    throw;
  }
  output.finish();
}

}  // namespace weir::load
