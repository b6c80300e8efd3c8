#pragma once

#include <string>
#include <vector>

#include "catalog/store/sqlite.hpp"

namespace weir::store {

/// What Catalog::verify() returns. The caller keeps the file from changing meanwhile.
std::vector<std::string> find_faults(Connection& connection);

}  // namespace weir::store
