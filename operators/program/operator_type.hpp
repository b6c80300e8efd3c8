#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operators/program/graph.hpp"

namespace weir {

class Settings;

enum class FieldKind : std::uint8_t {
  kNumber,
  kInteger,
  kWindow,  ///< An integer up to Limits::window.
  kCount,   ///< An integer up to Limits::width.
  kBoolean,
  kText,
  kDuration,
  kNumbers,
  kIndices,
  kPortTypes,
  kOther,  ///< Read by the operator itself; `accepts` describes it.
};

/// One field of an operator type. Loading, its errors and the reference all follow from it.
struct FieldSpec {
  static constexpr std::int64_t kNoLeast = std::numeric_limits<std::int64_t>::min();

  std::string name;
  FieldKind kind;
  std::string help;
  std::int64_t least = kNoLeast;  ///< The least value; for a list, the least length.
  std::string fallback;           ///< As JSON.
  bool may_be_absent = false;     ///< With no fallback.
  std::string alias;
  std::string accepts;
  bool is_inner_graph = false;  ///< Then it is no part of Operator::parameters.

  FieldSpec&& at_least(std::int64_t value) && { return least = value, std::move(*this); }
  FieldSpec&& or_else(std::string json) && { return fallback = std::move(json), std::move(*this); }
  FieldSpec&& optional() && { return may_be_absent = true, std::move(*this); }
  FieldSpec&& also(std::string other) && { return alias = std::move(other), std::move(*this); }
  FieldSpec&& as(std::string text) && { return accepts = std::move(text), std::move(*this); }

  FieldSpec&& of_inner_graph() && { return is_inner_graph = true, std::move(*this); }

  /// "an integer of at least 1"
  [[nodiscard]] std::string describe() const;
};

inline FieldSpec field(std::string name, FieldKind kind, std::string help) {
  return {std::move(name), kind, std::move(help)};
}

/// All that weir knows of one type of operator.
struct OperatorType {
  std::string name;
  std::string ports;
  std::string help;
  std::vector<FieldSpec> fields;
  std::function<Operator(const Settings&)> load;
  std::string group;
};

/// Where each file of types/ lists its operators.
class TypeList {
 public:
  void group(std::string name) { group_ = std::move(name); }
  void add(std::string name, std::string ports, std::string help, std::vector<FieldSpec> fields,
           std::function<Operator(const Settings&)> load);

  std::vector<OperatorType> types;

 private:
  std::string group_;
};

/// Null if there is none. Safe from any thread; the type lasts as long as the process.
const OperatorType* find_operator_type(std::string_view name);
std::vector<const OperatorType*> operator_types();
/// Throws an Error (kUsage) if the name is taken.
void add_operator_type(OperatorType type);

}  // namespace weir
