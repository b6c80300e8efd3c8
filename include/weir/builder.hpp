#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/limits.hpp"
#include "weir/program.hpp"

namespace weir {

/// The value of an operator's field: a finite number, a boolean, text, or a list of those.
class FieldValue {
 public:
  FieldValue(bool value) : json_(value ? "true" : "false") {}
  template <std::integral Integer>
  FieldValue(Integer value) : json_(std::to_string(value)) {}
  FieldValue(double value);
  FieldValue(std::string_view value);
  FieldValue(const char* value) : FieldValue(std::string_view(value)) {}
  FieldValue(const std::string& value) : FieldValue(std::string_view(value)) {}
  FieldValue(std::initializer_list<FieldValue> list) { assign(list); }
  template <class T>
  FieldValue(const std::vector<T>& list) {
    assign(std::vector<FieldValue>(list.begin(), list.end()));
  }

 private:
  friend class ProgramBuilder;
  void assign(const std::vector<FieldValue>& list);

  std::string json_;
};

/// Writes in C++ the graphs that JSON describes, with the same types and fields:
///
///     ProgramBuilder total;
///     total.add("value", "VectorExtract", {{"index", 1}}).then("sum", "CumulativeSum");
///     Program program = ProgramBuilder()
///         .prototype("total", total)
///         .add("in", "Input", {{"portTypes", {"vector_number"}}})
///         .then("per_key", "KeyedPipeline", {{"key_index", 0}, {"prototype", "total"}})
///         .build();
///
/// Unless entry() and output() say otherwise, the first operator is the entry and o1 of the last
/// is the output. Nothing is checked until build().
class ProgramBuilder {
 public:
  using Fields = std::initializer_list<std::pair<std::string_view, FieldValue>>;

  ProgramBuilder& add(std::string_view id, std::string_view type, Fields fields = {});
  /// add(), and connect() from the operator added before.
  ProgramBuilder& then(std::string_view id, std::string_view type, Fields fields = {});
  ProgramBuilder& connect(std::string_view from, std::string_view to,
                          std::string_view to_port = "i1", std::string_view from_port = "o1");
  ProgramBuilder& entry(std::string_view id);
  /// Reports a port. Those of a prototype become o1, o2, ... of what uses it.
  ProgramBuilder& output(std::string_view id, std::string_view port = "o1");

  /// Names a copy of `graph`, for a KeyedPipeline's "prototype" field or for instance().
  ProgramBuilder& prototype(std::string_view name, const ProgramBuilder& graph);
  /// Adds the named prototype's operators as "id::operator"; `id` can then be connected.
  ProgramBuilder& instance(std::string_view id, std::string_view prototype_name);

  [[nodiscard]] std::string json() const;
  [[nodiscard]] Program build(const Limits& limits = {}) const;

 private:
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  ProgramBuilder& append(std::string_view id, std::string json);
  [[nodiscard]] std::vector<std::string> graph_members() const;
  [[nodiscard]] Pairs outputs_or_last() const;

  std::vector<std::string> operators_;
  std::vector<std::string> connections_;
  Pairs prototypes_;  // Name and JSON.
  Pairs outputs_;     // Operator and port.
  std::string entry_;
  std::string last_;
};

}  // namespace weir
