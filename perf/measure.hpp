#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>

namespace weir::perf {

/// Measures one side once. Less is better.
using Pass = std::function<double()>;

/// The two are run in turn, weir first, so that both meet the same noise.
struct Sides {
  Pass weir;
  Pass beside;  ///< Empty if the figure stands alone.
};

/// Bounds on the ratio of the sides, or on weir's figure if it stands alone. Zero is no bound.
struct Goal {
  double floor = 0;
  double target = 0;
};

/// One line of the table.
struct Measure {
  std::string name;
  std::string unit;
  std::string beside;
  Goal goal;
  /// Called only if the measure is selected.
  std::function<Sides()> prepare;
  int passes = 5;
};

void add(const Measure& measure);

void add_throughput_measures();
void add_latency_measures();
void add_footprint_measures();
void add_catalog_measures();
void add_snapshot_measures();
void add_pipe_measures();
void add_scaling_measures();

/// Nanoseconds a row of the hand-written loop for bands, with 1,000 keys: a unit of this machine.
Pass bands_row_pass();

template <class Work>
double nanoseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
double nanoseconds_each(std::size_t count, Work work) {
  return nanoseconds_of(work) / static_cast<double>(count);
}

/// A side that did not do its work has no figure.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

}  // namespace weir::perf
