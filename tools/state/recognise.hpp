#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "tools/read/block.hpp"
#include "tools/read/input.hpp"
#include "tools/state/diary.hpp"

namespace weir::tools {

/// Finds the longest of `known` that a regular file begins with, moves `input` past it, and returns
/// its index. Throws if the file goes on in the middle of a line that was taken for a whole row.
/// If it `needs_name`, only those of its own name count.
[[nodiscard]] std::optional<std::size_t> skip_known_text(std::unique_ptr<Input>& input,
                                                         const ReadOptions& options,
                                                         std::span<const InputRead> known,
                                                         bool needs_name);

}  // namespace weir::tools
