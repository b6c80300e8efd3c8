#pragma once

// Every way of running the same rows that must give the same outcome.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tests/runtime/streams.hpp"

namespace weir::test {

struct Outcome {
  Rows results;
  std::vector<std::uint64_t> skipped;
  std::optional<ErrorCode> error;
  std::optional<std::uint64_t> failed_row;

  bool operator==(const Outcome&) const = default;
};

/// Rows [key, value] to rows [key, the key's total], where a key expires.
Program expiring_sum(Time ttl, const Limits& limits = {});
/// Rows [key, value] to rows [key, the sum of a bar].
Program keyed_bars(Time interval);

/// Runs the rows and finishes: on an Engine and on a Runtime with and without workers or a sink, in
/// batches of several sizes, and with restores on the way. Checks that all agree, and that their
/// counters balance.
Outcome run_every_way(const Program& program, const Rows& rows, const EngineOptions& options = {});

}  // namespace weir::test
