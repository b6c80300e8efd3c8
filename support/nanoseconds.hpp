#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// A positive number and a unit (ns, us, ms, s, m, h or d) that make whole nanoseconds: "1.5h".
std::optional<std::chrono::nanoseconds> parse_nanoseconds(std::string_view text);

/// In the largest of those units that divides it.
std::string spell_nanoseconds(std::chrono::nanoseconds length);

}  // namespace weir
