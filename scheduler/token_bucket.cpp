#include "weir/token_bucket.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "weir/error.hpp"

namespace weir {
namespace {

/// A period in which `per_second` makes a whole number of tokens that fits 63 bits.
std::chrono::seconds period_for(double per_second) {
  if (!(per_second >= 1e-9 && per_second <= 1e18)) {
    throw Error(ErrorCode::kUsage,
                fmt::format("a rate must be from 1e-9 to 1e18 a second, not {}", per_second));
  }
  std::int64_t seconds = 1'000'000'000;
  while (per_second * static_cast<double>(seconds) > 9e18) seconds /= 10;
  return std::chrono::seconds(seconds);
}

std::uint64_t tokens_in_period(double per_second) {
  return std::llround(static_cast<long double>(per_second) * period_for(per_second).count());
}

}  // namespace

TokenBucket::TokenBucket(double per_second, std::uint64_t burst)
    : TokenBucket(tokens_in_period(per_second), period_for(per_second), burst) {}

TokenBucket::TokenBucket(std::uint64_t tokens, Nanoseconds period, std::uint64_t burst)
    : parts_per_nanosecond_(tokens),
      parts_per_token_(period.count()),
      burst_(burst),
      level_(Parts{burst} * parts_per_token_) {
  if (tokens == 0 || period.count() <= 0 || burst == 0) {
    throw Error(ErrorCode::kUsage, "a token bucket's rate and burst must be above zero");
  }
}

TokenBucket::Parts TokenBucket::price(std::uint64_t cost) const {
  if (cost > burst_) {
    throw Error(ErrorCode::kUsage,
                fmt::format("a cost of {} can never be met with a burst of {}", cost, burst_));
  }
  return Parts{cost} * parts_per_token_;
}

TokenBucket::Parts TokenBucket::level_at(Nanoseconds now) const noexcept {
  if (now <= filled_at_) return level_;
  // Each product is of two 64-bit numbers, and the sum is capped before it is made.
  const std::uint64_t elapsed =
      static_cast<std::uint64_t>(now.count()) - static_cast<std::uint64_t>(filled_at_.count());
  const Parts inflow = Parts{elapsed} * parts_per_nanosecond_;
  const Parts brim = Parts{burst_} * parts_per_token_;
  const Parts most = refused_ ? brim + parts_per_token_ - 1 : brim;
  return level_ < most && inflow <= most - level_ ? level_ + inflow : brim;
}

bool TokenBucket::try_take(Nanoseconds now, std::uint64_t cost) {
  const Parts parts = price(cost);
  level_ = level_at(now);
  filled_at_ = std::max(filled_at_, now);
  refused_ = level_ < parts;
  if (!refused_) level_ -= parts;
  return !refused_;
}

TokenBucket::Nanoseconds TokenBucket::wait_time(Nanoseconds now, std::uint64_t cost) const {
  const Parts parts = price(cost);
  const Parts level = level_at(now);
  if (level >= parts) return Nanoseconds::zero();
  const auto behind =
      static_cast<Parts>(__int128_t{std::max(filled_at_, now).count()} - now.count());
  const Parts wait = behind + (parts - level + parts_per_nanosecond_ - 1) / parts_per_nanosecond_;
  return Nanoseconds(static_cast<std::int64_t>(std::min<Parts>(wait, Nanoseconds::max().count())));
}

}  // namespace weir
