#include "scheduler/pacer.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <limits>

namespace weir {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a rate whose gap is no whole number of nanoseconds does not drift") {
  RatePacer pacer(3'000'000);
  CHECK(pacer.next() == 0ns);
  CHECK(pacer.next() == 333ns);
  CHECK(pacer.next() == 667ns);
  for (int i = 3; i < 3'000'000; ++i) static_cast<void>(pacer.next());
  CHECK(pacer.next() == 1s);
}

TEST_CASE("a ramp gives each second its share, up or down, and then stays at its final rate") {
  const auto per_second = [](double from, double to) {
    RatePacer pacer(from, RatePacer::Ramp{to, 4s});
    std::array<int, 6> counts{};
    for (auto due = pacer.next(); due < 6s; due = pacer.next()) ++counts.at(due / 1s);
    return counts;
  };
  CHECK(per_second(100, 500) == std::array{150, 250, 350, 450, 500, 500});
  CHECK(per_second(500, 100) == std::array{450, 350, 250, 150, 100, 100});
  CHECK(per_second(100, 100) == std::array{100, 100, 100, 100, 100, 100});
}

TEST_CASE("Poisson gaps are exponential, and fixed by their seed") {
  constexpr int kEvents = 100'000;
  RatePacer pacer(1000, {}, PoissonGaps(7));
  auto last = pacer.next();
  int over_mean = 0;
  for (int i = 0; i < kEvents; ++i) {
    const auto due = pacer.next();
    over_mean += due - last > 1ms ? 1 : 0;
    last = due;
  }
  CHECK(std::chrono::abs(last - 100s) < 1s);
  CHECK(std::abs(over_mean - kEvents / std::exp(1)) < 600);
  CHECK(PoissonGaps(7).next() == PoissonGaps(7).next());
  CHECK(PoissonGaps(7).next() != PoissonGaps(8).next());
}

TEST_CASE("recorded intervals are scaled, even a nanosecond's at today's dates") {
  constexpr std::int64_t kNow = 1'700'000'000'000'000'001;
  RecordedPacer slow(1ns, 0.5);
  CHECK(slow.next(kNow) == 0ns);
  CHECK(slow.next(kNow + 1) == 2ns);

  RecordedPacer fast(1ns, 600);
  for (std::int64_t i = 0; i < 60'000; ++i) static_cast<void>(fast.next(kNow + 100 * i));
  CHECK(fast.next(kNow + 6'000'000) == 10us);
}

TEST_CASE("an event that is not later goes at once, and the next waits only for what is new") {
  RecordedPacer pacer(1ms);
  CHECK(pacer.next(100) == 0ms);
  CHECK(pacer.next(110) == 10ms);
  CHECK(pacer.next(110) == 10ms);
  CHECK(pacer.next(50) == 10ms);
  CHECK(pacer.next(111) == 11ms);
  CHECK(pacer.out_of_order() == 1);
  pacer.rewind(0);
  CHECK(pacer.next(5) == 16ms);
}

TEST_CASE("long gaps are cut after scaling, and short ones are kept") {
  RecordedPacer pacer(1s, 10, 500ms);
  CHECK(pacer.next(0) == 0ms);
  CHECK(pacer.next(4) == 400ms);
  CHECK(pacer.next(4000) == 900ms);
  CHECK(pacer.next(4001) == 1000ms);
}

TEST_CASE("due times stop rising rather than overflow") {
  RecordedPacer recorded(1s, 1e-6);
  CHECK(recorded.next(std::numeric_limits<std::int64_t>::min()) == 0ns);
  CHECK(recorded.next(0) == kLastDue);
  CHECK(recorded.next(std::numeric_limits<std::int64_t>::max()) == kLastDue);
  RatePacer rare(1e-12);
  CHECK(rare.next() == 0ns);
  CHECK(rare.next() == kLastDue);
}

}  // namespace
}  // namespace weir
