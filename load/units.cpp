#include "load/units.hpp"

#include <fmt/core.h>

#include <array>
#include <string_view>

namespace weir::load {
namespace {

std::string in_thousands(double value, const std::array<std::string_view, 4>& suffixes) {
  constexpr double kRoundsToThousand = 999.5;
  std::size_t scale = 0;
  for (; value >= kRoundsToThousand && scale + 1 < suffixes.size(); ++scale) value /= 1000;
  return value >= kRoundsToThousand ? fmt::format("{:.0f}{}", value, suffixes[scale])
                                    : fmt::format("{:.3g}{}", value, suffixes[scale]);
}

}  // namespace

std::string spell_nanoseconds(double nanoseconds) {
  if (nanoseconds > 0 && nanoseconds < 1) return fmt::format("{:.2f} ns", nanoseconds);
  return in_thousands(nanoseconds, {" ns", " µs", " ms", " s"});
}

std::string spell_quantity(double quantity) { return in_thousands(quantity, {"", "k", "M", "G"}); }

}  // namespace weir::load
