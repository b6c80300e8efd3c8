// tests/processors/same_bits.py compares processors.

#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "operators/kernels/power.hpp"
#include "operators/kernels/vector_math.hpp"
#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

/// How many doubles apart; 0 for two NaNs.
std::uint64_t doubles_apart(double a, double b) {
  if (std::isnan(a) && std::isnan(b)) return 0;
  const auto x = std::bit_cast<std::uint64_t>(a);
  const auto y = std::bit_cast<std::uint64_t>(b);
  return std::max(x, y) - std::min(x, y);
}

TEST_CASE("powers and logarithms that a double can hold are exact") {
  const auto pow = [](double x, double y) { return cell_function(Math::kPow)(x, y, 0); };
  for (int k = -1074; k < 1024; ++k) CHECK(pow(2, k) == std::ldexp(1.0, k));
  for (int k = -307; k <= 308; ++k) {
    const double decimal = std::stod("1e" + std::to_string(k));
    CHECK(cell_function(Math::kLog10)(decimal, 0, 0) == k);
    if (std::abs(k) <= 22) CHECK(pow(10, k) == decimal);
  }
  for (int base = 2; base < 300; ++base) {
    std::int64_t exact = base;
    for (int k = 1; exact < std::int64_t{1} << 53; ++k, exact *= base) {
      const auto whole = static_cast<double>(exact);
      CHECK(pow(base, k) == whole);
      CHECK(pow(-base / 8.0, k) == std::ldexp(k % 2 == 0 ? whole : -whole, -3 * k));
      CHECK(pow(base * base, k / 2.0) == whole);
    }
  }
}

TEST_CASE("power() is nearly always the C library's, and never far from it") {
  constexpr double kMost = std::numeric_limits<double>::max();
  const double edges[] = {0,     0.5,    1,          2,     3,         1023.9999999, 1074, 1075,
                          1e300, 5e-324, 0x1p53 - 1, kMost, kInfinity, 1 + 0x1p-52,  kNaN};
  for (const double x : edges) {
    for (const double y : edges) {
      for (const auto& [a, b] : {std::pair{x, y}, {-x, y}, {x, -y}, {-x, -y}}) {
        CAPTURE(a);
        CAPTURE(b);
        CHECK(doubles_apart(power(a, b), std::pow(a, b)) <= 1);
      }
    }
  }

  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-700, 700);
  constexpr int kCases = 30'000;
  std::uint64_t farthest = 0;
  std::uint64_t unequal = 0;
  for (int i = 0; i < kCases; ++i) {
    const double x = std::exp(std::ldexp(exponent(random), -(i % 20)));
    const double y = std::ldexp(exponent(random), -(i % 7)) / std::log(x);
    const std::uint64_t apart = doubles_apart(power(x, y), std::pow(x, y));
    farthest = std::max(farthest, apart);
    unequal += apart;
  }
  CHECK(farthest <= 1);
  CHECK(unequal < kCases / 300);
}

TEST_CASE("exp_minus_one() is within two units in the last place") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-20, 5);
  std::uint64_t farthest = 0;
  for (int i = 0; i < 30'000; ++i) {
    const double x = -std::exp(exponent(random));
    const auto nearest = static_cast<double>(std::expm1(static_cast<long double>(x)));
    farthest = std::max(farthest, doubles_apart(exp_minus_one(x), nearest));
  }
  CHECK(farthest <= 2);
  CHECK(exp_minus_one(0) == 0);
  CHECK(exp_minus_one(-std::log(2.0)) == -0.5);
  CHECK(exp_minus_one(-1e300) == -1);
}

#ifdef __x86_64__
TEST_CASE("a host that flushes subnormal numbers to zero changes no result, and keeps its mode") {
  const Program program = Program::parse(json(window("MovingSum", 2)));
  const auto sum_in_mode = [&](unsigned mode, double a, double b) {
    Engine engine(program, {number("x")});
    Engine singly(program, {number("x")});
    const std::array<Time, 2> times{1, 2};
    const unsigned before = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode);
    const Results& results = engine.push(Batch(times, std::array{a, b}));
    singly.push(1, a);
    singly.push(2, b);
    const unsigned after = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(before);
    CHECK((after & ~0x3FU) == mode);
    CHECK(singly.results()[0].number(0) == results[0].number(0));
    return results[0].number(0);
  };
  constexpr unsigned kOfFastMath = 0x9FC0;
  constexpr unsigned kRoundingUp = 0x5F80;
  CHECK(sum_in_mode(kOfFastMath, 5e-324, 1e-323) == 1.5e-323);
  CHECK(sum_in_mode(kRoundingUp, 1, 1e-30) == 1);
}
#endif

}  // namespace
}  // namespace weir::test
