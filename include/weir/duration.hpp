#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// A length of time as a program gives it. It becomes ticks only when the schema is known.
struct Duration {
  std::int64_t count = 0;
  bool in_nanoseconds = false;  ///< Otherwise in ticks.
  std::string spelling;
};

/// A positive number and a unit (ns, us, ms, s, m, h or d) that make whole nanoseconds: "1.5h".
std::optional<Duration> parse_duration(std::string_view text);

/// Equal lengths are spelt alike.
std::string spell_duration(const Duration& length);

}  // namespace weir
