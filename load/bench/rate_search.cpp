#include "load/bench/rate_search.hpp"

#include <algorithm>
#include <cmath>

namespace weir::load {

RateSearch search_rate(Nanos bound, double floor, double ceiling,
                       const std::function<Nanos(double rate)>& p99_at) {
  constexpr double kStride = 4;
  constexpr double kPrecision = 1.05;
  RateSearch search{bound};
  const auto holds = [&](double rate) {
    Nanos p99 = p99_at(rate);
    if (p99 > bound) p99 = std::min(p99, p99_at(rate));
    search.trials.push_back({rate, p99});
    return p99 <= bound;
  };

  double failed = ceiling;
  double held = ceiling;
  while (!holds(held)) {
    failed = held;
    held /= kStride;
    if (held < floor) return search;
  }
  while (failed > held * kPrecision) {
    const double middle = std::sqrt(held * failed);
    (holds(middle) ? held : failed) = middle;
  }
  search.highest = held;
  return search;
}

}  // namespace weir::load
