#include "load/report/percentiles.hpp"

#include <fmt/core.h>

#include "load/units.hpp"

namespace weir::load {

std::vector<Percentile> percentile_curve(const Histogram& histogram) {
  constexpr int kPointsPerHalving = 5;
  std::vector<Percentile> curve;
  for (double tail = 1; histogram.count() > 0; tail /= 2) {
    for (int point = 0; point < kPointsPerHalving; ++point) {
      const double share = 1 - tail + tail / 2 * point / kPointsPerHalving;
      curve.push_back({share, histogram.rank(share)});
      if (curve.back().rank.count == histogram.count()) return curve;
    }
  }
  return curve;
}

std::string hgrm_text(const Histogram& histogram) {
  const auto milliseconds = [](auto nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; };
  const double most = milliseconds(histogram.max());
  std::string text = "       Value     Percentile TotalCount 1/(1-Percentile)\n\n";
  for (const auto& [share, rank] : percentile_curve(histogram)) {
    text += fmt::format("{:12.6f} {:.12f} {:10} {:14.2f}\n", milliseconds(rank.value), share,
                        rank.count, 1 / (1 - share));
  }
  if (histogram.count() > 0) {
    text += fmt::format("{:12.6f} {:.12f} {:10}\n", most, 1.0, histogram.count());
  }
  return text + fmt::format(
                    "#[Mean    = {:12.6f}, StdDeviation   = {:12.6f}]\n"
                    "#[Max     = {:12.6f}, Total count    = {:12}]\n"
                    "#[Buckets = {:12}, SubBuckets     = {:12}]\n",
                    milliseconds(histogram.mean()), milliseconds(histogram.deviation()), most,
                    histogram.count(), Histogram::kRanges - 1, 2 * Histogram::kSteps);
}

JsonObject percentiles_json(const Histogram& histogram) {
  return JsonObject()
      .count("p50", histogram.quantile(0.5))
      .count("p99", histogram.quantile(0.99))
      .count("p999", histogram.quantile(0.999))
      .count("max", histogram.max());
}

std::string spell_percentiles(const Histogram& histogram) {
  const auto at = [&](double share) {
    return spell_nanoseconds(static_cast<double>(histogram.quantile(share)));
  };
  return fmt::format("p50 {}, p99 {}, p99.9 {}, max {}", at(0.5), at(0.99), at(0.999), at(1));
}

}  // namespace weir::load
