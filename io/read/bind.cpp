#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "io/read/dialect.hpp"
#include "io/read/fields.hpp"
#include "io/read/marks.hpp"
#include "io/read/settle.hpp"
#include "io/read/time_column.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

void note_first_row(const Input& input, Binding& binding) {
  TimeCell cell(binding.syntax, binding.time_field, binding.day_field);
  for (const auto rows = cursor(binding.syntax, input.sample());
       const Record* row = rows->next();) {
    if (row->cells.size() == binding.syntax.names.size() && time_form(cell.plain(*row))) {
      for (const Cell& each : row->cells) binding.first_row.emplace_back(trimmed(each.text));
      binding.first_time = binding.first_row[binding.day_field.value_or(binding.time_field)];
      return;
    }
  }
}

/// For an input that lacks the name of the first one's time.
std::size_t other_time_field(const Input& input, const Binding& binding) {
  const auto& columns = binding.layout.ports[binding.options.port.value_or(0)].columns;
  const auto role_of = [&](std::size_t field) {
    const bool is_value = std::ranges::any_of(columns, [&](const ColumnLayout& column) {
      return column.form != Form::kUnread && same_name(column.name, binding.syntax.names[field]);
    });
    return is_value ? Role::kKey : Role::kUnnamed;
  };
  if (const auto time = choose_time(input, binding.options, role_of)) return time->field;
  throw no_such_column(ExitStatus::kFailed, input, binding.layout.time_name);
}

/// Where a table has the columns of its port.
void bind_table(const Input& input, Binding& binding) {
  Syntax& syntax = binding.syntax;
  const Layout& layout = binding.layout;
  const PortLayout& port = layout.ports[binding.options.port.value_or(0)];
  const std::vector<ColumnLayout>& columns = port.columns;

  // Only places can tell equal names apart, and only if the first input had them so too.
  std::map<std::string, std::size_t> in_input;
  std::map<std::string, std::size_t> in_layout{{layout.time_name, layout.has_time() ? 1 : 0}};
  for (const std::string& name : syntax.names) ++in_input[name];
  for (const ColumnLayout& column : columns) ++in_layout[column.name];
  const auto find = [&](const std::string& name, std::size_t likely) {
    const bool unmoved = likely < syntax.names.size() && syntax.names[likely] == name;
    return unmoved && in_input[name] <= in_layout[name] ? likely
                                                        : find_field(input, syntax.names, name);
  };
  const auto require = [&](const std::string& name, std::size_t likely) {
    if (const auto field = find(name, likely)) return *field;
    if (syntax.kind == Syntax::kCsv) throw no_such_column(ExitStatus::kFailed, input, name);
    syntax.names.push_back(name);
    return syntax.names.size() - 1;
  };
  if (layout.has_time()) {
    const bool by_name = binding.options.time_column || syntax.names.empty() ||
                         find(layout.time_name, layout.time_field);
    binding.time_field =
        by_name ? require(layout.time_name, layout.time_field) : other_time_field(input, binding);
    if (layout.time.form == TimeForm::kDate) {
      binding.day_field = time_in(input, binding.options, binding.time_field).day_field;
    }
    note_first_row(input, binding);
  }

  for (const ColumnLayout& column : columns) {
    binding.fields.push_back(column.form == Form::kUnread ? 0 : require(column.name, column.field));
  }
  if (!port.open_ended) return;
  for (std::size_t i = 0; i < syntax.names.size(); ++i) {
    const auto has_name = [&](const ColumnLayout& column) {
      return same_name(column.name, syntax.names[i]);
    };
    const bool is_time = layout.has_time() && (i == binding.time_field || i == binding.day_field);
    if (!is_time && !syntax.names[i].empty() && std::ranges::none_of(columns, has_name)) {
      throw run_failure(fmt::format(
          "{} has a column {} that the first input lacks; name the columns to read with --columns",
          input.name(), shown(syntax.names[i])));
    }
  }
}

/// A layout that a state has kept lacks them.
void state_types(PortLayout& port, const ReadOptions& options) {
  std::vector<std::string> names;
  names.reserve(port.columns.size());
  for (const ColumnLayout& column : port.columns) names.push_back(column.name);
  for (std::size_t i = 0; i < names.size(); ++i)
    port.columns[i].type = stated_type(options, names, i);
}

}  // namespace

Binding bind(Input& input, const Layout& layout, const ReadOptions& options) {
  Binding binding{{input.name()}, input.syntax(), layout, options};
  if (options.depth == Depth::kRecords) return binding;
  for (PortLayout& port : binding.layout.ports) state_types(port, options);
  if (binding.syntax.kind == Syntax::kMessages) {
    for (const PortLayout& port : layout.ports) {
      binding.fields.resize(std::max(binding.fields.size(), port.columns.size()));
    }
    std::iota(binding.fields.begin(), binding.fields.end(), 1);
  } else if (input.has_rows()) {
    bind_table(input, binding);
  }
  if (input.has_rows()) {
    settle_marks(input, binding);
    settle_dates(input, binding);
  }
  return binding;
}

}  // namespace weir::io
