find_package(SQLite3 REQUIRED)

weir_test(catalog
  SOURCES failure_test.cpp log_test.cpp store_test.cpp tiles_test.cpp
  LIBRARIES weir-catalog weir-test-scratch SQLite::SQLite3)

weir_test(compilers
  SOURCES format_test.cpp incremental_test.cpp job_test.cpp
  LIBRARIES weir-compilers weir-test-scratch SQLite::SQLite3)
