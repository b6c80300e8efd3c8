#include "io/read/fields.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text/names.hpp"

namespace weir::io {

std::optional<std::size_t> find_field(const Input& input, const std::vector<std::string>& names,
                                      std::string_view name) {
  return find_field(input.name(), names, name);
}

std::optional<std::size_t> find_field(std::string_view input, const std::vector<std::string>& names,
                                      std::string_view name) {
  for (const bool exactly : {true, false}) {
    const auto matches = [&](std::string_view other) {
      return exactly ? other == name : same_name(other, name);
    };
    const auto found = std::ranges::find_if(names, matches);
    if (found == names.end()) continue;
    if (std::any_of(found + 1, names.end(), matches)) {
      throw run_failure(fmt::format(
          "{} has several columns named {}; rename all but one in its header", input, shown(name)));
    }
    return found - names.begin();
  }
  return std::nullopt;
}

Failure no_such_column(ExitStatus status, const Input& input, std::string_view name) {
  const std::vector<std::string>& names = input.syntax().names;
  return {status, fmt::format("{} has no column {}{} (it has {})", input.name(), shown(name),
                              suggestion(name, names), listed(names))};
}

ColumnType stated_type(const ReadOptions& options, const std::vector<std::string>& names,
                       std::size_t field) {
  for (const auto& [name, type] : options.types) {
    if (name == names[field] ||
        (same_name(name, names[field]) && std::ranges::count(names, name) == 0)) {
      return type;
    }
  }
  return ColumnType::kUnstated;
}

bool look_ahead(std::span<const std::string> paths, ReadOptions options, const Syntax& syntax,
                const std::function<bool(const Record&)>& visit) {
  options.notes = {};
  Buffer text;
  for (const std::string& path : paths) {
    if (!regular_size(path)) return true;
    try {
      Input input(path, options, syntax.kind);
      while (input.syntax().kind == syntax.kind && input.take(text) != 0) {
        for (const auto records = cursor(syntax, text.view());
             const Record* record = records->next();) {
          if (record->fault.empty() && visit(*record)) return true;
        }
      }
    } catch (const Failure&) {
      return true;  // The run will meet it too, and report it after the earlier rows' results.
    }
  }
  return false;
}

}  // namespace weir::io
