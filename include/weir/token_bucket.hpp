#pragma once

#include <chrono>
#include <cstdint>

namespace weir {

/// A rate limit: tokens flow in steadily, up to `burst` are kept, and work takes them out. It
/// starts full. The arithmetic is in integers, so it never drifts, however long it runs.
///
/// A caller who was refused and comes back a little late keeps the part of a token that came in
/// meanwhile, so polling costs no rate, even with a burst of 1.
///
/// Time is the caller's: any steady count of nanoseconds, such as
/// `std::chrono::steady_clock::now().time_since_epoch()`. If it goes back, no tokens come until it
/// has caught up.
/// Thread safety: one thread at a time. To share a limit, give a Pipe's ruleset a Rate.
class TokenBucket {
 public:
  using Nanoseconds = std::chrono::nanoseconds;

  /// `per_second` is from 1e-9 to 1e18, and is kept to nine decimal places. Both constructors throw
  /// an Error (kUsage) for a rate or a burst that is out of range or zero.
  TokenBucket(double per_second, std::uint64_t burst);
  /// `tokens` in each `period`, exactly.
  TokenBucket(std::uint64_t tokens, Nanoseconds period, std::uint64_t burst);

  /// Takes `cost` tokens if there are that many, and otherwise none. A cost above the burst could
  /// never be met, and is an Error (kUsage).
  [[nodiscard]] bool try_take(Nanoseconds now, std::uint64_t cost = 1);

  /// How long from `now` until try_take() succeeds: zero if it would at once. Throws as that does.
  [[nodiscard]] Nanoseconds wait_time(Nanoseconds now, std::uint64_t cost = 1) const;

 private:
  // Tokens are counted in parts, so that a whole number of parts comes each nanosecond.
  using Parts = __uint128_t;

  [[nodiscard]] Parts price(std::uint64_t cost) const;
  [[nodiscard]] Parts level_at(Nanoseconds now) const noexcept;

  std::uint64_t parts_per_nanosecond_;
  std::uint64_t parts_per_token_;
  std::uint64_t burst_;
  Parts level_;
  Nanoseconds filled_at_ = Nanoseconds::min();
  bool refused_ = false;
};

}  // namespace weir
