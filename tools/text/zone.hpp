#pragma once

#include <cstdint>
#include <string>

namespace date {
class time_zone;  // NOLINT(readability-identifier-naming): it is theirs.
}

namespace weir::tools {

/// A time zone of the system's database, UTC by default. Copies are cheap; each is for one thread,
/// as it remembers the period that it last looked up.
class Zone {
 public:
  Zone() = default;
  /// Throws a Failure if there is no such zone.
  explicit Zone(const std::string& name);

  /// Turns seconds since 1970 on the local clock into UTC. Returns null, or why it cannot.
  [[nodiscard]] const char* to_utc(std::int64_t& seconds) {
    if (seconds < begin_ || seconds >= end_) {
      if (const char* cause = look_up(seconds)) return cause;
    }
    seconds -= offset_;
    return nullptr;
  }

 private:
  const char* look_up(std::int64_t local_seconds);

  const date::time_zone* zone_ = nullptr;
  // Local times in [begin_, end_) have this offset and no other.
  std::int64_t begin_ = INT64_MIN;
  std::int64_t end_ = INT64_MAX;
  std::int64_t offset_ = 0;
};

}  // namespace weir::tools
