#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/effort.hpp"
#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

using Exact = __int128_t;

std::string last(const std::string& results) { return results.substr(results.rfind(' ') + 1); }

std::vector<double> outputs(const std::string& program, const std::vector<double>& inputs) {
  std::vector<Time> times(inputs.size());
  std::iota(times.begin(), times.end(), 0);
  Engine engine(Program::parse(program), {});
  const auto numbers = engine.push({times, inputs}).numbers(0);
  return {numbers.begin(), numbers.end()};
}

/// Integers of up to 53 bits, in stretches that share an offset and a spread, with spikes.
std::vector<double> awkward_integers(std::mt19937_64& random, std::size_t count) {
  std::vector<double> values;
  while (values.size() < count) {
    const auto offset =
        static_cast<std::int64_t>(random() >> (12 + random() % 52)) * (random() % 2 == 0 ? 1 : -1);
    const std::uint64_t spread = std::uint64_t{1} << (random() % 3 == 0 ? 0 : random() % 40);
    for (std::size_t i = 1 + random() % 400; i > 0; --i) {
      values.push_back(random() % 97 == 0 ? 0x1p52
                                          : static_cast<double>(offset + static_cast<std::int64_t>(
                                                                             random() % spread)));
    }
  }
  return values;
}

struct ExactMoments {
  double sum;
  double deviation;
};

ExactMoments exact_moments(std::span<const double> integers) {
  Exact sum = 0;
  Exact squares = 0;
  for (const double x : integers) {
    sum += static_cast<Exact>(x);
    squares += static_cast<Exact>(x) * static_cast<Exact>(x);
  }
  const auto n = static_cast<Exact>(integers.size());
  return {static_cast<double>(sum), std::sqrt(static_cast<double>(n * squares - sum * sum) /
                                              static_cast<double>(n * (n - 1)))};
}

TEST_CASE("windows recover from what has left them") {
  CHECK(last(values(window("StandardDeviation", 4), "3 1e12 2 4 4 6")) == "1.632993161855452");
  CHECK(last(values(window("StandardDeviation", 5), "800 0 0 0 0 0")) == "0");
  CHECK(last(values(window("MovingAverage", 2), "1 nan 2 4")) == "3");
  CHECK(values(window("StandardDeviation", 3),
               "1e15 1000000000000001 1000000000000002 1000000000000003") == "1 1");
  CHECK(values(window("StandardDeviation", 2), "1 inf 1 1 nan 5 5") == "nan nan 0 nan nan 0");
  CHECK(values(window("MovingSum", 2), "inf 1 -inf inf 1 2") == "inf -inf nan inf 3");
  CHECK(values(window("MovingSum", 2), "1e308 1e308 1 2") == "inf 1e+308 3");
  CHECK(last(values(window("MovingSum", 5), "1e300 1e150 1e-300 -1e150 -1e300")) == "1e-300");
}

TEST_CASE(
    "sums are correctly rounded and deviations within 1e-9 of exact arithmetic, at any scale") {
  std::mt19937_64 random(1);
  for (const std::size_t size : {2, 3, 7, 20, 300}) {
    for (const int exponent : {0, -30, -1040, 900}) {
      CAPTURE(size);
      CAPTURE(exponent);
      const std::vector<double> integers = awkward_integers(random, 4000);
      std::vector<double> inputs = integers;
      for (double& x : inputs) x = std::ldexp(x, exponent);
      const auto sums = outputs(window("MovingSum", size), inputs);
      const auto means = outputs(window("MovingAverage", size), inputs);
      const auto deviations = outputs(window("StandardDeviation", size), inputs);
      const auto over_time = outputs(
          single("'type':'TimeWindow','aggregate':'std','duration':" + std::to_string(size)),
          inputs);
      REQUIRE(sums.size() == inputs.size() - size + 1);

      for (std::size_t i = 0; i < sums.size(); ++i) {
        const ExactMoments exact = exact_moments(std::span(integers).subspan(i, size));
        const double deviation = std::ldexp(exact.deviation, exponent);
        const double tolerance = deviation == 0 ? 0 : std::max(1e-9 * deviation, 0x1p-1074);
        REQUIRE(sums[i] == std::ldexp(exact.sum, exponent));
        REQUIRE(std::abs(deviations[i] - deviation) <= tolerance);
        REQUIRE(std::abs(over_time[i + size - 2] - deviation) <= tolerance);
        if (deviation == 0) REQUIRE(means[i] == inputs[i]);
        if (exponent == 0 && std::abs(exact.sum) < 0x1p53)
          REQUIRE(means[i] == exact.sum / static_cast<double>(size));
      }
    }
  }
}

TEST_CASE("a constant window has that mean and no deviation, whatever came before") {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const std::size_t size = 2 + random() % 30;
    const auto any_double = [&] { return std::bit_cast<double>(random()); };
    const double constant = trial < 2 ? std::array{0.1, 1.7e308}[trial] : any_double();
    if (!std::isfinite(constant)) continue;
    std::vector<double> inputs(40);
    std::ranges::generate(inputs, any_double);
    inputs.resize(inputs.size() + size, constant);
    CHECK(outputs(window("MovingAverage", size), inputs).back() == constant);
    CHECK(outputs(window("StandardDeviation", size), inputs).back() == 0);
  }
}

TEST_CASE("a deviation does not drift over millions of rows") {
  std::mt19937_64 random(3);
  std::vector<double> inputs(effort(3'000'000, 30'000));
  for (double& x : inputs) x = 0x1p50 + static_cast<double>(random() % 1'000'000'007);
  const double exact = exact_moments(std::span(inputs).last(10)).deviation;
  CHECK(std::abs(outputs(window("StandardDeviation", 10), inputs).back() - exact) <= 1e-9 * exact);
}

TEST_CASE("long windows, which lie outside the slot, agree with their values") {
  std::mt19937_64 random(4);
  std::vector<double> inputs(2500);
  for (double& x : inputs) x = static_cast<double>(random() % 200);
  for (const std::size_t size : {64, 65, 256, 257, 700}) {
    CAPTURE(size);
    std::string ones = "1";
    for (std::size_t i = 1; i < size; ++i) ones += ",1";
    const auto least = outputs(window("WindowMinMax", size), inputs);
    const auto most = outputs(window("WindowMinMax", size, ",'mode':'max'"), inputs);
    const auto equals = outputs(window("MovingKeyCount", size), inputs);
    const auto filtered =
        outputs(single("'type':'FiniteImpulseResponse','coeff':[" + ones + "]"), inputs);
    for (std::size_t i = 0; i + size <= inputs.size(); ++i) {
      const auto held = std::span(inputs).subspan(i, size);
      REQUIRE(least[i] == *std::ranges::min_element(held));
      REQUIRE(most[i] == *std::ranges::max_element(held));
      REQUIRE(equals[i + size - 1] ==
              static_cast<double>(std::count(held.begin(), held.end(), held.back())));
      REQUIRE(filtered[i] == exact_moments(held).sum);
    }
  }
}

TEST_CASE("a time window covers (t - duration, t]") {
  const auto over = [](const std::string& aggregate) {
    return values(single("'type':'TimeWindow','duration':'10s','aggregate':'" + aggregate + "'"),
                  "0:4 9:2 10:6 10:nan 20:1");
  };
  CHECK(over("count") == "1 2 2 3 1");
  CHECK(over("sum") == "4 6 8 nan 1");
  CHECK(over("mean") == "4 3 4 nan 1");
  CHECK(over("min") == "4 2 2 2 1");
  CHECK(over("max") == "4 4 6 6 1");
  CHECK(over("std") == "1.4142135623730951 2.8284271247461903 nan");
  CHECK(over("var") == "2 8 nan");
}

TEST_CASE("variances of rows and of time are within 1e-9 of the exact ones") {
  std::mt19937_64 random(11);
  const std::vector<double> inputs = awkward_integers(random, effort(20'000, 3'000));
  std::vector<Time> times(inputs.size());
  std::iota(times.begin(), times.end(), 0);
  for (const std::size_t size : {2, 20, 300}) {
    const std::string length = std::to_string(size);
    Engine engine(
        Program::parse(single("'type':'Expression','select':'var(x, " + length + ")'", kVector)),
        {number("x")});
    const auto of_rows = engine.push({times, inputs}).numbers(0);
    const auto of_time =
        outputs(single("'type':'TimeWindow','aggregate':'var','duration':" + length), inputs);
    REQUIRE(of_rows.size() == inputs.size() - size + 1);
    REQUIRE(of_time.size() == inputs.size() - 1);
    for (std::size_t i = 0; i < of_rows.size(); ++i) {
      const double exact = std::pow(exact_moments(std::span(inputs).subspan(i, size)).deviation, 2);
      REQUIRE(std::abs(of_rows[i] - exact) <= 1e-9 * exact);
      REQUIRE(std::abs(of_time[i + size - 2] - exact) <= 1e-9 * exact);
    }
  }
}

TEST_CASE("exponential means") {
  CHECK(values(single("'type':'ExponentialMovingAverage','alpha':0.25"), "4 8 nan 1") ==
        "4 5 nan 4");
  CHECK(values(single("'type':'ExponentialMovingAverage','half_life':10"),
               "0:0 10:8 10:100 30:0") == "0 4 4 1");
  CHECK(load_error(single("'type':'ExponentialMovingAverage'")) ==
        Mentions{{"alpha", "half_life"}});
}

TEST_CASE("powers and logarithms of round numbers are exact") {
  CHECK(values(single("'type':'Log10'"), "1 1000 1e15 1e22") == "0 3 15 22");
  CHECK(values(single("'type':'Power','value':3"), "10 7 -5") == "1000 343 -125");
  CHECK(values(single("'type':'Round'"), "0.49999999999999994 -2.5 2.5 -0.2 4503599627370497") ==
        "0 -3 3 -0 4503599627370497");
}

}  // namespace
}  // namespace weir::test
