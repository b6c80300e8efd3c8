#pragma once

#include "io/buffer.hpp"

namespace weir::tools {

using io::Buffer;

}  // namespace weir::tools
