#pragma once

#include <cstdint>

#include "load/bench/held_rows.hpp"
#include "load/report/findings.hpp"

namespace weir::load {

/// A warm Runtime whose sink discards its results, and the rows to measure it with.
class BenchRunner {
 public:
  struct Pass {
    double nanoseconds = 0;  ///< Until the last result had reached the sink.
    /// Of this pass alone, but for the keys and their bytes.
    RuntimeCounters counters;
  };

  BenchRunner(const Program& program, HeldRows& rows, const RuntimeOptions& options);

  /// One lap, as fast as it will go.
  [[nodiscard]] Pass pass(std::size_t batch);
  /// Rows at a steady rate, in an open loop.
  [[nodiscard]] Meter pace(double rate, Nanos duration, std::size_t batch);

 private:
  HeldRows& rows_;
  Runtime runtime_;
  Inlet inlet_;
};

/// Of the fastest of a few laps.
[[nodiscard]] Costs measure_costs(const Program& program, HeldRows& rows,
                                  const RuntimeOptions& options);

}  // namespace weir::load
