#pragma once

namespace weir::tools {

/// Parses the command line and carries it out. Throws as the commands do.
void dispatch(int argc, const char* const* argv);

}  // namespace weir::tools
