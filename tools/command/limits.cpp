#include "tools/command/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"

namespace weir::tools {
namespace {

struct Limit {
  std::string_view name;
  std::size_t CommandLimits::* member;
  std::string_view meaning;
  std::size_t most = INT64_MAX;
};

constexpr auto kLimits = std::to_array<Limit>({
    {"program_bytes", &Limits::program_bytes, "a program's text, before and after expansion"},
    {"nesting", &Limits::nesting, "depth of JSON values and of prototypes"},
    {"operators", &Limits::operators, "operators after expansion"},
    {"window", &Limits::window, "values in one window"},
    {"width", &Limits::width, "columns of one vector, and ports of one operator"},
    {"plan_bytes", &Limits::plan_bytes, "memory for the compiled plan, on one thread"},
    {"messages_per_row", &Limits::messages_per_row, "messages that one row may cause"},
    {"queue", &Limits::queue, "messages that wait on one input, for one key"},
    {"queue_bytes", &Limits::queue_bytes, "memory for the long queues of all keys"},
    {"keys", &Limits::keys, "keys"},
    {"state_bytes", &Limits::state_bytes, "memory for the keys' state"},
    {"backlog_bytes", &Limits::backlog_bytes, "results that wait to be taken"},
    {"waiting_bytes", &Limits::waiting_bytes, "rows that wait for --lateness"},
    {"line_bytes", &CommandLimits::line_bytes, "one row of input", io::kMostLineBytes},
    {"partition_bytes", &CommandLimits::partition_bytes, "one partition of a catalog"},
});
static_assert(sizeof(CommandLimits) == kLimits.size() * sizeof(std::size_t),
              "each member of Limits needs a row in kLimits");

struct Unit {
  std::string_view suffix;
  std::size_t size;
};

constexpr auto kUnits = std::to_array<Unit>({{"GiB", 1 << 30},
                                             {"MiB", 1 << 20},
                                             {"KiB", 1 << 10},
                                             {"G", 1'000'000'000},
                                             {"M", 1'000'000},
                                             {"k", 1'000},
                                             {"", 1}});

std::size_t parse_amount(const Limit& limit, std::string_view text) {
  for (const Unit& unit : kUnits) {
    std::int64_t count = 0;
    if (text.ends_with(unit.suffix) &&
        io::parse_integer(text.substr(0, text.size() - unit.suffix.size()), count) && count > 0 &&
        static_cast<std::size_t>(count) <= limit.most / unit.size) {
      return static_cast<std::size_t>(count) * unit.size;
    }
  }
  throw io::usage_failure(
      fmt::format("--limit {} takes a whole number from 1 to {}, such as 500, 2M or 64MiB, not {}",
                  limit.name, limit.most, io::shown(text)));
}

std::string spell_amount(std::size_t amount, bool is_bytes) {
  const auto divides = [=](const Unit& unit) {
    return amount % unit.size == 0 && (is_bytes || !unit.suffix.ends_with('B'));
  };
  const Unit& unit = *std::ranges::find_if(kUnits, divides);
  return fmt::format("{}{}", amount / unit.size, unit.suffix);
}

}  // namespace

void set_limit(CommandLimits& limits, std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find('='));
  const std::string_view value = assignment.substr(std::min(name.size() + 1, assignment.size()));
  std::vector<std::string> names;
  for (const Limit& limit : kLimits) {
    if (limit.name == name) {
      limits.*limit.member = parse_amount(limit, value);
      return;
    }
    names.emplace_back(limit.name);
  }
  throw io::usage_failure(fmt::format("there is no limit {}{} (the limits are {})", io::shown(name),
                                      io::suggestion(name, names), io::listed(names)));
}

std::string describe_limits() {
  const CommandLimits defaults;
  std::string text = "Limits:";
  for (const Limit& limit : kLimits) {
    text += fmt::format("\n  {:<17}{:>7}  {}", limit.name,
                        spell_amount(defaults.*limit.member, limit.name.ends_with("bytes")),
                        limit.meaning);
  }
  return text;
}

}  // namespace weir::tools
