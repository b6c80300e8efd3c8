#pragma once

// The arithmetic that operators and opcodes share. Windows are recomputed from their values.

#include <cstddef>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace reference {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline double truth(bool condition) { return condition ? 1 : 0; }
inline double sign(double x) { return truth(x > 0) - truth(x < 0); }

/// Kahan's sum. An infinite sum has no compensation, so that it stays infinite.
void add_compensated(double& sum, double& compensation, double x);

/// The last `size` values, or all so far.
class Window {
 public:
  explicit Window(std::size_t size) : size_(size) {}

  /// Returns whether the window is now full.
  bool push(double x);

  /// The exact sum, rounded once.
  double sum() const;
  double mean() const;
  /// The sample deviation; NaN for one value.
  double deviation() const;
  /// These two skip NaN unless there is nothing else, and give the newest on a tie.
  double least() const;
  double greatest() const;
  /// How many values equal the newest; NaN equals NaN.
  double count_newest() const;
  /// The first weight is the newest value's.
  double weighted_sum(std::span<const double> weights) const;

 private:
  std::size_t size_;
  std::deque<double> values_;  // Newest first.
};

class RecursiveFilter {
 public:
  RecursiveFilter(std::span<const double> b, std::span<const double> a)
      : b_(b.begin(), b.end()), a_(a.begin(), a.end()) {}

  std::optional<double> push(double x);

 private:
  std::vector<double> b_;
  std::vector<double> a_;
  std::deque<double> inputs_;  // Newest first, like the outputs.
  std::deque<double> outputs_;
};

}  // namespace reference
