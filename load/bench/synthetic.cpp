#include "load/bench/synthetic.hpp"

#include <algorithm>
#include <cmath>

namespace weir::load {

SyntheticRows::SyntheticRows(std::uint64_t keys, double zipf, std::uint64_t seed)
    : random_(seed),
      keys_(keys),
      zipf_(zipf),
      least_area_(area_up_to(1.5) - 1),
      most_area_(area_up_to(static_cast<double>(keys) + 0.5)) {}

SyntheticRows::Row SyntheticRows::next() {
  const std::uint64_t key = zipf_ == 0 ? random_() % keys_ : zipf_rank() - 1;
  return {key, static_cast<double>(10'000 + random_() % 1000) / 100};
}

// Rejection-inversion (Hörmann and Derflinger, 1996), which needs no table of the keys: draw from
// the area under x^-zipf, and keep the draw if it falls in the last rank^-zipf of its rank's strip.
std::uint64_t SyntheticRows::zipf_rank() {
  for (;;) {
    const double uniform = static_cast<double>(random_() >> 11) * 0x1p-53;
    const double area = least_area_ + uniform * (most_area_ - least_area_);
    const double rank = std::clamp(std::round(end_of_area(area)), 1.0, static_cast<double>(keys_));
    if (area >= area_up_to(rank + 0.5) - std::pow(rank, -zipf_)) {
      return static_cast<std::uint64_t>(rank);
    }
  }
}

double SyntheticRows::area_up_to(double x) const {
  return zipf_ == 1 ? std::log(x) : std::expm1((1 - zipf_) * std::log(x)) / (1 - zipf_);
}

double SyntheticRows::end_of_area(double area) const {
  return std::exp(zipf_ == 1 ? area : std::log1p((1 - zipf_) * area) / (1 - zipf_));
}

}  // namespace weir::load
