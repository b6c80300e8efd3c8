#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "io/source.hpp"

namespace weir::io {

struct MergeOptions {
  /// What to do once an input has ended that will grow, and so may yet have the next row.
  enum class AtEnd : std::uint8_t {
    kGoOn,  ///< None will grow.
    kEnd,
    kMark,  ///< Gives the rest with RowBlock::is_premature, so that their order can be checked.
  };

  AtEnd at_end = AtEnd::kGoOn;
  /// A live input's row that is more than this ahead of the one before may have a wild time. It
  /// waits for the next, so as not to hold that back.
  std::optional<Time> wild_gap{};
  /// Is told of the first input that ends and will grow, if others have rows left.
  std::function<void(std::size_t input)> on_held = [](std::size_t) {};
  /// Is told of each live input that has rows in hand when the merge is stopped.
  std::function<void(std::size_t input, std::size_t rows)> on_lost = [](std::size_t, std::size_t) {
  };
};

/// The rows of several sources. The next is always the earliest of their next rows, and of equals
/// that of the source that comes first. It holds a block of each, and a silent one holds the others
/// back.
[[nodiscard]] SourcePtr merged(std::vector<SourcePtr> sources, MergeOptions options = {});

}  // namespace weir::io
