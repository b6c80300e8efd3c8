#pragma once

#include <cstddef>
#include <string>

namespace weir {

/// Stops soon after `most` bytes, so that an endless file is refused too. Throws an Error
/// (kSystem).
std::string read_file(const std::string& path, std::size_t most);

}  // namespace weir
