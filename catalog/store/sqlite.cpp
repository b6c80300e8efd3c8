#include "catalog/store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <system_error>
#include <thread>
#include <utility>

#include "weir/error.hpp"

namespace weir::store {

bool Rows::next() {
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) connection_->check(status);
  return false;
}

std::int64_t Rows::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::uint64_t Rows::bits(int column) const { return static_cast<std::uint64_t>(integer(column)); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (data == nullptr) return "";
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::Reset::operator()(sqlite3_stmt* statement) const noexcept { sqlite3_reset(statement); }

void Rows::bind(int index, std::int64_t value) {
  connection_->check(sqlite3_bind_int64(statement_.get(), index, value));
}

void Rows::bind(int index, std::string_view bytes) {
  // A null pointer would bind NULL, not no bytes.
  const char* data = bytes.empty() ? "" : bytes.data();
  connection_->check(
      sqlite3_bind_blob64(statement_.get(), index, data, bytes.size(), SQLITE_STATIC));
}

Connection::Connection(const std::string& uri, std::string name) : name_(std::move(name)) {
  constexpr int kFlags =
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
  sqlite3* database = nullptr;
  const int status = sqlite3_open_v2(uri.c_str(), &database, kFlags, nullptr);
  database_.reset(database);
  check(status);
  // The file may come from anywhere, and weir's own has neither.
  check(sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr));
  check(sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr));
  check(sqlite3_busy_handler(database, wait_a_moment, this));
}

// SQLite's own handler comes to sleep 100 ms at a time, and would miss the pauses of a writer that
// works in steps.
int Connection::wait_a_moment(void* connection, int tries) noexcept {
  Connection& self = *static_cast<Connection*>(connection);
  const auto now = std::chrono::steady_clock::now();
  if (tries == 0) self.waiting_since_ = now;
  if (duration_cast<std::chrono::milliseconds>(now - self.waiting_since_) >= self.lock_wait_)
    return 0;
  std::this_thread::sleep_for(kLockPollInterval);
  return 1;
}

bool Connection::checkpoint() noexcept {
  const std::chrono::milliseconds usual = std::exchange(lock_wait_, {});
  const int status = sqlite3_wal_checkpoint_v2(database_.get(), "main", SQLITE_CHECKPOINT_TRUNCATE,
                                               nullptr, nullptr);
  lock_wait_ = usual;
  return status == SQLITE_OK || sqlite3_extended_errcode(database_.get()) != SQLITE_IOERR_FSYNC;
}

void Connection::keep_log_on_close() noexcept {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Connection::script(Sql sql) {
  check(sqlite3_exec(database_.get(), sql.text, nullptr, nullptr, nullptr));
}

bool Connection::roll_back() noexcept {
  return sqlite3_get_autocommit(database_.get()) != 0 ||
         sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Connection::damaged(std::string_view what) const {
  throw Error(ErrorCode::kDamaged, fmt::format("{} is damaged: {}", name_, what));
}

void Connection::Close::operator()(sqlite3* database) const noexcept { sqlite3_close(database); }

void Connection::Close::operator()(sqlite3_stmt* statement) const noexcept {
  sqlite3_finalize(statement);
}

sqlite3_stmt* Connection::prepare(Sql sql) {
  auto& statement = statements_[sql.text];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v3(database_.get(), sql.text, -1, SQLITE_PREPARE_PERSISTENT, &prepared,
                             nullptr));
    statement.reset(prepared);
  }
  return statement.get();
}

void Connection::check(int status) const {
  std::string cause;
  switch (status) {
    case SQLITE_OK:
      return;
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
      throw Error(ErrorCode::kConflict,
                  name_ + ": another writer is at work; try again when it has finished");
    case SQLITE_NOTADB:
      throw Error(ErrorCode::kDamaged, name_ + " is not a catalog");
    case SQLITE_CORRUPT:
    case SQLITE_CONSTRAINT:
    case SQLITE_ERROR:  // The statements are fixed, so it is the tables that are wrong.
      damaged(sqlite3_errmsg(database_.get()));
    case SQLITE_FULL:
      cause = "the disk is full";
      break;
    case SQLITE_READONLY:
      cause = "it may not be written, or the -wal and -shm files beside it may not";
      break;
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
      if (const int number = sqlite3_system_errno(database_.get()); number != 0) {
        cause = std::generic_category().message(number);
        break;
      }
      [[fallthrough]];
    default:
      cause = sqlite3_errstr(status);
  }
  throw Error(ErrorCode::kSystem, fmt::format("{}: {}", name_, cause));
}

}  // namespace weir::store
