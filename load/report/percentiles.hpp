#pragma once

#include <string>
#include <vector>

#include "load/report/json_object.hpp"
#include "support/histogram.hpp"

namespace weir::load {

struct Percentile {
  double share;  ///< From 0 to 1.
  Histogram::Rank rank;
};

/// Five points for each halving of the tail, until the greatest value is reached.
[[nodiscard]] std::vector<Percentile> percentile_curve(const Histogram& histogram);

// These take histograms of nanoseconds.

/// HdrHistogram's percentile distribution (.hgrm), in milliseconds as its plotter expects.
[[nodiscard]] std::string hgrm_text(const Histogram& histogram);
[[nodiscard]] JsonObject percentiles_json(const Histogram& histogram);
/// "p50 1.2 µs, p99 ..."
[[nodiscard]] std::string spell_percentiles(const Histogram& histogram);

}  // namespace weir::load
