#include <fmt/core.h>

#include "scheduler/config/node.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/pipe/command.hpp"
#include "tools/pipe/line_writer.hpp"
#include "tools/pipe/messages.hpp"
#include "tools/write/quoting.hpp"

namespace weir::tools {

void explain_pipe(const PipeArguments& arguments) {
  const PipeConfig config = load_node(arguments.node, arguments.limits);
  const scheduling::NodeConfig& node = *node_of(config);
  const scheduling::TimeZone zone(arguments.time_zone);
  drain_on_interrupt();
  FilesInUse files;
  files.add_input(arguments.messages, "the input");
  LineWriter output("-", files);
  MessageReader reader(arguments.messages, arguments.read, MessageReader::Times::kUsual);
  warn_of_absent_columns(config, reader.columns());

  const auto explain_one = [&](const FiledMessage& filed) {
    scheduling::Subject subject(filed.message, system_clock());
    const std::size_t index = node.classify(subject);
    const scheduling::RulesetConfig& rule = node.rulesets[index];
    std::string scratch;
    const std::string* key = rule.key ? rule.key->make(subject, scratch) : nullptr;
    if (subject.was_cut_off()) {
      tell(fmt::format("warning: {}: {}", reader.place(filed.line), subject.describe_cut_off()));
    }
    const bool is_nohit = index == scheduling::NodeConfig::kNohit;
    output.add_line(fmt::format(
        R"({{"ruleset":{},"key":{},"threshold":{}}})", json_text(rule.name),
        key != nullptr ? json_text(*key) : "null",
        is_nohit ? "null" : std::to_string(rule.allowance(zone, filed.message.time).threshold)));
  };
  try {
    for (auto filed = reader.next(); filed; filed = reader.next()) {
      for (; filed; filed = reader.next_at_hand()) explain_one(*filed);
      output.flush();
    }
  } catch (const Failure&) {
    output.flush();
    throw;
  }
  output.finish();
}

}  // namespace weir::tools
