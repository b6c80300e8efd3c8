#pragma once

#include <string>

namespace weir {

/// Keeps other runs, in any process, off a catalog. It ends with its process, however that ends.
///
/// It is a file of its own, since closing a descriptor of the catalog would drop SQLite's locks.
class RunLock {
 public:
  /// The catalog must exist. Throws an Error (kConflict) if another run has it.
  explicit RunLock(const std::string& catalog);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock() { release(); }

  void release() noexcept;

 private:
  std::string path_;
  int descriptor_ = -1;
};

}  // namespace weir
