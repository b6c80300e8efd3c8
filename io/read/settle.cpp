#include "io/read/settle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "io/failure.hpp"
#include "io/read/fields.hpp"
#include "io/read/table_survey.hpp"
#include "io/text/names.hpp"
#include "weir/error.hpp"

namespace weir::io {
namespace {

using Names = std::vector<std::string>;

/// Collects a Layout's columns and the evidence for their forms.
class Survey {
 public:
  Survey(const ReadOptions& options, const Consumer& consumer)
      : options_(&options),
        consumer_(consumer),
        evidence_(consumer.ports.size()),
        chosen_(consumer.ports.size()) {
    for (const Consumer::InputPort& port : consumer.ports) layout_.ports.push_back({port.type});
    for (const auto& [port, width] : options.widths) {
      if (port >= layout_.ports.size() || !is_vector(layout_.ports[port].type)) {
        throw usage_failure(fmt::format("--width: the program has no vector port i{}", port + 1));
      }
      number_columns(port, width);
    }
  }

  /// Takes an input's columns for its port, and returns a layout that has only its time column.
  Layout read(Input& input, std::span<const std::string> paths, const ReadOptions& options) {
    options_ = &options;
    times_ = {};
    layout_.time_name = "time";
    layout_.time_field = 0;
    layout_.time_is_guess = false;
    layout_.review_time = nullptr;
    layout_.reviewed_input = input.name();
    if (input.syntax().kind == Syntax::kMessages) {
      read_messages(input, paths);
    } else if (input.syntax().names.empty()) {
      take_names_from_options();
    } else {
      read_table(input, paths);
    }
    return {.time_name = layout_.time_name,
            .time_field = layout_.time_field,
            .time = times_.style(options.tick, options.dates),
            .time_is_guess = layout_.time_is_guess,
            .review_time = layout_.review_time,
            .reviewed_input = layout_.reviewed_input};
  }

  void take_names_from_options() {
    has_all_names_ = false;
    if (options_->time_column) layout_.time_name = *options_->time_column;
    if (!options_->columns.empty()) name_columns(table_port(), options_->columns);
    chosen_[table_port()] = !options_->columns.empty();
  }

  Layout finish(TimeStyle time) && {
    guess_other_widths();
    for (const auto& stated : options_->types) {
      const std::string& name = stated.first;
      const auto is_meant = [&](const std::string& other) { return same_name(other, name); };
      if (has_all_names_ && std::ranges::none_of(all_names_, is_meant)) {
        throw usage_failure(
            fmt::format("--types: there is no column {}{}", shown(name),
                        suggestion(name, Names(all_names_.begin(), all_names_.end()))));
      }
    }
    layout_.time = time;
    const Schema numbers = layout_.schema();
    const std::vector<std::vector<Use>> uses = uses_of(numbers);
    for (std::size_t p = 0; p < layout_.ports.size(); ++p) {
      PortLayout& port = layout_.ports[p];
      for (std::size_t i = 0; i < port.columns.size(); ++i) {
        ColumnLayout& column = port.columns[i];
        column.use = uses[p][i];
        if (column.use.computed && column.type == ColumnType::kText) {
          throw usage_failure(fmt::format("--types calls {} text, but the program computes with it",
                                          shown(column.name)));
        }
        evidence_[p][i].settle(column, port.type);
      }
      port.open_ended = is_vector(port.type) && !chosen_[p] && would_read_more(numbers, p);
    }
    return std::move(layout_);
  }

 private:
  [[nodiscard]] std::size_t table_port() const { return options_->port.value_or(0); }

  void read_table(Input& input, std::span<const std::string> paths) {
    const std::size_t port = table_port();
    TableSurvey table = survey_table(input, paths, *options_, consumer_);
    Names names;
    names.reserve(table.fields.size());
    for (const std::size_t field : table.fields) names.push_back(table.names[field]);
    if (names.empty() && options_->depth == Depth::kValues) {
      throw run_failure(input.name() + " has no column besides its time");
    }
    if (table.time) {
      layout_.time_name = table.names[table.time->field];
      layout_.time_field = table.time->field;
      layout_.time_is_guess = table.time->is_guess;
    }
    times_ = table.times;
    layout_.review_time = std::move(table.review_time);
    layout_.delimiter = input.syntax().delimiter;
    layout_.mark = input.syntax().mark;
    name_columns(port, names);
    chosen_[port] = !options_->columns.empty();
    for (std::size_t i = 0; i < names.size(); ++i) {
      layout_.ports[port].columns[i].field = table.fields[i];
      evidence_[port][i] = table.evidence[table.fields[i]];
    }
    all_names_.insert(table.names.begin(), table.names.end());
  }

  void read_messages(const Input& input, std::span<const std::string> paths) {
    if (options_->time_column || !options_->columns.empty()) {
      throw usage_failure(input.name() +
                          " holds messages, and --time and --columns are for tables");
    }
    const auto rows = cursor(input.syntax(), input.sample());
    bool is_first = true;
    while (const Record* row = rows->next()) {
      if (!row->fault.empty()) continue;
      times_.add(trimmed(row->cells[0].text));
      add_message(*row, std::exchange(is_first, false) || !input.is_live());
    }
    all_names_.emplace("time");
    state_time_type(stated_type(*options_, {"time"}, 0), times_);
    if (!widths_known()) {
      look_ahead(paths, *options_, input.syntax(), [&](const Record& row) {
        add_message(row, true);
        return widths_known();
      });
    }
  }

  void name_columns(std::size_t port, const Names& names) {
    if (!is_vector(layout_.ports[port].type) && names.size() != 1) {
      throw usage_failure(fmt::format(
          "the program takes one value a row; pick one of {} with --columns", listed(names)));
    }
    layout_.ports[port].columns.clear();
    for (std::size_t i = 0; i < names.size(); ++i) {
      layout_.ports[port].columns.push_back(
          {.name = names[i], .type = stated_type(*options_, names, i)});
    }
    all_names_.insert(names.begin(), names.end());
    evidence_[port].assign(names.size(), {});
  }

  void number_columns(std::size_t port, std::size_t width) {
    const bool vector = is_vector(layout_.ports[port].type);
    Names names;
    for (std::size_t i = 0; i < width; ++i)
      names.push_back(vector ? fmt::format("x{}", i) : "value");
    name_columns(port, names);
  }

  void add_message(const Record& row, bool may_choose_text) {
    const std::size_t number = options_->port.value_or(row.port);
    if (number >= layout_.ports.size()) return;
    const PortLayout& port = layout_.ports[number];
    if (row.is_vector != is_vector(port.type)) return;
    const std::span<const Cell> values = row.cells.subspan(1);
    if (port.columns.empty()) number_columns(number, values.size());
    if (values.size() != port.columns.size()) return;
    for (std::size_t i = 0; i < values.size(); ++i) {
      evidence_[number][i].add(values[i], Syntax::kMessages, may_choose_text);
    }
  }

  [[nodiscard]] bool widths_known() const {
    const auto known = [](const PortLayout& port) {
      return !is_vector(port.type) || !port.columns.empty();
    };
    return options_->port ? known(layout_.ports[table_port()])
                          : std::ranges::all_of(layout_.ports, known);
  }

  void guess_other_widths() {
    for (std::size_t port = 0; port < layout_.ports.size(); ++port) {
      if (!layout_.ports[port].columns.empty()) continue;
      const Consumer::InputPort& wanted = consumer_.ports[port];
      if (is_vector(wanted.type) && !wanted.names.empty()) {
        name_columns(port, wanted.names);
      } else {
        number_columns(port, std::max<std::size_t>(wanted.fewest_columns, 1));
      }
      layout_.ports[port].width_guessed = true;
    }
  }

  [[nodiscard]] std::vector<std::vector<Use>> uses_of(const Schema& schema) const {
    try {
      return consumer_.uses(schema);
    } catch (const Error& error) {
      const std::string_view message = error.what();
      const bool lists_them = message.find("there is no column") != std::string_view::npos;
      if (error.code() != ErrorCode::kSchema || schema.ports.size() > 1 || lists_them) throw;
      Names names;
      for (const Column& column : schema.ports[0]) names.push_back(column.name);
      throw usage_failure(with_remark(error.what(), "the columns are " + listed(names)));
    }
  }

  [[nodiscard]] bool would_read_more(Schema schema, std::size_t port) const {
    schema.ports[port].push_back(number("one more"));
    try {
      const Use use = consumer_.uses(schema)[port].back();
      return use.key || use.computed || use.copied;
    } catch (const Error&) {
      return true;  // The width matters so much that no other will do.
    }
  }

  const ReadOptions* options_;  // Of the input in hand.
  const Consumer& consumer_;
  Layout layout_;
  TimeEvidence times_;
  std::vector<std::vector<ColumnEvidence>> evidence_;
  std::vector<bool> chosen_;         // By port: whether the user named its columns.
  std::set<std::string> all_names_;  // That --types could mean.
  bool has_all_names_ = true;
};

/// With no rows any tick will do, and having one lets a program with durations be compiled.
TimeStyle style_without_rows(const ReadOptions& options) {
  if (options.has_no_time()) return {TimeForm::kNone};
  return {TimeForm::kTicks, std::max(options.tick, std::chrono::nanoseconds(1))};
}

/// The style of the first input that has rows. Their ticks must be alike, to be compared.
TimeStyle common_style(std::span<const PortInput> inputs, std::span<const Layout> layouts) {
  std::optional<std::size_t> first;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].input.has_rows()) continue;
    if (!layouts[i].has_time()) {
      throw usage_failure(inputs[i].input.name() +
                          " has no time to be merged by; name it with --time");
    }
    if (!first) first = i;
    if (layouts[i].time.tick == layouts[*first].time.tick) continue;
    throw usage_failure(fmt::format(
        "{} and {} cannot be merged, as one has integer times of no known unit; give --time-unit",
        inputs[*first].input.name(), inputs[i].input.name()));
  }
  return first ? layouts[*first].time : style_without_rows(inputs[0].options);
}

}  // namespace

Syntax::Kind bare_value_kind(const Consumer& consumer, const ReadOptions& options) {
  const bool is_table = is_vector(consumer.ports[options.port.value_or(0)].type) ||
                        options.time_column || !options.columns.empty();
  return is_table ? Syntax::kObjects : Syntax::kMessages;
}

Layout settle(Input& first, std::span<const std::string> paths, const ReadOptions& options,
              const Consumer& consumer) {
  Survey survey(options, consumer);
  const TimeStyle time = survey.read(first, paths, options).time;
  const bool is_shown = first.has_rows() || time.form == TimeForm::kNone;
  return std::move(survey).finish(is_shown ? time : style_without_rows(options));
}

std::vector<Layout> settle(std::span<const PortInput> inputs, const Consumer& consumer) {
  Survey survey(inputs[0].options, consumer);
  std::vector<Layout> layouts(inputs.size());
  // Last to first, so that of several for one port, the first names the columns.
  for (const bool with_rows : {false, true}) {
    for (std::size_t i = inputs.size(); i-- > 0;) {
      const auto& [input, path, options] = inputs[i];
      if (input.has_rows() == with_rows) layouts[i] = survey.read(input, {&path, 1}, options);
    }
  }
  const Layout shared = std::move(survey).finish(common_style(inputs, layouts));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    layouts[i].ports = shared.ports;
    if (!inputs[i].input.has_rows()) layouts[i].time = shared.time;
  }
  return layouts;
}

Layout settle(const ReadOptions& options, const Consumer& consumer) {
  Survey survey(options, consumer);
  survey.take_names_from_options();
  return std::move(survey).finish(style_without_rows(options));
}

}  // namespace weir::io
