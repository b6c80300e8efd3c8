#pragma once

#include <cmath>
#include <cstdint>

#include "operators/base/cell.hpp"
#include "operators/stored/part.hpp"
#include "operators/stored/record.hpp"

namespace weir {

class Store;

/// a + b, and what its rounding lost (Knuth's TwoSum).
struct ExactPair {
  double rounded;
  double rest;

  static ExactPair sum(double a, double b) noexcept {
    const double rounded = a + b;
    const double b_part = rounded - a;
    return {rounded, (a - (rounded - b_part)) + (b - b_part)};
  }
};

/// Kahan's compensated sum. Once the sum is not finite its compensation means nothing.
inline double compensated_add(double& sum, double& compensation, double x) noexcept {
  const double y = x - compensation;
  const double next = sum + y;
  compensation = (next - sum) - y;
  if (!std::isfinite(compensation)) [[unlikely]] {
    compensation = 0;
  }
  return sum = next;
}

/// The exact sum of a window, in constant time a step. Being exact, it keeps no trace of a value
/// that has left, and its results are correctly rounded.
///
/// Nearly always the sum fits two doubles, and each step checks that it still does. When it does
/// not, or while the window holds a NaN or an infinity, it moves to a fixed-point number wide
/// enough for any double, and comes back as soon as it can.
class SlidingSum {
 public:
  /// `x` enters and `old` leaves; either may be 0.
  void replace(double x, double old, Store& store) {
    if (!try_replace(x, old)) [[unlikely]] {
      replace_wide(x, old, store);
    }
  }

  /// Changes nothing, and returns false, unless two doubles still hold the sum.
  [[nodiscard]] bool try_replace(double x, double old) noexcept {
    const ExactPair change = ExactPair::sum(x, -old);
    const ExactPair high = ExactPair::sum(high_, change.rounded);
    const double rest = high.rest + change.rest;
    const double low = low_ + rest;
    // A sum is exact if either operand can be had back from it. No NaN passes.
    const TwoDoubles sums{rest, low};
    const TwoDoubles firsts{high.rest, low_};
    const TwoDoubles seconds{change.rest, rest};
    const auto exact = (sums - firsts == seconds) & (sums - seconds == firsts);
    if ((exact[0] & exact[1]) == 0) [[unlikely]] {
      return false;
    }
    high_ = high.rounded;
    low_ = low;
    return true;
  }

  struct Totals {
    double sum;
    double mean;
  };

  /// `member` is any one of the `count` values.
  [[nodiscard]] Totals totals(double count, double member) const noexcept {
    Totals totals{};
    if (try_totals(count, member, totals)) [[likely]] {
      return totals;
    }
    return careful_totals(count, member);
  }

  [[nodiscard]] bool try_totals(double count, double member, Totals& totals) const noexcept {
    totals.sum = high_ + low_;
    totals.mean = totals.sum / count;
    // Rounding twice can leave the mean of a constant window one step from its value.
    const std::uint64_t steps = bits_of(totals.mean) - bits_of(member);
    return std::isfinite(totals.sum) && ((steps + 1) & ~std::uint64_t{2}) != 0;
  }

  void release(Store& store) noexcept;

  /// Its stored form, for a sum whose values are not kept.
  static std::vector<Field> fields();
  void save(RecordWriter& out) const;
  void load(RecordReader& in, Store& store);

 private:
  class Wide;

  void replace_wide(double x, double old, Store& store);
  [[nodiscard]] Totals careful_totals(double count, double member) const noexcept;
  [[nodiscard]] Wide* wide() const noexcept;

  double high_ = 0;  // NaN while the sum is wide,
  double low_ = 0;   // and then this is its address.
};

}  // namespace weir
