#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/named_zone.hpp"

namespace weir::io {

/// A time zone of the system's database, UTC by default. Copies are cheap; each is for one thread,
/// as it remembers the period that it last looked up.
class Zone {
 public:
  Zone() = default;
  /// Throws a Failure if there is no such zone.
  explicit Zone(const std::string& name);

  /// Turns seconds since 1970 on the local clock into UTC. Returns null, or why it cannot.
  /// A time that the clocks repeated gives its first pass, and `repeat` is the seconds from that
  /// to its second pass. For any other time `repeat` is 0.
  [[nodiscard]] const char* to_utc(std::int64_t& seconds, std::int64_t& repeat) {
    repeat = 0;
    if (seconds < begin_ || seconds >= end_) return look_up(seconds, repeat);
    seconds -= offset_;
    return nullptr;
  }

  /// Whether the clocks change within a day of that time.
  [[nodiscard]] bool changes_near(std::int64_t utc_seconds) const;
  [[nodiscard]] bool is_utc() const noexcept { return !zone_; }

 private:
  const char* look_up(std::int64_t& seconds, std::int64_t& repeat);

  std::optional<NamedZone> zone_;
  // Local times in [begin_, end_) have this offset and no other.
  std::int64_t begin_ = INT64_MIN;
  std::int64_t end_ = INT64_MAX;
  std::int64_t offset_ = 0;
};

}  // namespace weir::io
