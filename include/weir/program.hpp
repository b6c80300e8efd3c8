#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "weir/limits.hpp"
#include "weir/schema.hpp"

namespace weir {

struct Graph;

/// A validated graph of operators in RtBot's JSON format, with its prototypes expanded.
/// Immutable: copies are cheap, and any number of threads, Engines and Runtimes may share one.
class Program {
 public:
  /// Both throw an Error that names the operator and field at fault.
  [[nodiscard]] static Program load(const std::string& path, const Limits& limits = {});
  [[nodiscard]] static Program parse(std::string_view json, const Limits& limits = {});

  /// The types of the entry operator's data inputs.
  [[nodiscard]] std::span<const PortType> inputs() const noexcept;
  /// Fields that have no effect, which are often misspelt ones.
  [[nodiscard]] std::span<const std::string> warnings() const noexcept;

 private:
  friend const Graph& graph_of(const Program& program) noexcept;
  explicit Program(std::shared_ptr<const Graph> graph) noexcept;

  std::shared_ptr<const Graph> graph_;
};

}  // namespace weir
