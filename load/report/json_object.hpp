#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir::load {

/// Builds a JSON object on one line, with its members in the order that they are added.
class JsonObject {
 public:
  JsonObject& count(std::string_view name, std::uint64_t value);
  /// To nine digits. `value` is finite.
  JsonObject& number(std::string_view name, double value);
  JsonObject& boolean(std::string_view name, bool value);
  JsonObject& text(std::string_view name, std::string_view value);
  JsonObject& object(std::string_view name, const JsonObject& value);

  JsonObject& list(std::string_view name, std::span<const std::uint64_t> values);
  JsonObject& list(std::string_view name, std::span<const std::string> values);
  JsonObject& list(std::string_view name, std::span<const JsonObject> values);

  /// Adds all the members of another.
  JsonObject& merge(const JsonObject& other);

  [[nodiscard]] std::string json() const { return '{' + members_ + '}'; }

 private:
  JsonObject& add(std::string_view name, std::string_view json);

  std::string members_;
};

}  // namespace weir::load
