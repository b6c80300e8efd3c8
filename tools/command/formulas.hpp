#pragma once

#include <optional>
#include <string>
#include <vector>

#include "operators/program/duration.hpp"

namespace weir::tools {

/// A program given by options instead of a file.
struct Formulas {
  std::vector<std::string> key;
  std::vector<std::string> select;
  std::optional<std::string> where;
  std::optional<Duration> ttl;

  [[nodiscard]] bool given() const noexcept { return !select.empty(); }
  /// An Expression; with a key, in a KeyedPipeline.
  [[nodiscard]] std::string json() const;
};

}  // namespace weir::tools
