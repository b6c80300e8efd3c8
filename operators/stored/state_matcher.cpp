#include "operators/stored/state_matcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "weir/error.hpp"

namespace weir {
namespace {

bool same_fields(const std::vector<Field>& a, const std::vector<Field>& b) {
  return std::ranges::equal(a, b, [](const Field& x, const Field& y) {
    return x.name == y.name && x.type == y.type && same_fields(x.fields, y.fields);
  });
}

std::string spell_key(const std::vector<Field>& key) {
  std::string text;
  for (const Field& field : key) {
    const char* kind = field.type == FieldType::kText     ? "text"
                       : field.type == FieldType::kNumber ? "number"
                                                          : "int64";
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", field.name, kind);
  }
  return text;
}

std::string spell_tick(std::int64_t tick_ns) {
  return tick_ns == 0 ? "not given" : fmt::format("{} ns", tick_ns);
}

std::string or_none(const std::string& columns) { return columns.empty() ? "no column" : columns; }

}  // namespace

std::string name_of(const Owner& owner) {
  // Only a formula has a bracket.
  const std::size_t end = owner.item.rfind(')');
  if (end == std::string::npos) return fmt::format("operator '{}'", owner.operator_id);
  return fmt::format("{} in operator '{}'", owner.item.substr(0, end + 1), owner.operator_id);
}

StateMatcher::StateMatcher(Layout stored, std::int64_t tick_ns)
    : stored_(std::move(stored)), tick_ns_(tick_ns) {
  if (keeps_time()) index(stored_.parts);
}

void StateMatcher::index(const Parts& parts) {
  for (const auto& part : parts) {
    for (const Owner& owner : part->owners) {
      owners_[{owner.operator_id, owner.item}] = {part.get(), &owner};
    }
    index(part->inner);
  }
}

std::string StateMatcher::obstacle(const Part& part, const Owner& owner) const {
  const auto found = owners_.find({owner.operator_id, owner.item});
  if (found == owners_.end()) return "is new";
  const auto [stored, was] = found->second;
  if (stored->is_detached() && part.is_detached() && !same_fields(stored->key, part.key)) {
    return fmt::format("had the key {}, and now has {}", spell_key(stored->key),
                       spell_key(part.key));
  }
  if (was->parameters != owner.parameters) {
    return fmt::format("was {}, and is now {}", was->parameters, owner.parameters);
  }
  if (was->columns != owner.columns) {
    return fmt::format("was fed by {}, and now by {}", or_none(was->columns),
                       or_none(owner.columns));
  }
  if (was->upstream != owner.upstream) return "is fed by operators that have changed";
  if (stored->kind != part.kind || !same_fields(stored->key, part.key) ||
      !same_fields(stored->fields, part.fields)) {
    return "holds other columns or fields than it did";
  }
  return "";
}

const Part* StateMatcher::source_of(const Part& part) const {
  const Owner& owner = part.owners.front();
  return obstacle(part, owner).empty() ? owners_.at({owner.operator_id, owner.item}).part : nullptr;
}

void StateMatcher::compare(const Parts& now, const Parts& stored,
                           std::vector<std::string>& lines) const {
  std::set<Name> present;
  for (const auto& part : now) {
    for (const Owner& owner : part->owners) {
      present.emplace(owner.operator_id, owner.item);
      if (part->source != nullptr || part->role == Part::Role::kIncidental) continue;
      lines.push_back(name_of(owner) + ' ' + obstacle(*part, owner));
    }
    if (part->source == nullptr) continue;  // That says it all for what is inside.
    if (part->source->index >= stored.size() || stored[part->source->index].get() != part->source) {
      refuse_snapshot(name_of(part->owners.front()) + " is in the wrong place");
    }
    compare(part->inner, part->source->inner, lines);
  }
  for (const auto& part : stored) {
    for (const Owner& owner : part->owners) {
      if (part->role == Part::Role::kIncidental ||
          present.contains({owner.operator_id, owner.item}))
        continue;
      lines.push_back(name_of(owner) + " is gone, or nothing reads it any more");
    }
  }
}

std::vector<std::string> StateMatcher::changes(const Layout& now, OnChange on_change) const {
  std::vector<std::string> lines;
  if (keeps_time()) {
    compare(now.parts, stored_.parts, lines);
  } else {
    lines.push_back(fmt::format("the time unit was {}, and is now {}", spell_tick(stored_.tick_ns),
                                spell_tick(tick_ns_)));
  }
  // An operator with several parts is named once.
  std::set<std::string> seen;
  std::erase_if(lines, [&](const std::string& line) { return !seen.insert(line).second; });
  if (lines.empty() || on_change == OnChange::kStartAfresh) return lines;

  constexpr std::size_t kMostLines = 20;
  std::string message = "the stored state does not fit the program:";
  for (std::size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) message += "\n  " + lines[i];
  if (lines.size() > kMostLines)
    message += fmt::format("\n  and {} more", lines.size() - kMostLines);
  throw Error(ErrorCode::kChanged, message);
}

}  // namespace weir
