#pragma once

#include <string>

#include "weir/error.hpp"

namespace weir::store {

/// The file holds nothing, as when whoever made it was killed before laying it out.
class EmptyFile : public Error {
 public:
  explicit EmptyFile(const std::string& path)
      : Error(ErrorCode::kDamaged, path + " is not a catalog: it is empty") {}
};

}  // namespace weir::store
