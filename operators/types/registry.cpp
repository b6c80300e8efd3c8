#include <algorithm>
#include <deque>
#include <mutex>

#include "operators/types/define.hpp"
#include "weir/error.hpp"
#include "weir/inspect.hpp"

namespace weir {
namespace {

struct Registry {
  Registry() {
    TypeList list;
    define_routing(list);
    define_expression(list);
    define_arithmetic(list);
    define_tests(list);
    define_aggregates(list);
    define_time_aggregates(list);
    define_timing(list);
    define_lookups(list);
    define_composites(list);
    define_fused(list);
    std::ranges::move(list.types, std::back_inserter(types));
  }

  [[nodiscard]] const OperatorType* find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(types, [&](const OperatorType& type) { return type.name == name; });
    return found == types.end() ? nullptr : &*found;
  }

  std::mutex mutex;
  std::deque<OperatorType> types;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

void TypeList::add(std::string name, std::string ports, std::string help,
                   std::vector<FieldSpec> fields, std::function<Operator(const Settings&)> load) {
  types.push_back({std::move(name), std::move(ports), std::move(help), std::move(fields),
                   std::move(load), group_});
}

const OperatorType* find_operator_type(std::string_view name) {
  const std::scoped_lock lock(registry().mutex);
  return registry().find(name);
}

std::vector<const OperatorType*> operator_types() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<const OperatorType*> types;
  for (const OperatorType& type : registry().types) types.push_back(&type);
  return types;
}

void add_operator_type(OperatorType type) {
  const std::scoped_lock lock(registry().mutex);
  if (registry().find(type.name) != nullptr) {
    throw Error(ErrorCode::kUsage, "there is already an operator type '" + type.name + "'");
  }
  registry().types.push_back(std::move(type));
}

std::vector<OperatorHelp> operator_reference() {
  std::vector<OperatorHelp> reference;
  for (const OperatorType* type : operator_types()) {
    reference.push_back({type->name, type->group, type->ports, type->help});
    for (const FieldSpec& field : type->fields) {
      const std::string alias = field.alias.empty() ? "" : " Also `" + field.alias + "`.";
      reference.back().fields.push_back({field.name, field.describe(),
                                         field.may_be_absent ? "none" : field.fallback,
                                         field.help + alias});
    }
  }
  return reference;
}

}  // namespace weir
