#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "weir/batch.hpp"
#include "weir/program.hpp"
#include "weir/schema.hpp"

namespace weir::perf {

inline constexpr std::size_t kBatchRows = 256;
/// Fills every window before the timing starts.
inline constexpr std::size_t kWarmRowsPerKey = 128;

/// Up to kBatchRows rows [key, value], one after another.
struct Slice {
  std::span<const Time> times;
  std::span<const double> cells;

  [[nodiscard]] Batch batch() const { return {times, cells}; }
};

enum class Arrival {
  kRandom,     ///< One row in each tick, of any key.
  kEveryTick,  ///< One row of every key in each tick, shuffled: what joins by time need.
};

/// The input of one pass: about four million rows, with values from 100 to 110.
class Rows {
 public:
  explicit Rows(std::size_t keys, Arrival arrival = Arrival::kRandom);

  [[nodiscard]] std::size_t size() const { return times_.size(); }
  [[nodiscard]] Slice slice(std::size_t first) const;

  template <class Take>
  void for_each_slice(Take take) const {
    for (std::size_t first = 0; first < size(); first += kBatchRows) take(slice(first));
  }

  /// Moves the rows on to the ticks that follow their own, for another pass.
  void move_on();

 private:
  std::vector<Time> times_;
  std::vector<double> cells_;
};

/// Gives each key in turn `rows_per_key` rows, in the ticks just before a new Rows.
void warm_up(std::size_t keys, const std::function<void(Slice)>& take,
             std::size_t rows_per_key = kWarmRowsPerKey);

/// A program of workloads/, and the schema that all of them take.
[[nodiscard]] Program load_workload(const std::string& name);
[[nodiscard]] inline Schema key_and_value() { return {number("key"), number("value")}; }

}  // namespace weir::perf
