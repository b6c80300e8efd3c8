#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "load/replay/meter.hpp"
#include "load/report/json_object.hpp"
#include "weir/profiler.hpp"
#include "weir/runtime.hpp"

namespace weir::load {

/// The timed passes with one choice of workers and batch.
struct Throughput {
  std::uint64_t workers = 0;
  std::uint64_t batch = 0;
  std::vector<double> ns_per_row;  ///< Of each pass, from best to worst.

  [[nodiscard]] double best() const { return ns_per_row.front(); }
  [[nodiscard]] double worst() const { return ns_per_row.back(); }
  [[nodiscard]] double median() const {
    return (ns_per_row[(ns_per_row.size() - 1) / 2] + ns_per_row[ns_per_row.size() / 2]) / 2;
  }
  [[nodiscard]] double rows_per_second() const { return 1e9 / best(); }
};

/// The search for the highest rate whose 99th percentile of latency is within a bound.
struct RateSearch {
  struct Trial {
    double rate;
    Nanos p99;
  };

  Nanos bound;
  double highest = 0;  ///< Zero if none held.
  std::vector<Trial> trials;
};

/// What `bench` or `replay` measured. Each part may be absent.
struct Findings {
  std::optional<Throughput> throughput;  ///< The fastest of `sweep`.
  std::vector<Throughput> sweep;         ///< Empty unless there were several choices.
  std::optional<Meter> paced;
  bool sees_completion = false;
  std::optional<RateSearch> search;
  std::vector<WorkerCounters> workers;
  std::optional<Costs> costs;

  /// The busiest worker's rows over the mean: 1 is an even load.
  [[nodiscard]] double worker_skew() const;
  [[nodiscard]] std::uint64_t rows_unanswered() const;

  /// What a reader of the figures must be told.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// For --stats.
  [[nodiscard]] JsonObject json() const;
  /// For a terminal.
  [[nodiscard]] std::string text() const;
};

/// The costliest first, with one more for what belongs to no operator.
[[nodiscard]] std::vector<OperatorCost> ranked(const Costs& costs);

}  // namespace weir::load
