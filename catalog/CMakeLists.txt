find_package(SQLite3 3.35 REQUIRED)

# The store starts no thread and does without oneTBB, so ThreadSanitizer can follow it.
add_library(weir-catalog STATIC
  store/catalog.cpp
  store/commit.cpp
  store/file.cpp
  store/format.cpp
  store/sqlite.cpp
  store/tables.cpp
  store/verify.cpp
  store/version.cpp)
target_link_libraries(weir-catalog PUBLIC weir-support PRIVATE SQLite::SQLite3)
