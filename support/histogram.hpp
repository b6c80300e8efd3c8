#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir {

/// Counts values of any size in fixed memory, for percentiles.
///
/// Values under 2 * kSteps are exact. Each doubling above that is cut into kSteps buckets, so a
/// percentile is never too low, and is too high by less than 1 / kSteps.
///
/// Thread safety: one thread at a time.
class Histogram {
 public:
  static constexpr int kStepBits = 8;
  static constexpr std::size_t kSteps = std::size_t{1} << kStepBits;
  static constexpr std::size_t kRanges = 64 - kStepBits + 1;

  /// A value, and how many of those recorded are no greater.
  struct Rank {
    std::uint64_t value = 0;
    std::uint64_t count = 0;
  };

  void record(std::uint64_t value) noexcept {
    ++buckets_[bucket_of(value)];
    ++count_;
    max_ = std::max(max_, value);
  }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  [[nodiscard]] std::uint64_t max() const noexcept { return max_; }

  /// The least value that `share` (0 to 1) of the values do not exceed; zero if there are none.
  [[nodiscard]] Rank rank(double share) const noexcept;
  [[nodiscard]] std::uint64_t quantile(double share) const noexcept { return rank(share).value; }

  /// As precise as the buckets.
  [[nodiscard]] double mean() const noexcept;
  [[nodiscard]] double deviation() const noexcept;

 private:
  static std::size_t bucket_of(std::uint64_t value) noexcept {
    const int shift = static_cast<int>(std::bit_width(value | kSteps)) - kStepBits - 1;
    return static_cast<std::size_t>(shift) * kSteps + (value >> shift);
  }
  [[nodiscard]] double moment(double centre, int power) const noexcept;

  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>(kRanges * kSteps);
  std::uint64_t count_ = 0;
  std::uint64_t max_ = 0;
};

}  // namespace weir
