#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/store/sqlite.hpp"
#include "weir/catalog.hpp"

namespace weir::store {

/// An open catalog: a connection for each thread that is using it at the moment.
class File {
 public:
  /// Makes the tables if the file is new, and checks its format if not.
  File(std::string path, const CatalogOptions& options);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  friend class Lease;

  [[nodiscard]] std::unique_ptr<Connection> connect() const;
  void lay_out(Connection& connection);
  void commit(Connection& connection);

  std::string path_;
  std::string uri_;
  CatalogOptions options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  /// A checkpoint could not be synced. Linux drops such pages and says so only once, and SQLite
  /// would not write them all again. So the log must stay as it is until the file is next opened,
  /// when all of it is copied anew. Relaxed: it publishes nothing.
  std::atomic<bool> sync_failed_{false};
};

enum class Access : std::uint8_t {
  kRead,   ///< In a transaction that sees one state of the file.
  kWrite,  ///< In a transaction that keeps other writers out.
};

/// The use of one of a File's connections. What was not committed is rolled back at its end.
class Lease {
 public:
  Lease(File& file, Access access);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  Connection& operator*() const noexcept { return *connection_; }
  Connection* operator->() const noexcept { return connection_.get(); }

  /// Ends a write. Unless a reader is in the way, the file alone then holds it, so that a process
  /// that is killed later leaves nothing in the log.
  void commit() const { file_.commit(*connection_); }

 private:
  File& file_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace weir::store
