#include "support/histogram.hpp"

#include <cmath>

namespace weir {
namespace {

struct BucketBounds {
  std::uint64_t least;
  std::uint64_t most;
};

BucketBounds bounds_of(std::size_t bucket) noexcept {
  const std::size_t shift = std::max<std::size_t>(bucket / Histogram::kSteps, 1) - 1;
  const std::uint64_t least = std::uint64_t{bucket - shift * Histogram::kSteps} << shift;
  return {least, least + ((std::uint64_t{1} << shift) - 1)};
}

}  // namespace

Histogram::Rank Histogram::rank(double share) const noexcept {
  // Shaved, since 0.07 * 100 comes out a little over 7.
  const double wanted = std::max(1.0, share * static_cast<double>(count_) * (1 - 1e-15));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= wanted) return {std::min(bounds_of(bucket).most, max_), seen};
  }
  return {};
}

double Histogram::mean() const noexcept { return moment(0, 1); }
double Histogram::deviation() const noexcept { return std::sqrt(moment(mean(), 2)); }

double Histogram::moment(double centre, int power) const noexcept {
  double sum = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    if (buckets_[bucket] == 0) continue;
    const auto [least, most] = bounds_of(bucket);
    const double middle =
        (static_cast<double>(least) + static_cast<double>(std::min(most, max_))) / 2;
    sum += static_cast<double>(buckets_[bucket]) * std::pow(middle - centre, power);
  }
  return count_ == 0 ? 0 : sum / static_cast<double>(count_);
}

}  // namespace weir
