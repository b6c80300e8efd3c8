#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// " (did you mean 'x'?)" if one of `names` is close to `name`, or else nothing.
std::string suggest(std::string_view name, const std::vector<std::string>& names);

}  // namespace weir
