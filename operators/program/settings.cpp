#include "operators/program/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "operators/base/errors.hpp"
#include "operators/program/json.hpp"
#include "operators/program/lineage.hpp"
#include "operators/program/loader.hpp"

#include "support/suggest.hpp"

namespace weir {

std::string FieldSpec::describe() const {
  if (!accepts.empty()) return accepts;
  const std::string bound = least == kNoLeast ? "" : fmt::format(" of at least {}", least);
  const std::string list = least > 0 ? fmt::format("a list of {} or more", least) : "a list of";
  switch (kind) {
    case FieldKind::kNumber:
      return "a number" + bound;
    case FieldKind::kInteger:
    case FieldKind::kWindow:
    case FieldKind::kCount:
      return "an integer" + bound;
    case FieldKind::kBoolean:
      return "true or false";
    case FieldKind::kDuration:
      return "a positive count of ticks, or text such as \"5m\"";
    case FieldKind::kNumbers:
      return list + " numbers";
    case FieldKind::kIndices:
      return list + " integers, none negative";
    case FieldKind::kPortTypes:
      return list + " port types";
    case FieldKind::kText:
    case FieldKind::kOther:
      break;
  }
  return "text";
}

Settings::Settings(Loader& loader, const Json& object, const std::vector<FieldSpec>& specs,
                   std::string place)
    : loader_(&loader), object_(&object), specs_(&specs), place_(std::move(place)) {}

const FieldSpec& Settings::spec(std::string_view name) const {
  for (const FieldSpec& field : *specs_) {
    if (field.name == name) return field;
  }
  throw Error(ErrorCode::kUsage, fmt::format("{}: its type declares no field '{}'", place_, name));
}

const Json* Settings::given(const FieldSpec& field) const {
  const Json* value = member(*object_, field.name);
  return value != nullptr || field.alias.empty() ? value : member(*object_, field.alias);
}

bool Settings::has(std::string_view name) const { return given(spec(name)) != nullptr; }

const Json& Settings::json(std::string_view name) const {
  const FieldSpec& field = spec(name);
  if (const Json* value = given(field)) return *value;
  if (field.fallback.empty()) fail(name, "is missing; it must be " + field.describe());
  return *fallbacks_.emplace_back(std::make_shared<const Json>(Json::parse(field.fallback)));
}

void Settings::fail(std::string_view name, const std::string& problem) const {
  reject(fmt::format("{}: field '{}' {}", place_, name, problem));
}

void Settings::warn(std::string_view name, const std::string& problem) const {
  loader_->warn(fmt::format("{}: field '{}' {}", place_, name, problem));
}

void Settings::refuse(std::string_view name) const {
  fail(name, fmt::format("must be {}, not {}", spec(name).describe(), brief(json(name))));
}

void Settings::check_window(std::string_view name, std::size_t value) const {
  if (value <= loader_->limits().window) return;
  throw limit_error(fmt::format("{}: field '{}' asks for {} values", place_, name, value), "window",
                    loader_->limits().window);
}

void Settings::check_width(std::string_view name, std::size_t value) const {
  if (value <= loader_->limits().width) return;
  throw limit_error(fmt::format("{}: field '{}' asks for {} ports or columns", place_, name, value),
                    "width", loader_->limits().width);
}

double Settings::number(std::string_view name) const {
  const Json& value = json(name);
  const std::int64_t least = spec(name).least;
  if (!value.is_number()) refuse(name);
  if (least != FieldSpec::kNoLeast && value.get<double>() < static_cast<double>(least))
    refuse(name);
  return value.get<double>();
}

std::int64_t Settings::integer(std::string_view name) const {
  const FieldSpec& field = spec(name);
  const std::optional<std::int64_t> value = integer_of(json(name));
  if (!value || *value < field.least) refuse(name);
  if (field.kind == FieldKind::kWindow) check_window(name, *value);
  if (field.kind == FieldKind::kCount) check_width(name, *value);
  return *value;
}

std::size_t Settings::size(std::string_view name) const {
  const std::int64_t value = integer(name);
  if (value < 0) refuse(name);
  return value;
}

bool Settings::boolean(std::string_view name) const {
  const Json& value = json(name);
  if (value.is_boolean()) return value.get<bool>();
  // RtBot's SQL compiler writes some booleans as text, and some as numbers.
  if (value == "true" || value == 1) return true;
  if (value == "false" || value == 0) return false;
  refuse(name);
}

bool Settings::says_true(std::string_view name) const {
  const Json& value = json(name);
  if (!value.is_string() || value == "true" || value == "false") return boolean(name);
  warn(name, "is neither true nor false, so it means false");
  return false;
}

std::string Settings::text(std::string_view name) const {
  const Json& value = json(name);
  if (!value.is_string()) refuse(name);
  return value.get<std::string>();
}

std::size_t Settings::choice(std::string_view name, const std::vector<std::string>& choices) const {
  const Json& value = json(name);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (value == choices[i]) return i;
  }
  fail(name,
       fmt::format("must be one of \"{}\", not {}", fmt::join(choices, "\", \""), brief(value)));
}

Duration Settings::duration(std::string_view name) const {
  const Json& value = json(name);
  if (const auto ticks = integer_of(value); ticks && *ticks > 0) {
    return {*ticks, false, std::to_string(*ticks)};
  }
  if (value.is_string()) {
    if (auto length = parse_duration(value.get<std::string>())) return *length;
  }
  refuse(name);
}

const Json& Settings::list(std::string_view name) const {
  const Json& value = json(name);
  if (!value.is_array() || std::cmp_less(value.size(), spec(name).least)) refuse(name);
  return value;
}

std::vector<double> Settings::numbers(std::string_view name) const {
  std::vector<double> values;
  for (const Json& item : list(name)) {
    if (!item.is_number()) refuse(name);
    values.push_back(item.get<double>());
  }
  return values;
}

std::vector<std::size_t> Settings::indices(std::string_view name) const {
  std::vector<std::size_t> values;
  for (const Json& item : list(name)) {
    const std::optional<std::int64_t> index = integer_of(item);
    if (!index || *index < 0) refuse(name);
    values.push_back(*index);
  }
  check_width(name, values.size());
  return values;
}

PortType Settings::port_type(std::string_view name) const {
  const std::optional<PortType> type = port_type_named(text(name));
  if (!type) refuse(name);
  return *type;
}

std::vector<PortType> Settings::port_types(std::string_view name) const {
  std::vector<PortType> types;
  for (const Json& item : list(name)) {
    const auto type = item.is_string() ? port_type_named(item.get<std::string>()) : std::nullopt;
    if (!type) {
      fail(name, fmt::format("has the unknown port type {}; use number, boolean, vector_number or "
                             "vector_boolean",
                             brief(item)));
    }
    types.push_back(*type);
  }
  check_width(name, types.size());
  return types;
}

std::vector<std::string> Settings::texts(std::string_view name) const {
  if (json(name).is_string()) return {text(name)};
  std::vector<std::string> values;
  for (const Json& item : list(name)) {
    if (!item.is_string()) refuse(name);
    values.push_back(item.get<std::string>());
  }
  check_width(name, values.size());
  return values;
}

std::vector<std::vector<double>> Settings::table(std::string_view name) const {
  std::vector<std::vector<double>> rows;
  for (const Json& row : list(name)) {
    if (!row.is_array()) refuse(name);
    rows.emplace_back();
    for (const Json& item : row) {
      if (!item.is_number()) refuse(name);
      rows.back().push_back(item.get<double>());
    }
  }
  return rows;
}

std::vector<Settings> Settings::objects(std::string_view name,
                                        const std::vector<FieldSpec>& specs) const {
  std::vector<Settings> items;
  check_width(name, list(name).size());
  for (const Json& item : list(name)) {
    if (!item.is_object()) refuse(name);
    items.emplace_back(*loader_, item, specs, fmt::format("{}, {}[{}]", place_, name, items.size()))
        .check_unknown_fields();
  }
  return items;
}

namespace {

std::string spell_value(const Json& value, FieldKind kind) {
  if (const auto integer = integer_of(value)) {
    if (kind == FieldKind::kBoolean) return *integer != 0 ? "true" : "false";
    return std::to_string(*integer);
  }
  if (value.is_number()) return fmt::format("{}", value.get<double>());
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    const auto length = kind == FieldKind::kDuration ? parse_duration(text) : std::nullopt;
    return length ? spell_duration(*length) : text;
  }
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> items;
  for (const auto& item : value.items()) {
    items.push_back((value.is_object() ? item.key() + '=' : "") + spell_value(item.value(), kind));
  }
  // A list of one name is that name.
  if (items.size() == 1 && kind == FieldKind::kOther) return items.front();
  return fmt::format("[{}]", fmt::join(items, ","));
}

}  // namespace

std::string Settings::spell() const {
  std::vector<std::string> fields;
  for (const FieldSpec& field : *specs_) {
    const Json* value = given(field);
    if (value == nullptr || field.is_inner_graph) continue;
    const std::string text = spell_value(*value, field.kind);
    if (!field.fallback.empty() && text == spell_value(Json::parse(field.fallback), field.kind))
      continue;
    fields.push_back(fmt::format(" {}={}", field.name, abridged(text)));
  }
  std::ranges::sort(fields);
  return fmt::format("{}", fmt::join(fields, ""));
}

void Settings::check_unknown_fields() const {
  std::vector<std::string> known{"id", "type"};
  for (const FieldSpec& field : *specs_) {
    for (const std::string& name : {field.name, field.alias}) {
      // A field that is given under one of its names does not lack the other.
      if (!name.empty() && (given(field) == nullptr || object_->contains(name)))
        known.push_back(name);
    }
  }
  refuse_near_misses(*object_, known, place_);
  for (const auto& item : object_->items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    warn(item.key(), "is ignored" + suggest(item.key(), known));
  }
}

}  // namespace weir
