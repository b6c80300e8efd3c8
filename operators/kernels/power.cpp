// x^y is exp(y * log(x)). Both are found by Tang's method: a table takes out all but a small rest,
// whose function is a short Taylor series. The logarithm is carried in two doubles, to about 68
// bits, because y magnifies its error.

#include "operators/kernels/power.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace weir {
namespace {

#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

/// The unrounded sum of its members.
struct HighAndLow {
  double high;
  double low;
};

/// Adding this to a number below 2^51, and taking it away again, rounds to an integer.
constexpr double kRounder = 0x1.8p52;

/// With a high part that is a multiple of `unit`, a power of two.
constexpr HighAndLow in_two(Quad value, double unit) {
  const double high = (static_cast<double>(value) + kRounder * unit) - kRounder * unit;
  return {high, static_cast<double>(value - high)};
}

constexpr Quad log_by_series(Quad x) {
  const Quad ratio = (x - 1) / (x + 1);
  Quad sum = 0;
  for (int n = 71; n > 0; n -= 2) sum = sum * ratio * ratio + Quad{2} / n;
  return sum * ratio;
}

constexpr Quad exp_by_series(Quad x) {
  Quad sum = 1;
  for (int n = 30; n > 0; --n) sum = 1 + sum * x / n;
  return sum;
}

constexpr int kTableSteps = 128;

// The high parts are short enough for their products and sums below to be exact.
constexpr HighAndLow kLogOfTwo = in_two(log_by_series(2), 0x1p-42);
constexpr HighAndLow kLogOfStep = in_two(log_by_series(2) / kTableSteps, 0x1p-42);

/// log(128 / j), for each j from kFirstDivisor on that is nearest to 128 / z for a z in
/// [0.75, 1.5).
constexpr int kFirstDivisor = 85;
constexpr auto kLogTable = [] {
  std::array<HighAndLow, 87> table{};
  for (int j = kFirstDivisor; HighAndLow & entry : table)
    entry = in_two(log_by_series(Quad{kTableSteps} / j++), 0x1p-42);
  return table;
}();

/// 2^(i / 128)
constexpr auto kExpTable = [] {
  const Quad step = log_by_series(2) / kTableSteps;
  std::array<HighAndLow, kTableSteps> table{};
  for (int i = 0; HighAndLow & entry : table) {
    const Quad value = exp_by_series(step * i++);
    entry = {static_cast<double>(value), static_cast<double>(value - static_cast<double>(value))};
  }
  return table;
}();

/// Its first 26 bits. The product of two of these is exact.
double upper_bits(double x) noexcept {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) >> 27 << 27);
}

/// Exact if `larger` is 0, or its exponent is at least that of `smaller`.
HighAndLow ordered_sum(double larger, double smaller) noexcept {
  const double sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

/// For a finite x > 0.
HighAndLow precise_log(double x) noexcept {
  // x = 2^k * z, with z in [0.75, 1.5).
  const bool subnormal = x < 0x1p-1022;
  const auto bits = std::bit_cast<std::int64_t>(subnormal ? x * 0x1p52 : x);
  const std::int64_t exponent = (bits - std::bit_cast<std::int64_t>(0.75)) >> 52;
  const auto z = std::bit_cast<double>(bits - (exponent << 52));
  const auto k = static_cast<double>(exponent - (subnormal ? 52 : 0));

  // z * j / 128 = 1 + r. As j has 8 bits and r is below 2^-7, r is exact.
  const double j = (kTableSteps / z + kRounder) - kRounder;
  const double factor = j / kTableSteps;
  const double r = (upper_bits(z) * factor - 1) + (z - upper_bits(z)) * factor;
  const HighAndLow entry = kLogTable[static_cast<int>(j) - kFirstDivisor];

  // log(1 + r) = r - r^2 / 2 + r^3 / 3 - ...
  const double r_high = upper_bits(r);
  const double r2 = r * r;
  const double series = r * r2 *
                        ((1. / 3 - r * (1. / 4)) + r2 * (1. / 5 - r * (1. / 6)) +
                         r2 * r2 * ((1. / 7 - r * (1. / 8)) + r2 * (1. / 9)));
  const HighAndLow first = ordered_sum(k * kLogOfTwo.high + entry.high, r);
  const HighAndLow second = ordered_sum(first.high, -0.5 * r_high * r_high);
  const double small = (first.low + second.low) + (k * kLogOfTwo.low + entry.low) -
                       0.5 * (r - r_high) * (r + r_high);
  return ordered_sum(second.high, small + series);
}

/// 2^exponent * fraction
struct ScaledFraction {
  HighAndLow fraction;
  int exponent;
};

/// For a sum below 800 in size, whose low part is far below 1 / 128.
ScaledFraction precise_exp(HighAndLow x) noexcept {
  const double n = (x.high * (1 / (kLogOfStep.high + kLogOfStep.low)) + kRounder) - kRounder;
  const double r = (x.high - n * kLogOfStep.high) + (x.low - n * kLogOfStep.low);
  const double r2 = r * r;
  const double series =
      r + r2 * ((1. / 2 + r * (1. / 6)) + r2 * ((1. / 24 + r * (1. / 120)) + r2 * (1. / 720)));
  const int steps = static_cast<int>(n);
  const HighAndLow entry = kExpTable[steps & (kTableSteps - 1)];
  return {{entry.high, entry.low + entry.high * series}, steps >> 7};
}

/// For the exponent of a normal double.
double two_to_the(int exponent) noexcept {
  return std::bit_cast<double>(std::int64_t{exponent + 1023} << 52);
}

/// For finite numbers, and x > 0.
double positive_power(double x, double y) noexcept {
  const HighAndLow log = precise_log(x);
  const double log_high = upper_bits(log.high);
  const double y_high = upper_bits(y);
  const HighAndLow product{y_high * log_high,
                           (y - y_high) * log_high + y * ((log.high - log_high) + log.low)};
  if (std::abs(product.high) > 750) return product.high > 0 ? HUGE_VAL : 0;
  const auto [fraction, exponent] = precise_exp(product);
  // In two steps, as 2^exponent itself may be out of range.
  return (fraction.high + fraction.low) * two_to_the(exponent / 2) *
         two_to_the(exponent - exponent / 2);
}

}  // namespace

double power(double x, double y) noexcept {
  if (y == 2) return x * x;
  if (std::isfinite(x) && std::isfinite(y)) [[likely]] {
    if (x > 0) return positive_power(x, y);
    if (x < 0 && y == std::floor(y))
      return (y / 2 == std::floor(y / 2) ? 1 : -1) * positive_power(-x, y);
  }
  return std::pow(x, y);  // It is 0, 1, an infinity or NaN, as the C standard lists them.
}

double exp_minus_one(double x) noexcept {
  if (x < -40) return -1;
  const auto [fraction, exponent] = precise_exp({x, 0});
  return (fraction.high * two_to_the(exponent) - 1) + fraction.low * two_to_the(exponent);
}

}  // namespace weir
