#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace reference {

/// SplitMix64. The standard distributions are not the same in every library; a seed must be.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::size_t below(std::size_t bound) {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (bits ^ (bits >> 31)) % bound;
  }

  /// Both ends included.
  std::size_t between(std::size_t least, std::size_t most) {
    return least + below(most - least + 1);
  }
  bool percent(std::size_t chance) { return below(100) < chance; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T>
  const T& one_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  /// A field's value. These are also common in the rows, so comparisons often meet a tie.
  double constant() { return one_of({-2.0, -1.0, -0.5, 0.0, 0.1, 1.0, 1.0, 2.0, 2.5, 3.0, 5.0}); }

  /// Coefficients that are multiples of 1/8, or else some that round.
  std::vector<double> weights(std::size_t count, bool eighths = false) {
    const double divisor = eighths || percent(50) ? 8 : 10;
    std::vector<double> list(count);
    for (double& weight : list) weight = (static_cast<double>(below(13)) - 5) / divisor;
    return list;
  }

  std::size_t window() { return percent(92) ? between(1, 5) : one_of({8U, 9U, 17U, 33U, 70U}); }

 private:
  std::uint64_t state_;
};

}  // namespace reference
