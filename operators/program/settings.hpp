#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "operators/program/operator_type.hpp"
#include "weir/duration.hpp"

namespace weir {

using Json = nlohmann::json;
class Loader;

/// The fields of one operator in a program, read as its type declares them. Every failure is an
/// Error that names the operator and the field.
class Settings {
 public:
  Settings(Loader& loader, const Json& object, const std::vector<FieldSpec>& specs,
           std::string place);

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  /// An integer that is not negative.
  [[nodiscard]] std::size_t size(std::string_view name) const;
  [[nodiscard]] bool boolean(std::string_view name) const;
  /// The same, but as in RtBot any text other than "true" is false.
  [[nodiscard]] bool says_true(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;
  /// The place of the field's text among `choices`.
  [[nodiscard]] std::size_t choice(std::string_view name,
                                   const std::vector<std::string>& choices) const;
  [[nodiscard]] Duration duration(std::string_view name) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;
  [[nodiscard]] std::vector<std::size_t> indices(std::string_view name) const;
  [[nodiscard]] PortType port_type(std::string_view name) const;
  [[nodiscard]] std::vector<PortType> port_types(std::string_view name) const;
  /// One text, or a list of them.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  /// A list of lists of numbers.
  [[nodiscard]] std::vector<std::vector<double>> table(std::string_view name) const;
  /// A list of objects, each with the fields of `specs`.
  [[nodiscard]] std::vector<Settings> objects(std::string_view name,
                                              const std::vector<FieldSpec>& specs) const;
  [[nodiscard]] const Json& json(std::string_view name) const;

  [[noreturn]] void fail(std::string_view name, const std::string& problem) const;
  void warn(std::string_view name, const std::string& problem) const;
  /// "must be ..., not ..."
  [[noreturn]] void refuse(std::string_view name) const;
  /// Throws an Error (kLimit) if `value` is beyond Limits::window, or Limits::width.
  void check_window(std::string_view name, std::size_t value) const;
  void check_width(std::string_view name, std::size_t value) const;
  /// A slip for a field that is absent is an error, and any other a warning.
  void check_unknown_fields() const;
  /// " window_size=20": the fields that differ from their fallback, by name. Snapshots store it.
  [[nodiscard]] std::string spell() const;

  [[nodiscard]] Loader& loader() const noexcept { return *loader_; }
  [[nodiscard]] const Json& object() const noexcept { return *object_; }
  /// "operator 'mean' (MovingAverage)"
  [[nodiscard]] const std::string& place() const noexcept { return place_; }

 private:
  [[nodiscard]] const FieldSpec& spec(std::string_view name) const;
  [[nodiscard]] const Json* given(const FieldSpec& field) const;
  [[nodiscard]] const Json& list(std::string_view name) const;

  Loader* loader_;
  const Json* object_;
  const std::vector<FieldSpec>* specs_;
  std::string place_;
  mutable std::vector<std::shared_ptr<const Json>> fallbacks_;
};

}  // namespace weir
