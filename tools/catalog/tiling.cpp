#include "tools/catalog/tiling.hpp"

#include <fmt/core.h>

#include <optional>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "weir/tiles.hpp"

namespace weir::tools {
namespace {

constexpr std::string_view kByTile = "tile level ";
constexpr std::string_view kByColumn = "column ";

/// What a layer's description says of its tiles; failing that, what its names all show.
std::optional<std::string> tiles_of(const CatalogVersion& version, const std::string& layer) {
  std::string described = version.partitioning(layer).value_or("");
  if (described.starts_with(kByTile)) return described;
  if (described.starts_with(kByColumn)) return std::nullopt;

  constexpr int kLeastTellingLevel = 4;  // Smaller numbers are more often just numbers.
  std::optional<int> common;
  for (const PartitionInfo& partition : version.partitions(layer)) {
    std::int64_t id = 0;
    if (!io::parse_integer(partition.name, id)) return std::nullopt;
    const int level = tile_level(id).value_or(0);
    if (level < kLeastTellingLevel || level != common.value_or(level)) return std::nullopt;
    common = level;
  }
  return common ? std::optional(tile_partitioning(*common)) : std::nullopt;
}

}  // namespace

std::string tile_partitioning(int level) { return fmt::format("{}{}", kByTile, level); }

std::string column_partitioning(const std::string& column) {
  return fmt::format("{}{}", kByColumn, column);
}

void require_same_tiling(const CatalogVersion& input, const CatalogVersion& compiled,
                         const std::string& layer) {
  std::optional<std::string> now = tiles_of(input, layer);
  std::optional<std::string> before = tiles_of(compiled, layer);
  if (!now || !before) {
    now = input.partitioning(layer);
    before = compiled.partitioning(layer);
  }
  if (!now || !before || io::same_name(*now, *before) || compiled.partitions(layer).empty()) return;
  throw io::run_failure(fmt::format(
      "the tiling of layer {} has changed from {} to {}, so no record would meet its count; "
      "publish it as before, or start a new output catalog",
      io::shown(layer), io::shown(*before), io::shown(*now)));
}

}  // namespace weir::tools
