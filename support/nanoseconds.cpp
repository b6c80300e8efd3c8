#include "support/nanoseconds.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace weir {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::array<std::pair<std::string_view, std::int64_t>, 7> kUnits{{
    {"ns", 1},
    {"us", 1'000},
    {"ms", 1'000'000},
    {"s", kSecond},
    {"m", 60 * kSecond},
    {"h", 3'600 * kSecond},
    {"d", 86'400 * kSecond},
}};

}  // namespace

std::optional<std::chrono::nanoseconds> parse_nanoseconds(std::string_view text) {
  using Wide = __int128_t;
  constexpr std::size_t kMostDigits = 20;  // Keeps the product within 128 bits.

  const std::size_t length = text.find_first_not_of("0123456789.");
  if (length > kMostDigits) return std::nullopt;
  const auto* unit = std::ranges::find_if(
      kUnits, [&](const auto& candidate) { return candidate.first == text.substr(length); });
  const std::string_view number = text.substr(0, length);
  if (unit == kUnits.end() || number.find('.') != number.rfind('.')) return std::nullopt;

  Wide digits = 0;
  Wide scale = 1;
  for (std::size_t i = 0; i < length; ++i) {
    if (number[i] == '.') continue;
    digits = digits * 10 + (number[i] - '0');
    if (i > number.find('.')) scale *= 10;
  }
  const Wide scaled = digits * unit->second;
  if (scaled == 0 || scaled % scale != 0 ||
      scaled / scale > std::numeric_limits<std::int64_t>::max()) {
    return std::nullopt;
  }
  return std::chrono::nanoseconds(static_cast<std::int64_t>(scaled / scale));
}

std::string spell_nanoseconds(std::chrono::nanoseconds length) {
  auto unit = kUnits.rbegin();
  while (length.count() % unit->second != 0) ++unit;
  return std::to_string(length.count() / unit->second).append(unit->first);
}

}  // namespace weir
