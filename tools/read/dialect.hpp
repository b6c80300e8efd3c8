#pragma once

// What an input's first rows show of how its numbers and times are written. It is learnt for each
// input by itself, so files that were saved in different ways can be read in one run.

#include <string_view>

#include "tools/read/block.hpp"
#include "tools/read/input.hpp"

namespace weir::tools {

/// Sets Syntax::marks and Syntax::mark. A column goes by its own cells, and where those leave
/// doubt, by the other columns of numbers.
void learn_marks(Syntax& syntax, std::string_view rows, const ReadOptions& options);

/// Sets the order of day and month in the binding's layout, reading on in a regular file until a
/// date shows it. Throws if none does, or if the times look like a spreadsheet's count of days.
void settle_dates(const Input& input, Binding& binding);

}  // namespace weir::tools
