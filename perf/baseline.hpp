#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "perf/rows.hpp"

namespace weir::perf {

/// A workload as a careful engineer would hard-code it for one thread: a flat hash table, one
/// struct per key, one fused loop, no graph. It does less than weir must: no order check, no
/// compensated sums, no recovery from NaN, no growing table.
class Loop {
 public:
  /// Room for a slice's results, of up to four columns.
  using Buffer = std::array<double, kBatchRows * 4>;

  virtual ~Loop() = default;
  /// Returns the part of `buffer` that it filled with rows [key, outputs...].
  virtual std::span<const double> run(Slice rows, Buffer& buffer) = 0;
};

/// The loop for "sum", "bands" or "signal", warmed up.
[[nodiscard]] std::shared_ptr<Loop> make_loop(std::string_view workload, std::size_t keys);

/// Passes the rows through a oneTBB flow graph of a source, the loop and a sink, a slice in each
/// message. Returns how many numbers the sink was given.
std::size_t run_flow_graph(Loop& loop, const Rows& rows);

}  // namespace weir::perf
