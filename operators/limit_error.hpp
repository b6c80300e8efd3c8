#pragma once

#include <cstddef>
#include <string>

#include "weir/error.hpp"

namespace weir {

/// `name` is the member of Limits.
inline Error limit_error(const std::string& what, const char* name, std::size_t limit) {
  return {ErrorCode::kLimit, what + ": the limit '" + name + "' is " + std::to_string(limit)};
}

}  // namespace weir
