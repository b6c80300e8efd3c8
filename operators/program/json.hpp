#pragma once

// Heavy: for this folder's sources only.

#include <cstddef>
#include <string>

#include "support/json.hpp"

namespace weir {

/// A prototype's operators with its parameters filled in. `given` may be null. `bytes` grows by the
/// size of the result.
Json substitute_parameters(const Json& prototype, const Json* given, const std::string& place,
                           const Limits& limits, std::size_t& bytes);

}  // namespace weir
