#pragma once

// Heavy: for this folder's sources only.

#include <cstddef>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace weir {

/// A prototype's operators with its parameters filled in. `given` may be null. `bytes` grows by the
/// size of the result.
Json substitute_parameters(const Json& prototype, const Json* given, const std::string& place,
                           const Limits& limits, std::size_t& bytes);

/// Throws an Error (kProgram) if `object` lacks one of `fields` and has a slip for it: a field that
/// is none of them, but is spelt nearly so.
void refuse_near_misses(const Json& object, const std::vector<std::string>& fields,
                        const std::string& place);

}  // namespace weir
