#include "tools/read/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/text/names.hpp"
#include "tools/text/times.hpp"

namespace weir::tools {
namespace {

/// "Event Time (UTC)" as event_time.
std::string bare_name(std::string_view name) {
  std::string bare = folded(name.substr(0, name.find_first_of("([")));
  std::ranges::replace_if(bare, [](char c) { return c == ' ' || c == '-' || c == '/'; }, '_');
  return bare;
}

}  // namespace

std::optional<std::size_t> find_field(const Input& input, const std::vector<std::string>& names,
                                      std::string_view name) {
  for (const bool exactly : {true, false}) {
    const auto matches = [&](std::string_view other) {
      return exactly ? other == name : same_name(other, name);
    };
    const auto found = std::ranges::find_if(names, matches);
    if (found == names.end()) continue;
    if (std::any_of(found + 1, names.end(), matches)) {
      throw run_failure(fmt::format("{} has several columns named {}", input.name(), shown(name)));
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

std::size_t usual_time_field(const Input& input, const std::vector<std::string>& names) {
  constexpr std::array kUsualNames{"time", "timestamp", "datetime",   "date_time", "time_stamp",
                                   "ts",   "date",      "event_time", "epoch"};
  for (const std::string_view name : kUsualNames) {
    if (const auto field = find_field(input, names, name)) return *field;
  }
  for (const std::string_view name : kUsualNames) {
    const auto found = std::ranges::find(names, name, bare_name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  }
  return 0;
}

std::optional<std::size_t> day_field_beside(const Input& input, std::size_t time) {
  const std::vector<std::string>& names = input.syntax().names;
  const auto found = std::ranges::find_if(names, [](std::string_view name) {
    return bare_name(name) == "date" || bare_name(name) == "day";
  });
  if (found == names.end() || time >= names.size()) return std::nullopt;
  const auto day = static_cast<std::size_t>(found - names.begin());
  for (const auto rows = cursor(input.syntax(), input.sample());
       const Record* row = rows->next();) {
    if (row->cells.size() != names.size()) continue;
    const std::optional<TimeForm> form = time_form(row->cells[time].text);
    if (!form) continue;
    if (form != TimeForm::kClock) break;
    const std::string joined = fmt::format("{} {}", row->cells[day].text, row->cells[time].text);
    if (time_form(joined) == TimeForm::kDate) return day;
  }
  return std::nullopt;
}

bool look_ahead(std::span<const std::string> paths, ReadOptions options, const Syntax& syntax,
                const std::function<bool(const Record&)>& visit) {
  options.remarks = false;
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

}  // namespace weir::tools
