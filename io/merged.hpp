#pragma once

#include <vector>

#include "io/source.hpp"

namespace weir::io {

enum class MergeUntil : std::uint8_t {
  kAllEnd,
  kOneEnds,  ///< For inputs that will grow: one that has ended may yet have the next row.
};

/// The rows of several sources. The next is always the earliest of their next rows, and of equals
/// that of the source that comes first. It holds one block of each, and a silent one holds the
/// others back.
[[nodiscard]] SourcePtr merged(std::vector<SourcePtr> sources, MergeUntil until);

}  // namespace weir::io
