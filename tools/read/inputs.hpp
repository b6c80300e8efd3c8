#pragma once

#include <cstdint>
#include <optional>

#include "io/source.hpp"
#include "tools/read/block.hpp"

namespace weir::tools {

/// A command's inputs, open and as one stream.
struct Inputs {
  Layout layout;
  const Binding* first = nullptr;            ///< It lives as long as `rows`.
  std::optional<std::uint64_t> total_bytes;  ///< If all are regular files.
  io::SourcePtr rows;
};

}  // namespace weir::tools
