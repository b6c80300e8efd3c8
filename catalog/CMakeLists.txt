find_package(SQLite3 3.35 REQUIRED)
find_package(TBB REQUIRED)

# The store starts no thread and does without oneTBB, so ThreadSanitizer can follow it.
add_library(weir-catalog STATIC
  store/catalog.cpp
  store/commit.cpp
  store/file.cpp
  store/format.cpp
  store/log.cpp
  store/sqlite.cpp
  store/tables.cpp
  store/verify.cpp
  store/version.cpp
  tiles.cpp)
target_link_libraries(weir-catalog PUBLIC weir-support PRIVATE SQLite::SQLite3)

add_library(weir-compilers STATIC
  compile/direct.cpp
  compile/map_group.cpp
  compile/parallel.cpp
  compile/pass.cpp
  compile/record.cpp
  compile/run.cpp)
target_link_libraries(weir-compilers PUBLIC weir-catalog PRIVATE TBB::tbb)
