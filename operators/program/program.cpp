#include "weir/program.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "operators/program/graph.hpp"
#include "operators/program/loader.hpp"
#include "support/float_mode.hpp"
#include "support/read_file.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

constexpr std::array kPortTypeNames{"number", "boolean", "vector_number", "vector_boolean"};

}  // namespace

const char* name_of(PortType type) noexcept { return kPortTypeNames[static_cast<int>(type)]; }

std::optional<PortType> port_type_named(std::string_view name) noexcept {
  for (std::size_t i = 0; i < kPortTypeNames.size(); ++i) {
    if (name == kPortTypeNames[i]) return static_cast<PortType>(i);
  }
  return std::nullopt;
}

Program::Program(std::shared_ptr<const Graph> graph) noexcept : graph_(std::move(graph)) {}

Program Program::parse(std::string_view json, const Limits& limits) {
  const StandardFloatMode mode;
  return Program(Loader::load(json, limits));
}

Program Program::load(const std::string& path, const Limits& limits) {
  const std::string text = read_file(path, limits.program_bytes);
  try {
    return parse(text, limits);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", path, error.what()));
  }
}

std::span<const PortType> Program::inputs() const noexcept { return graph_->inputs(); }
std::span<const std::string> Program::warnings() const noexcept { return graph_->warnings; }
const Graph& graph_of(const Program& program) noexcept { return *program.graph_; }

}  // namespace weir
