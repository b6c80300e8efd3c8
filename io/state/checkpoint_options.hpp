#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "weir/snapshot.hpp"

namespace weir::io {

enum class OnOverlap : std::uint8_t { kStop, kSkip, kAllow };

struct CheckpointOptions {
  std::optional<std::string> catalog;
  std::chrono::nanoseconds every = std::chrono::seconds(5);
  std::size_t keep = StateOptions().keep;
  std::size_t keep_runs = 0;
  std::optional<std::uint64_t> from_version;
  OnOverlap overlap = OnOverlap::kStop;
  bool allow_changes = false;
  bool overwrite = false;
  bool is_final = false;

  /// The start of the names of the row log's files.
  [[nodiscard]] std::string log_prefix() const { return *catalog + "-rows-"; }
};

}  // namespace weir::io
