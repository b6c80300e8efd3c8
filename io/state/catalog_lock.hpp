#pragma once

#include <string>

namespace weir::io {

/// Takes a catalog's file for this run alone, and makes it if there is none.
///
/// The Runtime has a lock too, but is not made until a row has come, by when the input log has been
/// used. Ending this drops SQLite's locks, so it must outlive every Catalog.
class CatalogLock {
 public:
  explicit CatalogLock(const std::string& catalog);
  CatalogLock(const CatalogLock&) = delete;
  CatalogLock& operator=(const CatalogLock&) = delete;
  ~CatalogLock();

 private:
  int descriptor_;
};

}  // namespace weir::io
