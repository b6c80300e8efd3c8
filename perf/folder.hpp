#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "perf/measure.hpp"

namespace weir::perf {

/// In the working directory, since the temporary folder may be memory.
class CatalogFolder {
 public:
  CatalogFolder() { require(mkdtemp(folder_.data()) != nullptr, "cannot make a folder here"); }
  CatalogFolder(const CatalogFolder&) = delete;
  CatalogFolder& operator=(const CatalogFolder&) = delete;
  ~CatalogFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + '/' + name; }
  [[nodiscard]] std::string fresh_path(const std::string& name) const {
    std::filesystem::remove(path(name));
    return path(name);
  }

 private:
  std::string folder_ = "weir-perf-XXXXXX";
};

}  // namespace weir::perf
