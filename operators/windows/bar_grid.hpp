#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/named_zone.hpp"
#include "weir/schema.hpp"

namespace weir {

/// Where bars begin and end: every `interval` ticks from the epoch, or from each midnight of a time
/// zone. There a day's last bar ends at the next midnight, and bars of whole days follow the
/// calendar.
class BarGrid {
 public:
  struct Span {
    Time start;
    Time end;
  };

  explicit BarGrid(Time interval) : interval_(interval) {}
  /// Throws std::invalid_argument for an unknown zone, or an interval that it cannot align.
  BarGrid(Time interval, const std::string& zone, std::int64_t tick_ns);

  [[nodiscard]] Span around(Time time) const;
  [[nodiscard]] std::string spell() const {
    return std::to_string(interval_) + " ticks from " + origin_;
  }

 private:
  Time interval_;
  std::string origin_ = "the epoch";
  std::optional<NamedZone> zone_;
  std::int64_t ticks_per_second_ = 0;
};

}  // namespace weir
