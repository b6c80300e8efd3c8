#include "weir/duration.hpp"

#include "support/nanoseconds.hpp"

namespace weir {

std::optional<Duration> parse_duration(std::string_view text) {
  const std::optional<std::chrono::nanoseconds> length = parse_nanoseconds(text);
  if (!length) return std::nullopt;
  return Duration{length->count(), true, std::string(text)};
}

std::string spell_duration(const Duration& length) {
  if (!length.in_nanoseconds) return std::to_string(length.count);
  return spell_nanoseconds(std::chrono::nanoseconds(length.count));
}

}  // namespace weir
