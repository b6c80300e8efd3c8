#pragma once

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

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  friend class Lease;

  [[nodiscard]] std::unique_ptr<Connection> connect() const;
  void lay_out(Connection& connection) const;

  std::string path_;
  std::string uri_;
  CatalogOptions options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

enum class Access : std::uint8_t {
  kRead,   ///< In a transaction that sees one state of the file.
  kWrite,  ///< In a transaction that keeps other writers out.
  kBare,   ///< In none.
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

 private:
  File& file_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace weir::store
