#pragma once

#include <cassert>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "operators/kernels/vector_math.hpp"

namespace weir {

class Actor;
class Binding;
struct ActorBinding;

/// A parameter that is a struct with a spell(), such as an inner plan. Only its copies equal it.
struct Structure {
  template <class T>
  static Structure of(T value) {
    return {std::make_shared<const T>(std::move(value)), spell_as<T>};
  }
  template <class T>
  static std::string spell_as(const void* value) {
    return static_cast<const T*>(value)->spell();
  }

  std::shared_ptr<const void> data;
  std::string (*spell)(const void*);
};

struct NodeParameter {
  /// The bytes of its value, by which it is compared: 0 is not -0.
  [[nodiscard]] std::string_view bytes() const;
  bool operator==(const NodeParameter& other) const {
    return name == other.name && value.index() == other.value.index() && bytes() == other.bytes();
  }

  std::string_view name;  ///< A literal.
  std::variant<bool, Time, std::size_t, double, Kind, Math, std::string, std::vector<double>,
               std::vector<std::size_t>, Structure>
      value;
};

/// What a node, or a member of a machine, does. Each way of running one is a plain function that
/// reads the parameters, so nothing about it is hidden from a pass over the plan.
struct Operation {
  /// Null if it has no such parameter.
  template <class T>
  [[nodiscard]] const T* find(std::string_view wanted) const {
    for (const NodeParameter& parameter : parameters) {
      if (parameter.name != wanted) continue;
      if constexpr (requires(T structure) { structure.spell(); }) {
        const auto& structure = std::get<Structure>(parameter.value);
        assert(structure.spell == Structure::spell_as<T>);
        return static_cast<const T*>(structure.data.get());
      } else {
        return &std::get<T>(parameter.value);
      }
    }
    return nullptr;
  }
  template <class T>
  [[nodiscard]] const T& get(std::string_view wanted) const {
    assert(find<T>(wanted) != nullptr);
    return *find<T>(wanted);
  }
  /// "moments(rows: 20)"
  [[nodiscard]] std::string spell() const;
  bool operator==(const Operation&) const = default;

  std::string name;
  std::vector<NodeParameter> parameters;
  std::unique_ptr<Kernel> (*make_kernel)(Binding&) = nullptr;
  std::unique_ptr<Actor> (*make_actor)(const ActorBinding&) = nullptr;
};

/// An operation that the kernel class K runs.
template <class K>
Operation kernel_operation(std::string name, std::vector<NodeParameter> parameters = {}) {
  return {std::move(name), std::move(parameters),
          [](Binding& binding) -> std::unique_ptr<Kernel> { return std::make_unique<K>(binding); }};
}

}  // namespace weir
