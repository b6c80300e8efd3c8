#pragma once

#include <string_view>

#include "io/read/options.hpp"

namespace weir::tools {

/// Writes to standard output, and throws as OutputFile does.
void print(std::string_view text);

/// Writes "weir: MESSAGE" as a line of standard error.
void tell(std::string_view message);

/// Options whose notes are told so, and that Ctrl-C stops.
[[nodiscard]] io::ReadOptions reading_options();

}  // namespace weir::tools
