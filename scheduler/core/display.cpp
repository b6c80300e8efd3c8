#include "scheduler/core/display.hpp"

#include <fmt/core.h>

#include <array>

#include "scheduler/config/text.hpp"

namespace weir::scheduling {
namespace {

constexpr std::int64_t kShowBody = 1;
constexpr std::int64_t kShowDate = 2;
constexpr std::int64_t kShowSize = 4;
constexpr std::int64_t kShowProperties = 64;
constexpr std::int64_t kShowTimestamp = 2048;

struct HeaderBit {
  std::int64_t bit;
  const char* name;
};

constexpr HeaderBit kHeaderBits[] = {
    {kShowDate, "JMSDate"},   {8, "JMSDestination"},       {16, "JMSMessageID"},
    {32, "JMSCorrelationID"}, {128, "JMSExpiration"},      {256, "JMSPriority"},
    {512, "JMSDeliveryMode"}, {1024, "JMSXDeliveryCount"}, {kShowTimestamp, "JMSTimestamp"},
    {4096, "JMSType"},        {8192, "JMSReplyTo"},        {16384, "JMSFamily"},
    {32768, "JMSAge"}};

/// "a: 1 ~ b: 2"
struct FieldList {
  void add(std::string_view name, std::string_view value) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : " ~ ", name, value);
  }
  void add(Subject& subject, const Property& property) {
    if (const std::string* value = subject.find(property)) add(property.name, *value);
  }

  std::string text;
};

/// Copies `text`, but for the ASCII characters that `escape` has a replacement for. A stray byte
/// becomes U+FFFD.
template <class Escape>
std::string escaped(std::string_view text, Escape escape) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const bool is_stray = length == 1 && static_cast<unsigned char>(text[0]) >= 0x80;
    const std::string replacement = is_stray ? "\xEF\xBF\xBD" : length == 1 ? escape(text[0]) : "";
    out += replacement.empty() ? text.substr(0, length) : replacement;
    text.remove_prefix(length);
  }
  return out;
}

std::string json_string(std::string_view text) {
  return '"' +
         escaped(text,
                 [](char c) {
                   if (c == '"' || c == '\\') return std::string{'\\', c};
                   return c < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string();
                 }) +
         '"';
}

std::string xml_text(std::string_view text) {
  return escaped(printable(text), [](char c) -> std::string {
    return c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "";
  });
}

}  // namespace

std::string display_line(const std::string& node, const Envelope& envelope, const Clock& clock) {
  const Display& display = envelope.dispatched_under->display;
  const PipeMessage& message = envelope.message;
  const std::int64_t mask = display.mask & ((display.mask & kShowDate) != 0 ? ~kShowTimestamp : ~0);
  Subject subject(message, clock);
  FieldList fields;
  for (const auto& [bit, name] : kHeaderBits) {
    if ((mask & bit) != 0) fields.add(subject, Property(name));
  }
  if ((mask & kShowSize) != 0) fields.add("size", std::to_string(message.body.size()));
  if ((mask & kShowProperties) != 0) {
    for (const auto& [name, value] : message.properties) {
      if (!name.starts_with("JMS")) fields.add(name, value);
    }
  } else if (mask > 1) {
    for (const Property& property : display.properties) fields.add(subject, property);
  }
  if ((mask & kShowBody) != 0) fields.add("body", message.body);
  return printable(fmt::format("{}: {} dispatched a message{}{}", node,
                               envelope.dispatched_under->name, fields.text.empty() ? "" : ": ",
                               fields.text));
}

PendingList::PendingList(const Scheduler& scheduler) {
  const NodeConfig& node = *scheduler.rules().node;
  const auto add = [&](const Envelope& envelope, const char* status, const std::string& link,
                       std::int64_t time) {
    Subject subject(envelope.message, scheduler.clock());
    FieldList summary;
    for (const Property& property : node.rulesets[NodeConfig::kNohit].display.properties) {
      summary.add(subject, property);
    }
    rows_.push_back(
        {envelope.cell, status, envelope.ruleset->config->name, link, time, summary.text});
  };
  for (const Envelope* envelope : scheduler.flying()) {
    const std::uint64_t slot = node.out.first_slot + envelope->slot;
    add(*envelope, "PROPAGATING", fmt::format("{}:{}", node.out.name, slot),
        envelope->dispatched_ms);
  }
  for (const Envelope* envelope : scheduler.cached()) {
    add(*envelope, "PENDING", "-", envelope->message.time);
  }
}

std::string PendingList::format(PendingFormat format) const {
  std::string text;
  for (std::size_t id = 0; id < rows_.size(); ++id) {
    const Row& row = rows_[id];
    const std::string time = format_date(row.time);
    if (format == PendingFormat::kJson) {
      text += fmt::format(
          R"({}{{"ID":{},"CellID":{},"Status":"{}","Rule":{},"OutLink":{},"Time":"{}","Summary":{}}})",
          id == 0 ? "" : ",", id, row.cell, row.status, json_string(row.rule),
          json_string(row.out_link), time, json_string(row.summary));
    } else if (format == PendingFormat::kXml) {
      text += fmt::format(
          "<Record><ID>{}</ID><CellID>{}</CellID><Status>{}</Status><Rule>{}</Rule>"
          "<OutLink>{}</OutLink><Time>{}</Time><Summary>{}</Summary></Record>",
          id, row.cell, row.status, xml_text(row.rule), xml_text(row.out_link), time,
          xml_text(row.summary));
    } else {
      text += printable(fmt::format("{} {} {} {} {} {} {}", id, row.cell, row.status, row.rule,
                                    row.out_link, time, row.summary)) +
              '\n';
    }
  }
  if (format == PendingFormat::kJson) return '[' + text + "]\n";
  if (format == PendingFormat::kXml) return "<Pending>" + text + "</Pending>\n";
  return "ID CellID Status Rule OutLink Time Summary\n" + text;
}

}  // namespace weir::scheduling
