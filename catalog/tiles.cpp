#include "weir/tiles.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "weir/error.hpp"

namespace weir {
namespace {

void require_within(const char* what, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw Error(ErrorCode::kUsage,
              fmt::format("the {} {} is not between {} and {}", what, value, least, most));
}

/// The subtraction may round a point up onto an edge. Edges are exact, so that can be seen.
std::uint64_t cell_along(double degrees, double origin, double side) {
  const double cell = std::floor((degrees - origin) / side);
  return static_cast<std::uint64_t>(origin + cell * side > degrees ? cell - 1 : cell);
}

}  // namespace

std::uint64_t tile_id(double latitude, double longitude, int level) {
  require_within("latitude", latitude, -90, 90);
  require_within("longitude", longitude, -180, 180);
  require_within("tile level", level, 0, kMaxTileLevel);
  const double side = std::ldexp(360.0, -level);
  const std::uint64_t x = cell_along(longitude == 180 ? -180 : longitude, -180, side);
  const std::uint64_t y =
      cell_along(latitude == 90 ? std::nextafter(90.0, 0.0) : latitude, -90, side);
  std::uint64_t id = 1;
  for (int bit = level - 1; bit >= 0; --bit) id = id << 2 | (y >> bit & 1) << 1 | (x >> bit & 1);
  return id;
}

std::optional<int> tile_level(std::uint64_t id) noexcept {
  const auto bits = static_cast<int>(std::bit_width(id));
  if (bits % 2 == 0 || bits / 2 > kMaxTileLevel) return std::nullopt;
  return bits / 2;
}

}  // namespace weir
