#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "operators/program/graph.hpp"
#include "operators/program/settings.hpp"

namespace weir {

/// Turns a program's JSON into a Graph: expands prototypes, loads each operator by its type,
/// resolves ids and ports, and checks all of it.
class Loader {
 public:
  static std::shared_ptr<const Graph> load(std::string_view text, const Limits& limits);

  // For composites. Each gives a graph whose inputs are `inputs`.

  /// From the "prototype" and "parameters" fields. Its outputs are the prototype's.
  std::shared_ptr<const Graph> prototype_graph(const Settings& settings,
                                               const std::vector<PortType>& inputs);
  /// From "operators", "connections" and "entryOperator", with the output "outputOperator".
  std::shared_ptr<const Graph> trigger_graph(const Settings& settings, PortType input);
  /// The same, with the outputs of "outputMappings" by inner id; `mapped_to` gets their ports.
  std::shared_ptr<const Graph> segment_graph(const Settings& settings,
                                             const std::vector<PortType>& inputs,
                                             std::vector<std::size_t>& mapped_to);

  [[nodiscard]] const Limits& limits() const noexcept { return limits_; }
  void warn(std::string warning);

 private:
  class Draft;

  Loader(const Json& program, const Limits& limits) : program_(program), limits_(limits) {}

  const Json& program_;
  const Limits& limits_;
  std::vector<std::string> warnings_;
  std::vector<std::string>
      expanding_;  // The prototypes and composites being loaded; "" if unnamed.
  std::size_t operators_ = 0;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace weir
