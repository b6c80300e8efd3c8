#include "load/report/json_object.hpp"

#include <fmt/core.h>

#include "io/write/quoting.hpp"

namespace weir::load {
namespace {

template <class T, class Spell>
std::string json_array(std::span<const T> values, Spell spell) {
  std::string items;
  for (const T& value : values) items.append(items.empty() ? "" : ",").append(spell(value));
  return '[' + items + ']';
}

}  // namespace

JsonObject& JsonObject::count(std::string_view name, std::uint64_t value) {
  return add(name, std::to_string(value));
}

JsonObject& JsonObject::number(std::string_view name, double value) {
  return add(name, fmt::format("{:.9g}", value));
}

JsonObject& JsonObject::boolean(std::string_view name, bool value) {
  return add(name, value ? "true" : "false");
}

JsonObject& JsonObject::text(std::string_view name, std::string_view value) {
  return add(name, io::json_text(value));
}

JsonObject& JsonObject::object(std::string_view name, const JsonObject& value) {
  return add(name, value.json());
}

JsonObject& JsonObject::list(std::string_view name, std::span<const std::uint64_t> values) {
  return add(name, json_array(values, [](std::uint64_t value) { return std::to_string(value); }));
}

JsonObject& JsonObject::list(std::string_view name, std::span<const std::string> values) {
  return add(name, json_array(values, io::json_text));
}

JsonObject& JsonObject::list(std::string_view name, std::span<const JsonObject> values) {
  return add(name, json_array(values, [](const JsonObject& value) { return value.json(); }));
}

JsonObject& JsonObject::merge(const JsonObject& other) {
  if (!members_.empty() && !other.members_.empty()) members_ += ',';
  members_ += other.members_;
  return *this;
}

JsonObject& JsonObject::add(std::string_view name, std::string_view json) {
  members_.append(members_.empty() ? "" : ",").append(io::json_text(name)).append(":").append(json);
  return *this;
}

}  // namespace weir::load
