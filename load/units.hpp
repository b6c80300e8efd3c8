#pragma once

// Figures for a person to read, to three digits.

#include <string>

namespace weir::load {

/// "4.2 ns", "1.25 ms", "3600 s".
[[nodiscard]] std::string spell_nanoseconds(double nanoseconds);

/// "0.25", "950", "12.5k", "1M".
[[nodiscard]] std::string spell_quantity(double quantity);

}  // namespace weir::load
