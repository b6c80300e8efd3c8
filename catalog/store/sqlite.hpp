#pragma once

// The little of SQLite that weir uses, with its failures turned into Errors.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace weir::store {

/// Only a literal converts to this, so no name can become part of a statement.
struct Sql {
  consteval Sql(const char* literal) : text(literal) {}
  const char* text;
};

/// How often a connection that waits for a lock tries again.
inline constexpr std::chrono::milliseconds kLockPollInterval{1};

class Connection;

/// A statement that is running.
class Rows {
 public:
  /// Moves to the first or the next row; false when there is none.
  bool next();

  [[nodiscard]] std::int64_t integer(int column) const;
  /// SQLite's integers are signed, so a checksum is stored as the one with the same bits.
  [[nodiscard]] std::uint64_t bits(int column) const;
  /// Valid until next().
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  friend class Connection;
  struct Reset {
    void operator()(sqlite3_stmt* statement) const noexcept;
  };

  Rows(Connection& connection, sqlite3_stmt* statement)
      : connection_(&connection), statement_(statement) {}

  void bind(int index, std::int64_t value);
  void bind(int index, std::uint64_t value) { bind(index, static_cast<std::int64_t>(value)); }
  void bind(int index, std::string_view bytes);

  Connection* connection_;
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// One thread at a time.
class Connection {
 public:
  /// `uri` is opened, and `name` begins every message.
  Connection(const std::string& uri, std::string name);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// It starts as zero.
  void wait_for_locks(std::chrono::milliseconds limit) noexcept { lock_wait_ = limit; }

  /// Bytes are not copied: they must outlive the result. A statement is prepared once, and so
  /// cannot be running twice at a time.
  template <class... Values>
  [[nodiscard]] Rows query(Sql sql, const Values&... values) {
    Rows rows(*this, prepare(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  template <class... Values>
  void run(Sql sql, const Values&... values) {
    for (Rows rows = query(sql, values...); rows.next();) {
    }
  }

  /// The first column of the first row; 0 if there is none.
  template <class... Values>
  [[nodiscard]] std::int64_t integer(Sql sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  /// Several statements.
  void script(Sql sql);
  /// Ends any transaction. False if it could not, and the connection is best closed.
  bool roll_back() noexcept;

  /// Copies the log's commits into the file and empties the log, as far as it can without waiting.
  /// What is left stays in the log. False if the file could not be synced.
  [[nodiscard]] bool checkpoint() noexcept;
  /// The last connection to close would otherwise make a checkpoint, and remove the log.
  void keep_log_on_close() noexcept;

  [[noreturn]] void damaged(std::string_view what) const;

 private:
  friend class Rows;
  struct Close {
    void operator()(sqlite3* database) const noexcept;
    void operator()(sqlite3_stmt* statement) const noexcept;
  };

  sqlite3_stmt* prepare(Sql sql);
  void check(int status) const;
  static int wait_a_moment(void* connection, int tries) noexcept;

  std::string name_;
  std::chrono::milliseconds lock_wait_{0};
  std::chrono::steady_clock::time_point waiting_since_;
  std::unique_ptr<sqlite3, Close> database_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace weir::store
