#include "operators/program/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "operators/base/errors.hpp"
#include "support/suggest.hpp"

namespace weir {
namespace {

bool has_type(const Json& value, const std::string& type, const std::string& place) {
  if (type == "number") return value.is_number();
  if (type == "string") return value.is_string();
  if (type == "boolean") return value.is_boolean();
  if (type == "array") return value.is_array();
  if (type == "object") return value.is_object();
  reject(fmt::format("{} has the type '{}'; use number, string, boolean, array or object", place,
                     type));
}

/// One slip in three letters, and three at most. Two letters that changed places are one slip.
bool is_near_miss(std::string name, const std::string& field) {
  constexpr std::size_t kMostSlips = 3;
  if (name.size() > field.size() + kMostSlips) return false;
  const std::size_t slips = name.size() == 2 ? 1 : std::min(name.size() / 3, kMostSlips);
  if (edit_distance(name, field) <= (field.size() == 1 ? 0 : slips)) return true;
  for (std::size_t i = 1; i < name.size(); ++i) {
    std::swap(name[i - 1], name[i]);
    if (edit_distance(name, field) < slips) return true;
    std::swap(name[i - 1], name[i]);
  }
  return false;
}

using Bindings = std::map<std::string, const Json*, std::less<>>;

Bindings bind_parameters(const Json& prototype, const Json* given, const std::string& place) {
  if (given != nullptr && !given->is_object()) {
    reject(fmt::format("{}: 'parameters' must be an object, not {}", place, brief(*given)));
  }
  Bindings bindings;
  if (const Json* declared = member(prototype, "parameters")) {
    if (!declared->is_array()) reject(place + ": the prototype's 'parameters' must be a list");
    for (const Json& parameter : *declared) {
      refuse_near_misses(parameter, {"name", "type", "default"}, place + ", a parameter");
      const Json* name = member(parameter, "name");
      const Json* type = member(parameter, "type");
      if (name == nullptr || type == nullptr || !name->is_string() || !type->is_string()) {
        reject(fmt::format("{}: the parameter {} needs a 'name' and a 'type'", place,
                           brief(parameter)));
      }
      const auto& key = name->get_ref<const std::string&>();
      const std::string where = fmt::format("{}: parameter '{}'", place, key);
      const Json* value = given != nullptr ? member(*given, key) : nullptr;
      if (value == nullptr) value = member(parameter, "default");
      if (value == nullptr) reject(where + " has no value and no default");
      if (!has_type(*value, type->get<std::string>(), where)) {
        reject(fmt::format("{} must be of type {}, not {}", where, type->get<std::string>(),
                           brief(*value)));
      }
      bindings[key] = value;
    }
  }
  if (given != nullptr) {
    for (const auto& item : given->items()) {
      if (bindings.contains(item.key())) continue;
      reject(fmt::format("{}: the prototype has no parameter '{}'", place, item.key()));
    }
  }
  return bindings;
}

/// Copies a value with its references replaced, and stops as soon as it is too large.
class Substitution {
 public:
  Substitution(Bindings bindings, const std::string& place, const Limits& limits,
               std::size_t& bytes)
      : bindings_(std::move(bindings)), place_(place), limits_(limits), bytes_(bytes) {}

  Json copy(const Json& value, std::size_t depth, bool replace) {
    charge(value.is_string() ? value.get_ref<const std::string&>().size() + 2 : 2, depth);
    if (!value.is_structured()) return value;

    Json result = value.is_array() ? Json::array() : Json::object();
    if (value.is_array()) {
      for (const Json& item : value) result.push_back(copy(item, depth + 1, replace));
      return result;
    }
    // An inline prototype's own parameters hide ours, in its operators.
    const Json* own = member(value, "parameters");
    const bool hides = own != nullptr && own->is_array() && value.contains("operators");
    for (const auto& item : value.items()) {
      charge(item.key().size() + 3, depth);
      const std::size_t hidden = hidden_.size();
      if (hides && item.key() == "operators") hide(*own);
      const Json* bound = replace ? referent(item.value()) : nullptr;
      result[item.key()] = bound != nullptr ? copy(*bound, depth + 1, false)
                                            : copy(item.value(), depth + 1, replace);
      hidden_.resize(hidden);
    }
    return result;
  }

 private:
  void hide(const Json& parameters) {
    for (const Json& parameter : parameters) {
      const Json* name = member(parameter, "name");
      if (name != nullptr && name->is_string()) hidden_.push_back(name->get<std::string>());
    }
  }

  const Json* referent(const Json& value) const {
    if (!value.is_string()) return nullptr;
    const std::string_view text = value.get_ref<const std::string&>();
    if (!text.starts_with("${") || !text.ends_with('}')) return nullptr;
    const std::string_view name = text.substr(2, text.size() - 3);
    if (std::ranges::find(hidden_, name) != hidden_.end()) return nullptr;
    const auto found = bindings_.find(name);
    if (found == bindings_.end()) {
      reject(fmt::format("{}: '{}' names no parameter of the prototype", place_, text));
    }
    return found->second;
  }

  void charge(std::size_t bytes, std::size_t depth) {
    bytes_ += bytes;
    if (bytes_ > limits_.program_bytes) {
      throw limit_error(place_ + ": the prototypes expand too far", "program_bytes",
                        limits_.program_bytes);
    }
    if (depth > limits_.nesting) {
      throw limit_error(place_ + ": a parameter is nested too deeply", "nesting", limits_.nesting);
    }
  }

  Bindings bindings_;
  std::vector<std::string> hidden_;
  const std::string& place_;
  const Limits& limits_;
  std::size_t& bytes_;
};

}  // namespace

void refuse_near_misses(const Json& object, const std::vector<std::string>& fields,
                        const std::string& place) {
  if (!object.is_object()) return;
  for (const auto& item : object.items()) {
    if (std::ranges::count(fields, item.key()) != 0) continue;
    for (const std::string& field : fields) {
      if (member(object, field) != nullptr || !is_near_miss(item.key(), field)) continue;
      reject(
          fmt::format("{}: there is no field '{}'; did you mean '{}'?", place, item.key(), field));
    }
  }
}

Json substitute_parameters(const Json& prototype, const Json* given, const std::string& place,
                           const Limits& limits, std::size_t& bytes) {
  const Json* operators = member(prototype, "operators");
  if (operators == nullptr) reject(place + ": the prototype has no 'operators'");
  return Substitution(bind_parameters(prototype, given, place), place, limits, bytes)
      .copy(*operators, 0, true);
}

}  // namespace weir
