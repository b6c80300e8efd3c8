#pragma once

#include <doctest/doctest.h>
#include <sqlite3.h>

#include <string>

namespace weir::test {

/// Changes a file behind weir's back.
inline void run_sql(const std::string& path, const char* sql) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  CHECK(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
  sqlite3_close(database);
}

}  // namespace weir::test
