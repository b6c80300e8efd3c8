#include "operators/program/duration.hpp"

#include "support/nanoseconds.hpp"

namespace weir {

std::optional<Duration> parse_duration(std::string_view text) {
  const std::optional<std::chrono::nanoseconds> length = parse_nanoseconds(text);
  if (!length) return std::nullopt;
  return Duration{length->count(), true, std::string(text)};
}

}  // namespace weir
