#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "operators/stored/part.hpp"
#include "operators/stored/record.hpp"

namespace weir {

/// A window's values, in up to two runs and any order. Each is `stride` doubles after the last.
struct WindowValues {
  std::span<const double> runs[2];
  std::size_t stride = 1;

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto run : runs) {
      for (std::size_t i = 0; i < run.size(); i += stride) visit(run[i]);
    }
  }
};

/// The sample deviation of a window, within 1e-9, in amortised constant time.
///
/// It keeps the sum of the values' distances from a pivot, and of their squares, with a running
/// bound on the rounding errors in both. When the bound nears the result, it starts again from the
/// values, with their mean as the pivot. That happens about every million steps, or when the spread
/// has shrunk a thousandfold, which a double's range allows only so often in one window.
class SlidingSpread {
 public:
  /// For a window of `count` values, and its reciprocal.
  struct Size {
    explicit Size(double n) noexcept : less_one(n - 1), inverse(1 / n) {}
    double less_one;
    double inverse;
  };

  // For moment_lanes.cpp, which takes replace()'s usual path for several keys at once: where the
  // pairs of members lie, and the bounds of is_accurate().
  static constexpr std::size_t kTotalsAt = 0;
  static constexpr std::size_t kDriftsAt = 16;
  static constexpr std::size_t kPivotAt = 32;
  static constexpr double kErrorOfDrift = 0x1p-21;
  static constexpr double kUnderflow = 0x1p-900;

  /// `x` has taken the place of `old` in `values()`.
  template <class Values>
  double replace(double x, double old, Size size, Values values) noexcept {
    if (!plain()) [[unlikely]] {
      enter(x);
      leave(old);
      return deviation(size, values());
    }
    double result = 0;
    if (try_replace(x, old, size, result)) [[likely]] {
      return result;
    }
    return restart(size, values());
  }

  /// If it returns false, this is fit only for a restart().
  [[nodiscard]] bool try_replace(double x, double old, Size size, double& result) noexcept {
    if (!plain()) return false;
    const double in = x - pivot_;
    const double out = old - pivot_;
    move(in - out, in * in - out * out);
    const double squares = squares_about_mean(size);
    result = std::sqrt(squares / size.less_one);
    return is_accurate(squares, size);
  }

  void enter(double x) noexcept { shift(x, 1); }
  void leave(double x) noexcept { shift(x, -1); }
  /// The sample variance of the values times 2^scale(), after enter() and leave(). It is NaN while
  /// a value is not finite.
  double scaled_variance(Size size, const WindowValues& values) noexcept {
    if (non_finite_ != 0) return kNaN;
    const double squares = squares_about_mean(size);
    if (is_accurate(squares, size)) return squares / size.less_one;
    restart(size, values);
    return std::max(squares_about_mean(size), 0.0) / size.less_one;
  }
  [[nodiscard]] int scale() const noexcept { return scale_; }
  double deviation(Size size, const WindowValues& values) noexcept {
    const double scaled = std::sqrt(scaled_variance(size, values));
    return scale_ == 0 ? scaled : std::ldexp(scaled, -scale_);
  }
  double restart(Size size, const WindowValues& values) noexcept;

  /// Its stored form, which only keeps the last bits of later results the same.
  static std::vector<Field> fields();
  void save(RecordWriter& out) const;
  void load(RecordReader& in);

 private:
  [[nodiscard]] bool plain() const noexcept { return (scale_ | non_finite_) == 0; }
  void shift(double x, int direction) noexcept {
    if (!std::isfinite(x)) {
      non_finite_ += direction;
      squares_ = kNaN;  // Asks for a restart, once the last of them has left.
    } else if (non_finite_ == 0) {
      const double distance = (scale_ == 0 ? x : std::ldexp(x, scale_)) - pivot_;
      move(direction * distance, direction * distance * distance);
    }
  }

  void move(double distance, double square) noexcept {
    sum_ += distance;
    squares_ += square;
    sum_drift_ += std::abs(sum_);
    squares_drift_ += std::abs(squares_);
  }
  [[nodiscard]] double squares_about_mean(Size size) const noexcept {
    return squares_ - sum_ * size.inverse * sum_;
  }
  [[nodiscard]] bool is_accurate(double squares, Size size) const noexcept {
    // The error is at most 3 * 2^-53 of `drift`, so this leaves it below 7e-10 of the squares. The
    // last term catches distances whose squares underflow. No NaN or infinity passes.
    const double drift = squares_drift_ + 2 * size.inverse * std::abs(sum_) * sum_drift_;
    return squares - drift * kErrorOfDrift >= std::min(sum_drift_, kUnderflow);
  }

  double sum_ = 0;
  double squares_ = 0;
  double sum_drift_ = 0;  // The magnitudes that each of the two has had since the restart.
  double squares_drift_ = 0;
  double pivot_ = 0;
  std::int32_t scale_ = 0;       // Values count 2^scale, where their squares would not fit.
  std::int32_t non_finite_ = 0;  // While there are any, nothing else is kept up.
};

}  // namespace weir
