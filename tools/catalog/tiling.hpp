#pragma once

#include <string>

#include "weir/catalog.hpp"

namespace weir::tools {

/// The partitioning of a layer that is split by tile, and of one that is split by a column.
std::string tile_partitioning(int level);
std::string column_partitioning(const std::string& column);

/// Throws a Failure if `layer` is split differently in `input` than in what was compiled from it.
void require_same_tiling(const CatalogVersion& input, const CatalogVersion& compiled,
                         const std::string& layer);

}  // namespace weir::tools
