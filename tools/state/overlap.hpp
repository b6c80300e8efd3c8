#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tools/read/block.hpp"
#include "tools/state/diary.hpp"

namespace weir::tools {

struct OverlapOptions {
  std::string catalog;
  std::uint64_t base = 0;      ///< The version whose times rows are judged by,
  std::uint64_t restored = 0;  ///< and the one that stands in if that has been removed.
  /// Rows at a key's very time are then skipped too, as the last rows of a file that is read again
  /// are. Otherwise they pass, as the first rows of the next file may share that time.
  bool skips = false;
};

/// Judges rows by the last time of their key, or of their port where the program orders that.
/// Null if those times are in another unit. The keys are read only once a row needs them.
[[nodiscard]] std::shared_ptr<const Overlap> find_overlap(const OverlapOptions& options,
                                                          const Layout& layout, const Diary& diary);

}  // namespace weir::tools
