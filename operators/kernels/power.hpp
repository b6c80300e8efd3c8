#pragma once

// The C library's pow() and expm1() give other bits on a processor with fused multiply-add. SLEEF's
// do not, but take three times as long for one row, and its 10^-5 is not the double nearest to
// 0.00001. These use only operations that IEEE 754 defines to the bit.

namespace weir {

/// As pow(). The result is the nearest double in all but about one case in a thousand, and then its
/// neighbour. One that a double can hold is exact.
[[nodiscard]] double power(double x, double y) noexcept;

/// As expm1(), to within two units in the last place, for x <= 0.
[[nodiscard]] double exp_minus_one(double x) noexcept;

}  // namespace weir
