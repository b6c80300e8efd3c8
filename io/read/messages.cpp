#include "io/read/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/failure.hpp"
#include "io/read/asides.hpp"
#include "io/read/fields.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "io/text/times.hpp"

namespace weir::io {
namespace {

constexpr std::string_view kPropertiesField = "properties";

bool is_frame_field(std::string_view name) {
  return name == "time" || name == "body" || name == "service_ms";
}

}  // namespace

MessageReader::MessageReader(const std::string& path, const ReadOptions& options, Times times)
    : input_(path, options, Syntax::kObjects), options_(options), times_(times) {
  const std::vector<std::string>& names = input_.syntax().names;
  const std::optional<TimeColumn> time = names.empty() ? std::nullopt : find_time();
  if (!time) return;
  time_name_ = names[time->field];
  if (time->day_field) day_name_ = names[*time->day_field];
  holds_dates_ = time->holds_dates;
}

// A message's `time` is milliseconds by definition, so no date among its properties outranks it.
std::optional<TimeColumn> MessageReader::find_time() const {
  const std::vector<std::string>& names = input_.syntax().names;
  if (options_.time_column) {
    const std::optional<std::size_t> field = find_field(input_, names, *options_.time_column);
    if (!field) throw no_such_column(ExitStatus::kUsage, input_, *options_.time_column);
    return time_in(input_, options_, *field);
  }
  if (times_ == Times::kOptional) {
    const std::optional<std::size_t> field = find_field(input_, names, time_name_);
    return field ? std::optional(time_in(input_, options_, *field)) : std::nullopt;
  }
  if (const std::optional<std::size_t> usual = usual_time_name(input_, names)) {
    if (const TimeColumn time = time_in(input_, options_, *usual); !time.holds_dates) return time;
  } else if (times_ != Times::kRequired) {
    return std::nullopt;
  }
  return choose_time(input_, options_, [](std::size_t) { return Role::kUnnamed; });
}

std::string MessageReader::heading() const {
  return input_.syntax().header.empty() ? "" : input_.syntax().header + '\n';
}

std::string MessageReader::place(std::uint64_t line) const {
  return fmt::format("{}, line {}", input_.name(), line);
}

void MessageReader::refuse(std::string_view cause) const {
  throw BadMessage(ExitStatus::kFailed, fmt::format("{}: {}", place(line_), cause));
}

const Record* MessageReader::next_record(bool may_read) {
  for (;;) {
    if (const Record* record = cursor_ ? cursor_->next() : nullptr) {
      if (trimmed(record->text).empty() || repeats_header(input_.syntax(), *record)) continue;
      const auto start = static_cast<std::size_t>(record->text.data() - block_.view().data());
      line_ += count_line_ends(block_.view().substr(counted_to_, start - counted_to_));
      counted_to_ = start;
      last_record_ = record->text;
      return record;
    }
    cursor_.reset();
    if (!may_read || !input_.wait()) return nullptr;
    line_ = input_.take(block_);
    counted_to_ = 0;
    cursor_ = is_json()  ? named_cursor(kPropertiesField, block_.view())
              : is_csv() ? csv_cursor(input_.syntax().delimiter, block_.view())
                         : line_cursor(block_.view());
  }
}

std::optional<FiledMessage> MessageReader::next() {
  const Record* record = next_record(true);
  return record != nullptr ? std::optional(convert(*record)) : std::nullopt;
}

std::optional<FiledMessage> MessageReader::next_at_hand() {
  const Record* record = next_record(false);
  return record != nullptr ? std::optional(convert(*record)) : std::nullopt;
}

std::optional<std::string_view> MessageReader::skip() {
  const Record* record = next_record(true);
  return record != nullptr ? std::optional(record->text) : std::nullopt;
}

FiledMessage MessageReader::convert(const Record& record) {
  if (!record.fault.empty()) refuse(record.fault);
  FiledMessage filed{.line = line_, .text = record.text};
  time_text_ = day_text_ = {};
  if (is_json()) {
    read_object(record, filed);
  } else if (is_csv()) {
    read_row(record, filed);
  } else {
    filed.message.body = record.text;
    filed.message.properties.emplace_back("body", record.text);
  }
  if (time_text_.empty()) {
    if (times_ == Times::kRequired) {
      refuse("the message has no " + shown(time_name_) + " (--time names its time)");
    }
    filed.message.time =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  } else if (day_name_) {
    std::string joined;
    join_day_and_clock(day_text_, time_text_, joined);
    filed.message.time = read_time(joined);
  } else {
    filed.message.time = read_time(time_text_);
  }
  return filed;
}

void MessageReader::read_row(const Record& record, FiledMessage& filed) {
  const std::vector<std::string>& names = input_.syntax().names;
  const auto is_filled = [](const Cell& cell) { return !cell.text.empty(); };
  const std::size_t shared = std::min(names.size(), record.cells.size());
  const auto is_named = [](const std::string& name) { return !name.empty(); };
  if (std::any_of(record.cells.begin() + static_cast<std::ptrdiff_t>(shared), record.cells.end(),
                  is_filled) ||
      std::any_of(names.begin() + static_cast<std::ptrdiff_t>(shared), names.end(), is_named)) {
    refuse(fmt::format("the row has {}, and the header {}", counted(record.cells.size(), "cell"),
                       names.size()));
  }
  for (std::size_t field = 0; field < shared; ++field) {
    read_special(names[field], record.cells[field].text, filed);
    if (is_named(names[field]))
      filed.message.properties.emplace_back(names[field], record.cells[field].text);
  }
}

void MessageReader::read_object(const Record& record, FiledMessage& filed) {
  const auto properties = std::ranges::find_if(
      record.named, [](const NamedCell& field) { return field.name == kPropertiesField; });
  const bool has_properties = properties != record.named.end();
  if (has_properties && properties->cell.type != Cell::kAbsent && properties->cell.text != "{}") {
    refuse("'properties' must be an object, not " + shown(properties->cell.text));
  }
  const bool is_flat =
      !has_properties && !std::ranges::all_of(record.named, [](const NamedCell& field) {
        return is_frame_field(field.name);
      });
  for (const auto& [name, cell, is_inner] : record.named) {
    if (cell.type == Cell::kAbsent) continue;
    if (!is_inner) read_special(name, cell.text, filed);
    if (is_inner || is_flat) filed.message.properties.emplace_back(name, cell.text);
  }
}

void MessageReader::read_special(std::string_view name, std::string_view text,
                                 FiledMessage& filed) {
  constexpr double kLongestServiceMs = 1e12;
  if (same_name(name, "body")) filed.message.body = text;
  if (text.empty()) return;
  if (same_name(name, time_name_)) {
    time_text_ = trimmed(text);
  } else if (name == day_name_) {
    day_text_ = trimmed(text);
  } else if (times_ == Times::kRequired && same_name(name, "service_ms")) {
    double ms = 0;
    if (!parse_number(trimmed(text), ms) || !(ms >= 0 && ms <= kLongestServiceMs)) {
      refuse(fmt::format("service_ms {} is not a number from 0 to 1e12", shown(text)));
    }
    filed.service = std::chrono::nanoseconds(std::llround(ms * 1e6L));
  }
}

std::int64_t MessageReader::read_time(std::string_view text) {
  std::int64_t ms = 0;
  Date date;
  const bool is_date = holds_dates_ && scan_date(text, date);
  if (double number = 0; !is_date) {
    if (parse_integer(text, ms)) return ms;
    if (parse_number(text, number) && std::abs(number) < kExactIntegers)
      return std::llround(number);
  }
  const std::optional<TimeForm> form = is_date ? TimeForm::kDate : time_form(text);
  const char* cause = "is neither milliseconds since 1970 nor a date";
  if (form == TimeForm::kDate || form == TimeForm::kClock) {
    const TimeStyle style{*form, std::chrono::milliseconds(1), options_.dates};
    cause = TimeParser(style, options_.zone).parse(text, ms);
  }
  if (cause != nullptr)
    refuse(fmt::format("column {}: {} {}", shown(time_name_), shown(text), cause));
  return ms;
}

void warn_of_absent_columns(const PipeConfig& config, std::span<const std::string> columns,
                            const Notes& notes) {
  if (columns.empty()) return;
  for (const std::string& name : config.properties_read()) {
    if (std::ranges::find(columns, name) != columns.end()) continue;
    notes("warning: the pipe's rules read " + shown(name) + ", which is not among the columns" +
          suggestion(name, columns));
  }
}

void warn_of_absent_columns(const PipeConfig& config, const Schema& schema, const Notes& notes) {
  std::vector<std::string> names;
  for (const std::vector<Column>& port : schema.ports) {
    for (const Column& column : port) names.push_back(column.name);
  }
  warn_of_absent_columns(config, names, notes);
}

}  // namespace weir::io
