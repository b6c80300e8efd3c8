#include "io/read/table_survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "io/files/output_file.hpp"
#include "io/read/fields.hpp"
#include "io/text/names.hpp"
#include "weir/error.hpp"

namespace weir::io {
namespace {

class TableSurveyor {
 public:
  TableSurveyor(Input& input, std::span<const std::string> paths, const ReadOptions& options,
                const Consumer& consumer)
      : input_(input),
        paths_(paths),
        options_(options),
        consumer_(consumer),
        port_(options.port.value_or(0)),
        syntax_(input.syntax()) {
    table_.evidence.resize(syntax_.names.size());
  }

  TableSurvey run() && {
    find_named_fields();
    // This refuses a name that two columns share.
    for (const auto& [name, type] : options_.types)
      std::ignore = find_field(input_, syntax_.names, name);
    find_time();
    choose_fields();
    read_first_rows();
    if (table_.time) question_serial_dates();
    table_.names = std::move(syntax_.names);
    return std::move(table_);
  }

 private:
  void find_named_fields() {
    for (const std::string& name : options_.columns) named_.push_back(chosen_field(name));
    if (!named_.empty()) return;
    const std::vector<std::string>& wanted = consumer_.ports[port_].names;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] == fmt::format("x{}", i)) continue;  // The program knows it only by its place.
      if (const std::optional<std::size_t> field = field_of_formula(wanted[i]))
        named_.push_back(*field);
    }
  }

  /// The user has named it, so on a pipe it is taken on trust.
  std::size_t chosen_field(const std::string& name) {
    if (const auto field = find_field(input_, syntax_.names, name)) return *field;
    if (syntax_.kind != Syntax::kObjects || !add_late_field(name)) {
      throw no_such_column(ExitStatus::kUsage, input_, name);
    }
    return syntax_.names.size() - 1;
  }

  /// Where there is none, compiling the program says so, and points at the name.
  std::optional<std::size_t> field_of_formula(const std::string& name) {
    if (const auto field = find_field(input_, syntax_.names, name)) return field;
    if (syntax_.kind != Syntax::kObjects) return std::nullopt;
    if (!input_.is_live()) {
      return add_late_field(name) ? std::optional(syntax_.names.size() - 1) : std::nullopt;
    }
    add_field(name);
    while (!sample_has_last_field()) {
      if (!input_.sample_may_grow()) {
        const Failure failure = no_such_column(ExitStatus::kUsage, input_, name);
        if (input_.ended()) throw Failure(failure);
        throw usage_failure(
            fmt::format("{}; if it comes later, name it in --columns", failure.what()));
      }
      input_.extend_sample("the field " + shown(name), "--columns");
    }
    return syntax_.names.size() - 1;
  }

  void add_field(const std::string& name) {
    syntax_.names.push_back(name);
    table_.evidence.emplace_back();
  }

  [[nodiscard]] bool sample_has_last_field() const {
    for (const auto rows = cursor(syntax_, input_.sample()); const Record* row = rows->next();) {
      if (row->cells.back().type != Cell::kAbsent) return true;
    }
    return false;
  }

  /// An object may leave a field out, so one that the sample lacks may still come.
  bool add_late_field(const std::string& name) {
    add_field(name);
    const auto has_it = [this](const Record& row) {
      table_.evidence.back().add(row.cells.back(), syntax_.kind, true);
      return row.cells.back().type != Cell::kAbsent;
    };
    if (sample_has_last_field() ||
        look_ahead(paths_.subspan(input_.ended() ? 1 : 0), options_, syntax_, has_it)) {
      return true;
    }
    syntax_.names.pop_back();
    table_.evidence.pop_back();
    return false;
  }

  /// Of the fields that are named.
  [[nodiscard]] std::map<std::string, Role> roles() const {
    std::map<std::string, Role> by_name;
    for (const std::size_t field : named_) by_name[syntax_.names[field]] = Role::kValue;
    if (by_name.empty()) return by_name;
    Schema schema;
    schema.tick = std::chrono::nanoseconds(1);
    for (const Consumer::InputPort& port : consumer_.ports) {
      std::vector<Column>& columns = schema.ports.emplace_back(port.fewest_columns);
      for (std::size_t i = 0; i < port.names.size(); ++i) columns[i].name = port.names[i];
    }
    std::vector<Column>& columns = schema.ports[port_];
    if (!options_.columns.empty()) {
      columns.clear();
      for (const std::string& name : options_.columns) columns.push_back(number(name));
    }
    try {
      const std::vector<Use> uses = consumer_.uses(schema)[port_];
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!uses[i].key) continue;
        for (auto& [name, role] : by_name) {
          if (same_name(columns[i].name, name)) role = Role::kKey;
        }
      }
    } catch (const Error&) {
      return by_name;  // The whole layout will meet it too.
    }
    return by_name;
  }

  void find_time() {
    if (!options_.time_column) {
      const std::map<std::string, Role> named = roles();
      table_.time = choose_time(input_, options_, [&](std::size_t field) {
        return std::ranges::count(named_, field) == 0 ? Role::kUnnamed
                                                      : named.at(syntax_.names[field]);
      });
      if (input_.is_live() && input_.has_rows()) {
        table_.review_time = time_review(input_, options_, named, table_.time);
      }
    } else if (!options_.has_no_time()) {
      table_.time = time_in(input_, options_, chosen_field(*options_.time_column));
    }
    if (table_.time) {
      if (table_.time->holds_dates) table_.times.state(TimeForm::kDate);
      return state_time_type(stated_type(options_, syntax_.names, table_.time->field),
                             table_.times);
    }
    if (const std::string need = consumer_.why_time_is_needed(); !need.empty()) {
      if (!input_.has_rows() && !options_.has_no_time()) return;
      throw usage_failure(
          fmt::format("{} has no time, but {}; name its time column with --time (it has {})",
                      input_.name(), need, listed(syntax_.names)));
    }
    table_.times.state(TimeForm::kNone);
    const auto value = std::ranges::find_if(syntax_.names, [](const std::string& name) {
      return is_written_number(name) || time_form(name);
    });
    if (value != syntax_.names.end() && named_.empty() && !options_.has_no_time()) {
      throw run_failure(
          fmt::format("{}: the header has the name {}, and so may be a row; put a header above it, "
                      "or give --time "
                      "none if it is one",
                      input_.name(), shown(*value)));
    }
  }

  void choose_fields() {
    std::vector<std::size_t>& fields = table_.fields;
    if (!options_.columns.empty()) {
      fields = named_;
      return;
    }
    const auto is_time = [this](std::size_t field) {
      return table_.time && (field == table_.time->field || field == table_.time->day_field);
    };
    // A column without a name is a row number, or what a trailing delimiter leaves.
    for (std::size_t i = 0; i < syntax_.names.size(); ++i) {
      if (!is_time(i) && !syntax_.names[i].empty()) fields.push_back(i);
    }
    std::ranges::copy_if(named_, std::back_inserter(fields), is_time);
  }

  void read_first_rows() {
    std::optional<TimeCell> time_cell;
    if (table_.time) time_cell.emplace(syntax_, table_.time->field, table_.time->day_field);
    bool is_first = true;
    for (const auto rows = cursor(syntax_, input_.sample()); const Record* row = rows->next();) {
      if (!row->fault.empty() || row->cells.size() != syntax_.names.size()) continue;
      // A row of units or totals says nothing of the others.
      if (time_cell && !table_.times.add(time_cell->plain(*row))) continue;
      // How many of a pipe's rows are here is chance, and must not show in the results.
      const bool may_choose_text = std::exchange(is_first, false) || !input_.is_live();
      for (const std::size_t field : table_.fields) {
        table_.evidence[field].add(row->cells[field], syntax_.kind, may_choose_text);
      }
    }
  }

  /// The days from 1982 to 2064. Seconds since midnight look the same, so only a column that is
  /// called a date is refused.
  void question_serial_dates() const {
    const std::size_t field = table_.time->field;
    if (options_.dates != DateOrder::kUnknown || options_.tick.count() != 0 ||
        table_.times.style({}, {}).form == TimeForm::kDate ||
        stated_type(options_, syntax_.names, field) == ColumnType::kInteger) {
      return;
    }
    TimeCell cell(syntax_, field, table_.time->day_field);
    std::string first;
    for (const auto rows = cursor(syntax_, input_.sample()); const Record* row = rows->next();) {
      double days = 0;
      if (row->cells.size() != syntax_.names.size() || !parse_number(cell.plain(*row), days))
        continue;
      if (days < 30'000 || days > 60'000) return;
      if (first.empty()) first = row->cells[field].text;
    }
    if (first.empty()) return;
    const std::string doubt = fmt::format(
        "{}, line {}: {} may be a spreadsheet's count of days; give --dates serial if it is, or "
        "--time-unit if it is not",
        input_.name(), input_.first_row_line(), shown(first));
    if (folded(syntax_.names[field]).find("date") != std::string::npos) throw run_failure(doubt);
    if (table_.times.style({}, {}).form == TimeForm::kSeconds) options_.notes(doubt);
  }

  Input& input_;
  std::span<const std::string> paths_;
  const ReadOptions& options_;
  const Consumer& consumer_;
  std::size_t port_;
  Syntax syntax_;
  std::vector<std::size_t> named_;  // The fields that --columns, or else the program, names.
  TableSurvey table_;
};

}  // namespace

TableSurvey survey_table(Input& input, std::span<const std::string> paths,
                         const ReadOptions& options, const Consumer& consumer) {
  return TableSurveyor(input, paths, options, consumer).run();
}

void state_time_type(ColumnType type, TimeEvidence& times) {
  if (type == ColumnType::kInteger) times.state(TimeForm::kTicks);
  if (type == ColumnType::kNumber) times.state(TimeForm::kSeconds);
}

}  // namespace weir::io
