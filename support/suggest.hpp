#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Levenshtein's, ignoring case. It takes time in a.size() * b.size().
std::size_t edit_distance(std::string_view a, std::string_view b);

/// " (did you mean 'x'?)" if one of `names` is close to `name`, or else nothing.
std::string suggest(std::string_view name, const std::vector<std::string>& names);

}  // namespace weir
