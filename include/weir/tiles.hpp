#pragma once

// HERE tile ids: a quadtree over WGS84 degrees. The root is 1, and a tile's parent is `id >> 2`.
// In decimal, an id is the name of a partition.

#include <cstdint>
#include <optional>

namespace weir {

inline constexpr int kMaxTileLevel = 30;

/// A tile owns its south and west edges; longitude 180 counts as -180, and latitude 90 belongs to
/// the tile south of it. Throws kUsage if an argument is out of range.
[[nodiscard]] std::uint64_t tile_id(double latitude, double longitude, int level);

/// Nothing if `id` is not that of a tile.
[[nodiscard]] std::optional<int> tile_level(std::uint64_t id) noexcept;

}  // namespace weir
