#include "weir/token_bucket.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/effort.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

/// Polls each millisecond for 1,000 s and takes all that there is, in the largest pieces first.
std::uint64_t passed_beyond_burst(double per_second, std::uint64_t burst) {
  TokenBucket bucket(per_second, burst);
  constexpr auto kStart = -123'456'789ns;
  std::uint64_t passed = 0;
  for (auto now = kStart; now <= kStart + 1000s; now += 1ms) {
    for (std::uint64_t cost = burst; cost > 0; cost /= 1000) {
      while (bucket.try_take(now, cost)) passed += cost;
    }
  }
  return passed - burst;
}

TEST_CASE("a polled bucket passes exactly its rate" * doctest::skip(!weir::test::kFullEffort)) {
  CHECK(passed_beyond_burst(3, 1) == 3000);
  CHECK(passed_beyond_burst(3, 10) == 3000);
  CHECK(passed_beyond_burst(0.1, 1) == 100);
  CHECK(passed_beyond_burst(999.9, 2) == 999'900);
  CHECK(passed_beyond_burst(2e9, 1'000'000'000) == 2'000'000'000'000);
}

TEST_CASE("an idle bucket keeps its burst and no more") {
  TokenBucket bucket(1.0, 2);
  CHECK(bucket.try_take(0s, 2));
  CHECK_FALSE(bucket.try_take(0s));
  CHECK(bucket.try_take(100'900ms, 2));
  CHECK(bucket.wait_time(100'900ms) == 1s);
  CHECK(bucket.try_take(103'800ms, 2));
  CHECK(bucket.wait_time(103'800ms) == 1s);
}

TEST_CASE("wait_time is the first nanosecond at which a take succeeds") {
  TokenBucket bucket(7, 24h, 3);
  CHECK(bucket.wait_time(5s, 3) == 0s);
  CHECK(bucket.try_take(5s, 3));
  const auto wait = bucket.wait_time(5s, 2);
  CHECK(wait == 24'685'714'285'715ns);
  CHECK(bucket.wait_time(1s, 2) == wait + 4s);
  CHECK_FALSE(bucket.try_take(5s + wait - 1ns, 2));
  CHECK(bucket.try_take(5s + wait, 2));
}

TEST_CASE("the largest rates, bursts and times do not overflow") {
  using Nanoseconds = TokenBucket::Nanoseconds;
  TokenBucket fast(UINT64_MAX, 1ns, UINT64_MAX);
  CHECK(fast.try_take(Nanoseconds::min(), UINT64_MAX));
  CHECK(fast.try_take(Nanoseconds::max(), UINT64_MAX));
  CHECK_FALSE(fast.try_take(Nanoseconds::max()));
  TokenBucket slow(1, Nanoseconds::max(), UINT64_MAX);
  CHECK(slow.try_take(0s, UINT64_MAX));
  CHECK(slow.wait_time(0s, UINT64_MAX) == Nanoseconds::max());
}

TEST_CASE("what a bucket could never do is an error") {
  TokenBucket bucket(3.0, 5);
  CHECK_THROWS_WITH_AS((void)bucket.try_take(0s, 6),
                       "a cost of 6 can never be met with a burst of 5", Error);
  CHECK_THROWS_AS((void)bucket.wait_time(0s, 6), Error);
  for (const double rate : {0.0, -1.0, 1e19, std::nan("")}) {
    CHECK_THROWS_AS(TokenBucket(rate, 1), Error);
  }
  CHECK_THROWS_AS(TokenBucket(1.0, 0), Error);
}

}  // namespace
}  // namespace weir
