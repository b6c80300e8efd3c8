#pragma once

#include <string>

#include "weir/profiler.hpp"
#include "weir/program.hpp"

namespace weir::load {

/// The program's operators as inline SVG, from left to right, each shaded by its cost. What a
/// composite holds is drawn after it. Empty if there are too many to make a picture.
[[nodiscard]] std::string cost_diagram(const Program& program, const Costs& costs);

}  // namespace weir::load
