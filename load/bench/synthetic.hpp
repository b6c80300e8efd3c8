#pragma once

#include <cstdint>
#include <random>

namespace weir::load {

/// Endless rows of a key from 0 to `keys - 1` and a value from 100 to 110, fixed by the seed.
class SyntheticRows {
 public:
  /// Each is a double of its own.
  static constexpr std::int64_t kMostKeys = std::int64_t{1} << 53;

  struct Row {
    std::uint64_t key;
    double value;
  };

  /// Key k comes in proportion to 1 / (k + 1)^zipf, so with 0 all are equally likely.
  SyntheticRows(std::uint64_t keys, double zipf, std::uint64_t seed);

  [[nodiscard]] Row next();

 private:
  [[nodiscard]] std::uint64_t zipf_rank();
  [[nodiscard]] double area_up_to(double x) const;
  [[nodiscard]] double end_of_area(double area) const;

  std::mt19937_64 random_;
  std::uint64_t keys_;
  double zipf_;
  double least_area_;
  double most_area_;
};

}  // namespace weir::load
