#include "catalog/store/file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "catalog/store/empty_file.hpp"
#include "catalog/store/format.hpp"
#include "catalog/store/log.hpp"
#include "weir/error.hpp"

namespace weir::store {
namespace {

/// Even a reader waits while another process recovers or closes the file.
constexpr std::chrono::milliseconds kReaderWait{60'000};
constexpr std::size_t kMaxIdleConnections = 64;

[[noreturn]] void cannot_open(const std::string& path, int number) {
  throw Error(ErrorCode::kSystem, fmt::format("cannot open the catalog {}: {}", path,
                                              std::generic_category().message(number)));
}

/// Connections are opened as they are needed, and by then the working directory may be another.
std::string absolute_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  if (real) return real.get();
  if (path.starts_with('/')) return path;
  return absolute_path("/proc/self/cwd") + '/' + path;
}

bool may_write_beside(const std::string& absolute) {
  return eaccess(absolute.substr(0, absolute.rfind('/') + 1).c_str(), W_OK) == 0;
}

std::string uri_of(const std::string& path) {
  std::string uri = "file://";
  for (const char letter : path) {
    if (letter == '%' || letter == '?' || letter == '#') {
      uri += fmt::format("%{:02x}", static_cast<int>(letter));
    } else {
      uri += letter;
    }
  }
  // SQLite reads through a log beside the file. Where there is none and none can be made, as on a
  // read-only disk, it has to be told to do without.
  const bool frozen = !may_write_beside(path) && access((path + "-wal").c_str(), F_OK) != 0;
  return frozen ? uri + "?immutable=1" : uri;
}

/// False if the file holds nothing yet. Throws if it holds something else.
bool is_laid_out(Connection& connection) {
  const std::int64_t application = connection.integer("PRAGMA application_id");
  if (application == 0 && connection.integer("SELECT count(*) FROM sqlite_master") == 0) {
    return false;
  }
  if (application != kApplicationId) {
    throw Error(ErrorCode::kDamaged, connection.name() + " is not a catalog");
  }
  const std::int64_t format = connection.integer("PRAGMA user_version");
  if (format > kFormat) {
    throw Error(ErrorCode::kDamaged,
                fmt::format("{} has catalog format {}, and this weir reads up to {}: use a newer "
                            "weir",
                            connection.name(), format, kFormat));
  }
  return true;
}

/// SQLite does not wait for the lock that this takes, so two first users must take turns here.
void start_log(Connection& connection) {
  const auto deadline = std::chrono::steady_clock::now() + kReaderWait;
  for (;;) {
    try {
      connection.script(
          "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || std::chrono::steady_clock::now() > deadline) {
        throw;
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

File::File(std::string path, const CatalogOptions& options)
    : path_(std::move(path)), options_(options) {
  if (path_.empty()) throw Error(ErrorCode::kUsage, "the path of a catalog is empty");
  const std::string absolute = absolute_path(path_);
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) {
    if (errno != ENOENT || !options.create || !may_write_beside(absolute))
      cannot_open(path_, errno);
  } else if (S_ISDIR(status.st_mode)) {
    cannot_open(path_, EISDIR);
  } else if (!S_ISREG(status.st_mode) || status.st_size == 1) {  // SQLite takes one byte for none.
    throw Error(ErrorCode::kDamaged, path_ + " is not a catalog");
  }
  uri_ = uri_of(absolute);
  check_leftover_log(absolute, uri_, path_);
  idle_.reserve(kMaxIdleConnections);
  idle_.push_back(connect());
  lay_out(*idle_.back());
}

File::~File() {
  if (!sync_failed_.load(std::memory_order_relaxed)) return;
  for (const std::unique_ptr<Connection>& connection : idle_) connection->keep_log_on_close();
}

std::unique_ptr<Connection> File::connect() const {
  auto connection = std::make_unique<Connection>(uri_, path_);
  connection->wait_for_locks(kReaderWait);
  connection->script(
      "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON;"
      "PRAGMA trusted_schema = OFF; PRAGMA journal_size_limit = 67108864;"
      "PRAGMA wal_autocheckpoint = 0");
  return connection;
}

void File::lay_out(Connection& connection) {
  connection.run("BEGIN");
  const bool ready = is_laid_out(connection);
  connection.run("COMMIT");
  if (ready) return;
  if (!options_.create) throw EmptyFile(path_);

  start_log(connection);
  connection.run("BEGIN IMMEDIATE");
  if (!is_laid_out(connection)) connection.script(kSchema);
  commit(connection);
}

void File::commit(Connection& connection) {
  connection.run("COMMIT");
  if (!connection.checkpoint()) sync_failed_.store(true, std::memory_order_relaxed);
}

Lease::Lease(File& file, Access access) : file_(file) {
  if (access == Access::kWrite && file.sync_failed_.load(std::memory_order_relaxed)) {
    throw Error(ErrorCode::kSystem,
                file.path_ +
                    ": the disk reported an error, so nothing more is written until the "
                    "catalog is opened again; its commits are safe in the -wal file beside it");
  }
  {
    const std::scoped_lock lock(file.mutex_);
    if (!file.idle_.empty()) {
      connection_ = std::move(file.idle_.back());
      file.idle_.pop_back();
    }
  }
  if (!connection_) connection_ = file.connect();
  connection_->wait_for_locks(access == Access::kRead ? kReaderWait : file.options_.writer_wait);
  if (access == Access::kRead) connection_->run("BEGIN");
  if (access == Access::kWrite) {
    connection_->run("BEGIN IMMEDIATE");
    is_laid_out(*connection_);  // A newer weir may have changed the format since it was opened.
  }
}

Lease::~Lease() {
  if (!connection_->roll_back()) return;
  const std::scoped_lock lock(file_.mutex_);
  if (file_.idle_.size() < kMaxIdleConnections) file_.idle_.push_back(std::move(connection_));
}

}  // namespace weir::store
