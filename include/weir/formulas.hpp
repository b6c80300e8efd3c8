#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weir {

/// A program of formulas, as `weir run --key id --select ...` runs; see docs/streams.md.
///
///     Program::parse(Formulas{.key = {"id"}, .select = {"m = mean(price, 20)"}}.json())
struct Formulas {
  std::vector<std::string> key{};  ///< Names of columns. With none, all rows share one state.
  std::vector<std::string> select{};
  std::optional<std::string> where{};
  /// How long a key outlives its last row: "5m", or a count of ticks.
  std::optional<std::string> ttl{};

  /// An Expression; with a key, in a KeyedPipeline.
  [[nodiscard]] std::string json() const;
};

}  // namespace weir
