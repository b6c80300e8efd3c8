#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "tools/read/dialect.hpp"
#include "tools/read/fields.hpp"
#include "tools/read/settle.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// Where a table has the columns of its port.
void bind_table(const Input& input, Binding& binding) {
  Syntax& syntax = binding.syntax;
  const Layout& layout = binding.layout;
  const PortLayout& port = layout.ports[binding.options.port.value_or(0)];
  const std::vector<ColumnLayout>& columns = port.columns;

  const auto find = [&](const std::string& name, std::size_t likely) {
    const bool unmoved = likely < syntax.names.size() && syntax.names[likely] == name;
    return unmoved ? likely : find_field(input, syntax.names, name);
  };
  const auto require = [&](const std::string& name, std::size_t likely) {
    if (const auto field = find(name, likely)) return *field;
    if (syntax.kind == Syntax::kCsv) throw no_such_column(ExitStatus::kFailed, input, name);
    syntax.names.push_back(name);
    return syntax.names.size() - 1;
  };
  const bool by_name = binding.options.time_column || find(layout.time_name, layout.time_field);
  binding.time_field = by_name ? require(layout.time_name, layout.time_field)
                               : usual_time_field(input, syntax.names);
  binding.day_field = day_field_beside(input, binding.time_field);

  for (const ColumnLayout& column : columns) {
    binding.fields.push_back(column.form == Form::kUnread ? 0 : require(column.name, column.field));
  }
  if (!port.open_ended) return;
  for (std::size_t i = 0; i < syntax.names.size(); ++i) {
    const auto has_name = [&](const ColumnLayout& column) {
      return same_name(column.name, syntax.names[i]);
    };
    if (i != binding.time_field && i != binding.day_field && !syntax.names[i].empty() &&
        std::ranges::none_of(columns, has_name)) {
      throw run_failure(fmt::format(
          "{} has a column {} that the first input lacks; name the columns to read with --columns",
          input.name(), shown(syntax.names[i])));
    }
  }
}

/// A file that shows no decimal mark of its own has that of the first, if they are written alike.
void inherit_marks(Binding& binding) {
  Syntax& syntax = binding.syntax;
  if (syntax.mark != DecimalMark::kUnknown || syntax.delimiter != binding.layout.delimiter) return;
  std::ranges::replace(syntax.marks, DecimalMark::kUnknown, binding.layout.mark);
}

}  // namespace

Binding bind(const Input& input, const Layout& layout, const ReadOptions& options) {
  Binding binding{{input.name()}, input.syntax(), layout, options};
  if (options.depth == Depth::kRecords) return binding;
  if (binding.syntax.kind == Syntax::kMessages) {
    for (const PortLayout& port : layout.ports) {
      binding.fields.resize(std::max(binding.fields.size(), port.columns.size()));
    }
    std::iota(binding.fields.begin(), binding.fields.end(), 1);
  } else if (input.has_rows()) {
    bind_table(input, binding);
  }
  if (input.has_rows()) {
    inherit_marks(binding);
    settle_dates(input, binding);
  }
  return binding;
}

}  // namespace weir::tools
