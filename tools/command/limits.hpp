#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "io/read/options.hpp"
#include "weir/limits.hpp"

namespace weir::tools {

struct CommandLimits : Limits {
  std::size_t line_bytes = io::kDefaultLineBytes;
  std::size_t partition_bytes = std::size_t{1} << 30;
};

/// Applies "NAME=VALUE". The value may end in k, M or G (powers of 1000) or KiB, MiB or GiB.
void set_limit(CommandLimits& limits, std::string_view assignment);

/// Each limit's name, default and meaning, for --help.
[[nodiscard]] std::string describe_limits();

}  // namespace weir::tools
