#include "scheduler/config/node.hpp"

namespace weir::scheduling {

std::set<std::string> NodeConfig::properties_read() const {
  std::set<std::string> names;
  const auto add = [&](const Property& property) {
    if (property.source == Property::Source::kGiven) names.insert(property.name);
  };
  if (timestamp) timestamp->list_properties(names);
  for (const RulesetConfig& rule : rulesets) {
    if (rule.key) rule.key->list_properties(names);
    for (const Property& property : rule.display.properties) add(property);
    const Selector& selector = rule.selector;
    for (const auto* groups : {&selector.by_properties, &selector.by_body, &selector.excluded}) {
      for (const Selector::Group& group : *groups) {
        for (const Test& test : group) add(test.property.value_or(Property("body")));
      }
    }
  }
  return names;
}

}  // namespace weir::scheduling
