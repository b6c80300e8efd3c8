#include "tests/reference/interpreter/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/reference/interpreter/instance.hpp"

namespace reference {
namespace {

/// The rounded sum, and what the rounding lost.
std::pair<double, double> two_sum(double a, double b) {
  if (std::abs(a) < std::abs(b)) std::swap(a, b);
  const double sum = a + b;
  return {sum, b - (sum - a)};
}

/// Shewchuk's expansion: rising parts that do not overlap, and add up to the sum exactly.
std::vector<double> exact_parts(const std::deque<double>& values) {
  std::vector<double> parts;
  for (double x : values) {
    std::size_t kept = 0;
    for (const double part : parts) {
      const auto [sum, lost] = two_sum(x, part);
      if (lost != 0) parts[kept++] = lost;
      x = sum;
    }
    if (!std::isfinite(x)) throw Unspecified("a window's sum overflows");
    parts.resize(kept);
    parts.push_back(x);
  }
  return parts;
}

double round_once(const std::vector<double>& parts) {
  double total = 0;
  for (std::size_t i = parts.size(); i-- > 0;) {
    const auto [sum, lost] = two_sum(total, parts[i]);
    total = sum;
    if (lost == 0) continue;
    // What looks like a tie is none if the parts still below lean the same way.
    const bool tie = (total + 2 * lost) - total == 2 * lost;
    return tie && i > 0 && sign(parts[i - 1]) == sign(lost) ? total + 2 * lost : total;
  }
  return total;
}

}  // namespace

void add_compensated(double& sum, double& compensation, double x) {
  const double y = x - compensation;
  const double next = sum + y;
  compensation = std::isfinite(next) ? (next - sum) - y : 0;
  sum = next;
}

bool Window::push(double x) {
  values_.push_front(x);
  if (values_.size() > size_) values_.pop_back();
  return values_.size() == size_;
}

double Window::sum() const {
  double not_finite = 0;
  for (const double x : values_) not_finite += std::isfinite(x) ? 0 : x;
  return not_finite != 0 ? not_finite : round_once(exact_parts(values_));
}

double Window::mean() const {
  const auto count = static_cast<double>(values_.size());
  return count_newest() == count ? values_.front() + 0.0 : sum() / count;
}

double Window::deviation() const {
  // Measured from one of the values, so that an offset they share costs no digits.
  const long double origin = values_.front();
  const auto count = static_cast<long double>(values_.size());
  long double total = 0;
  for (const double x : values_) total += x - origin;
  long double squares = 0;
  for (const double x : values_) {
    const long double distance = (x - origin) - total / count;
    squares += distance * distance;
  }
  if (squares > 1e290L || (squares > 0 && squares < 1e-290L)) {
    throw Unspecified("a deviation's square leaves the range of a double");
  }
  return static_cast<double>(std::sqrt(squares / (count - 1)));
}

double Window::least() const {
  double best = kNaN;
  for (const double x : values_) best = std::isnan(best) || x < best ? x : best;
  return best;
}

double Window::greatest() const {
  double best = kNaN;
  for (const double x : values_) best = std::isnan(best) || x > best ? x : best;
  return best;
}

double Window::count_newest() const {
  const double newest = values_.front();
  double count = 0;
  for (const double x : values_) count += truth(std::isnan(x) ? std::isnan(newest) : x == newest);
  return count;
}

double Window::weighted_sum(std::span<const double> weights) const {
  double total = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) total += weights[i] * values_[i];
  return total;
}

std::optional<double> RecursiveFilter::push(double x) {
  inputs_.push_front(x);
  if (inputs_.size() < b_.size()) return std::nullopt;
  double sum = 0;
  double compensation = 0;
  for (std::size_t i = 0; i < b_.size(); ++i) {
    add_compensated(sum, compensation, b_[i] * inputs_[i]);
  }
  for (std::size_t i = 0; i < std::min(a_.size(), outputs_.size()); ++i) {
    add_compensated(sum, compensation, -a_[i] * outputs_[i]);
  }
  outputs_.push_front(sum);
  return sum;
}

}  // namespace reference
