#include "operators/plan/plan.hpp"

#include <fmt/format.h>

namespace weir {
namespace {

template <class T>
std::string spell_parameter(const T& value) {
  if constexpr (std::is_same_v<T, Structure>) {
    std::string text;  // Its own lines go under the node's.
    for (const char c : value.spell(value.data.get()))
      text += c == '\n' ? "\n    " : std::string{c};
    return text;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return fmt::format("{}", value);
  } else {
    return fmt::format("[{}]", fmt::join(value, ", "));
  }
}

}  // namespace

std::string_view NodeParameter::bytes() const {
  const auto view = []<class T>(const T& given) -> std::string_view {
    if constexpr (requires { given.size(); }) {
      return {reinterpret_cast<const char*>(given.data()), std::span(given).size_bytes()};
    } else {
      return {reinterpret_cast<const char*>(&given), sizeof given};
    }
  };
  return std::visit(view, value);
}

std::string Operation::spell() const {
  std::string list;
  for (const auto& [parameter, value] : parameters) {
    list +=
        fmt::format("{}{}: {}", list.empty() ? "" : ", ", parameter,
                    std::visit([](const auto& given) { return spell_parameter(given); }, value));
  }
  return list.empty() ? name : fmt::format("{}({})", name, list);
}

std::string spell_values(std::vector<ValueId> values) {
  while (values.size() > 1 && values.back() == kNone) values.pop_back();
  std::string text;
  for (const ValueId id : values) text += id == kNone ? " -" : fmt::format(" v{}", id);
  return text.erase(0, 1);
}

std::string Stream::spell() const {
  std::string text = '{' + spell_values({mask, time, tag});
  for (const StreamColumn& column : columns)
    text += fmt::format("; {} {}", column.name, spell_values({column.value, column.present}));
  return text + '}';
}

std::string Plan::spell(const Node& node) const {
  std::string text = spell_values(node.writes) + " = " + node.operation.spell();
  if (node.reads != std::vector(node.reads.size(), kNone))
    text += " of " + spell_values(node.reads);
  for (const StateId id : node.states) {
    if (id == kNone) continue;
    const PlanState& state = states[id];
    text +=
        fmt::format("; {} bytes at {} of scope {}", state.image.size(), state.offset, state.scope);
  }
  if (node.opens != kNone) text += fmt::format("; opens scope {}", node.opens);
  return text + (node.kept ? "; kept" : "") + (node.expands ? "; expands" : "");
}

}  // namespace weir
