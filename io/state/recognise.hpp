#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "io/read/block.hpp"
#include "io/read/input.hpp"
#include "io/state/input_log.hpp"

namespace weir::io {

/// Finds the longest of `known` that a regular file begins with, moves `input` past it, and returns
/// its index. Throws if the file goes on in the middle of a line that was taken for a whole row.
/// If it `needs_name`, only those of its own name count.
[[nodiscard]] std::optional<std::size_t> skip_known_text(std::unique_ptr<Input>& input,
                                                         const ReadOptions& options,
                                                         std::span<const InputRead> known,
                                                         bool needs_name);

}  // namespace weir::io
