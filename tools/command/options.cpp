#include "tools/command/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/buffer.hpp"
#include "io/failure.hpp"
#include "io/read/syntax.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "tools/command/metrics_file.hpp"

namespace weir::tools {
namespace {

using namespace std::chrono_literals;

/// "i2=rest" or "2=rest" as the port and the rest; anything else as no port and the whole.
std::pair<std::optional<std::size_t>, std::string> split_port(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {std::nullopt, text};
  const std::optional<std::size_t> port =
      io::parse_port(fmt::format("{}{}", io::is_digit(text[0]) ? "i" : "", text.substr(0, equals)));
  return {port, port ? text.substr(equals + 1) : text};
}

/// Ticks, or a number and a unit.
Duration duration_of(const std::string& option, const std::string& text, bool may_be_zero) {
  std::int64_t ticks = 0;
  if (io::parse_integer(text, ticks) && ticks >= (may_be_zero ? 0 : 1)) return {ticks, false, text};
  if (const std::optional<Duration> duration = parse_duration(text)) return *duration;
  const bool zero_with_unit = text.size() > 1 && text[0] == '0' && !io::is_digit(text[1]) &&
                              text[1] != '.' && parse_duration(fmt::format("1{}", text.substr(1)));
  if (may_be_zero && zero_with_unit) return {0, true, text};
  throw io::usage_failure(fmt::format("{} takes {}ticks or a duration such as 500ms or 5m, not {}",
                                      option, may_be_zero ? "" : "a positive number of ",
                                      io::shown(text)));
}

void set_width(Workload& workload, const std::string& assignment) {
  const auto [port, value] = split_port(assignment);
  std::int64_t width = 0;
  if (!port || !io::parse_integer(value, width) || width < 1 ||
      std::cmp_greater(width, workload.limits.width)) {
    throw io::usage_failure(
        fmt::format("--width takes a port and a width up to {}, such as i2=3, not {}",
                    workload.limits.width, io::shown(assignment)));
  }
  workload.read.widths[*port] = static_cast<std::size_t>(width);
}

void set_types(io::ReadOptions& read, const std::string& list) {
  const Command::Choices<io::ColumnType> types{{"text", io::ColumnType::kText},
                                               {"number", io::ColumnType::kNumber},
                                               {"integer", io::ColumnType::kInteger},
                                               {"percent", io::ColumnType::kPercent},
                                               {"time", io::ColumnType::kTime}};
  for (const std::string& entry : parse_columns("--types", list)) {
    const std::size_t equals = entry.rfind('=');
    const auto type =
        std::ranges::find(types, io::trimmed(std::string_view(entry).substr(equals + 1)),
                          [](const auto& choice) { return std::string_view(choice.first); });
    if (equals == std::string::npos || equals == 0 || type == types.end()) {
      throw io::usage_failure(
          "--types takes NAME=KIND, where KIND is text, number, integer, percent or time, not " +
          io::shown(entry));
    }
    const std::string name(io::trimmed(std::string_view(entry).substr(0, equals)));
    if (!read.types.emplace(name, type->second).second) {
      throw io::usage_failure("--types is given twice for " + io::shown(name));
    }
  }
}

/// What can be settled only once all arguments are known.
void complete(Workload& workload) {
  if (!workload.formulas.select.empty() && workload.program) {
    workload.inputs.insert(workload.inputs.begin(), *std::exchange(workload.program, std::nullopt));
  }
  if (workload.formulas.select.empty() && !workload.program) {
    throw io::usage_failure("PROGRAM or --select is required (see --help)");
  }
  if (!workload.merged.empty() && !workload.inputs.empty()) {
    throw io::usage_failure("with --input every file needs a port, and " +
                            io::shown(workload.inputs[0]) + " has none");
  }
  const auto require_input = [&](const char* option, std::size_t port) {
    if (std::ranges::any_of(workload.merged,
                            [&](const auto& input) { return input.first == port; }))
      return;
    throw io::usage_failure(fmt::format("{0} i{1}=... needs --input i{1}=FILE", option, port + 1));
  };
  for (const auto& [port, name] : workload.time_columns) require_input("--time", port);
  for (const auto& [port, names] : workload.columns) require_input("--columns", port);
}

}  // namespace

std::vector<std::string> parse_columns(const std::string& option, const std::string& list) {
  io::Buffer text;
  text.append(list);
  const auto rows = io::csv_cursor(',', text.view());
  const io::Record* const row = rows->next();
  const auto is_empty = [](const io::Cell& cell) { return cell.text.empty(); };
  if (row == nullptr || !row->fault.empty() || std::ranges::any_of(row->cells, is_empty)) {
    throw io::usage_failure(option + " takes names between commas, not " + io::shown(list));
  }
  std::vector<std::string> names;
  for (const io::Cell& cell : row->cells) names.emplace_back(cell.text);
  return names;
}

Command::Choices<io::Format> format_choices() {
  return {{"csv", io::Format::kCsv}, {"jsonl", io::Format::kJsonLines}};
}

Option add_formulas(Command& command, Formulas& formulas) {
  command.section("Formulas, in place of PROGRAM");
  const Option select =
      command.repeated("--select", "'NAME = FORMULA'", "An output; may be repeated",
                       [&](const std::string& text) { formulas.select.push_back(text); });
  const Option key =
      command.option("--key", "A,B,...", "Keep state for each value of these columns",
                     [&](const std::string& list) { formulas.key = parse_columns("--key", list); });
  key.needs(select);
  command.text("--where", "FORMULA", "Print only the rows where it is true", formulas.where)
      .needs(select);
  command
      .option("--ttl", "DURATION", "A key starts afresh after so long without a row",
              [&](const std::string& text) {
                formulas.ttl = duration_of("--ttl", text, false).spelling;
              })
      .needs(key);
  return select;
}

void add_limits(Command& command, CommandLimits& limits) {
  command.repeated("--limit", "NAME=VALUE", "Change a limit; `weir run --help` lists them",
                   [&](const std::string& text) { set_limit(limits, text); });
}

void add_syntax(Command& command, io::ReadOptions& read, PlainLines lines) {
  Command::Choices<io::Format> formats = format_choices();
  if (lines == PlainLines::kRead) formats.emplace_back("lines", io::Format::kLines);
  command.choice("--input-format", "(default: as the input begins)", formats, read.format);
  command.choice<char>("--delimiter", "(default: as the input begins)",
                       {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}},
                       read.delimiter);
  command.text("--encoding", "NAME", "Such as windows-1252 or utf-16 (default: UTF-8)",
               read.encoding);
}

void add_date_order(Command& command, io::ReadOptions& read) {
  command.choice<io::DateOrder>("--dates", "How to read 03/04/2024, or a spreadsheet's 45385.5",
                                {{"dmy", io::DateOrder::kDayFirst},
                                 {"mdy", io::DateOrder::kMonthFirst},
                                 {"ymd", io::DateOrder::kYearFirst},
                                 {"serial", io::DateOrder::kSerial}},
                                read.dates);
}

void add_reading(Command& command, Workload& workload, PlainLines lines) {
  io::ReadOptions& read = workload.read;
  command.prepare([&] { read.line_bytes = workload.limits.line_bytes; });
  command.section("Reading");
  command.repeated("--columns", "[PORT=]A,B,...", "The row's values (default: all but the time)",
                   [&](const std::string& text) {
                     const auto [port, list] = split_port(text);
                     std::vector<std::string>& columns =
                         port ? workload.columns[*port] : read.columns;
                     if (!columns.empty())
                       throw io::usage_failure("--columns is given twice; list the names as A,B");
                     columns = parse_columns("--columns", list);
                   });
  command.repeated("--time", "[PORT=]COLUMN", "The time, or none (default: the column of dates)",
                   [&](const std::string& text) {
                     const auto [port, name] = split_port(text);
                     if (name.empty())
                       throw io::usage_failure("--time takes a column, not " + io::shown(text));
                     const bool is_new = port ? workload.time_columns.emplace(*port, name).second
                                              : !std::exchange(read.time_column, name);
                     if (!is_new) throw io::usage_failure("--time is given twice");
                   });
  command.repeated("--types", "NAME=KIND,...", "A column is text, number, integer, percent or time",
                   [&](const std::string& list) { set_types(read, list); });
  command.choice<std::chrono::nanoseconds>(
      "--time-unit", "A tick's length (default: ns for dates and decimals)",
      {{"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}}, read.tick);
  command.option("--timezone", "ZONE", "For dates that name none (default: UTC)",
                 [&](const std::string& name) { read.zone = io::Zone(workload.time_zone = name); });
  command.flag("--sort", "Put all rows in time order first, those of a pipe too", workload.sort);
  command.option(
      "--lateness", "DURATION", "Let rows wait so long to be put in order; skip later ones",
      [&](const std::string& text) { workload.lateness = duration_of("--lateness", text, true); });
  command.choice<OnLate>("--late", "For a row that is too late to be put in order (default: stop)",
                         {{"stop", OnLate::kStop}, {"skip", OnLate::kSkip}}, workload.late);
  command.choice<Order>(
      "--order", "Which rows are late (default: per-key)",
      {{"per-key", Order::kPerKey}, {"strict", Order::kStrict}, {"arrival", Order::kArrival}},
      workload.order);
  add_syntax(command, read, lines);
  command.choice<io::DecimalMark>(
      "--decimal", "The decimal mark (default: as the first rows show)",
      {{"point", io::DecimalMark::kPoint}, {"comma", io::DecimalMark::kComma}}, read.decimal);
  command.flag("--thousands", "Read 1,234 and 1.234.567 as whole numbers", read.thousands);
  add_date_order(command, read);
  command.repeated("--width", "PORT=N", "A port's values a message (default: as its first has)",
                   [&](const std::string& text) { set_width(workload, text); });
  command.flag("--skip-bad-rows", "Go on past rows that cannot be read", read.skip_bad_rows);
}

Option add_workload(Command& command, Workload& workload, const std::string& input_help) {
  command.text("PROGRAM", "", "The program, as JSON; left out with --select", workload.program);
  const Option inputs = command.rest("INPUT", input_help, workload.inputs);
  add_limits(command, workload.limits);
  add_formulas(command, workload.formulas);
  add_reading(command, workload);
  command.prepare([&] { complete(workload); });
  return inputs;
}

Option add_merged_inputs(Command& command, Workload& workload) {
  return command.repeated(
      "--input", "PORT=FILE", "In place of INPUT: merge files by time; may be repeated",
      [&](const std::string& text) {
        const auto [port, path] = split_port(text);
        if (!port || path.empty()) {
          throw io::usage_failure("--input takes a port and a file, such as i2=quotes.csv, not " +
                                  io::shown(text));
        }
        workload.merged.emplace_back(*port, path);
      });
}

void add_execution(Command& command, Execution& execution) {
  command.section("Running");
  command.count("--workers",
                fmt::format("Threads that share the keys (default: {})", execution.workers),
                execution.workers, 0, kMostWorkers);
  command.count("--batch", fmt::format("Rows in one push (default: {})", execution.batch),
                execution.batch, 1);
  command.text("--stats", "FILE", "Write counts and speed as JSON", execution.stats);
  add_metrics_options(command, execution.metrics, execution.metrics_keys);
}

}  // namespace weir::tools
