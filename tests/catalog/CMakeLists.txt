find_package(SQLite3 REQUIRED)

weir_test(catalog
  SOURCES store_test.cpp
  LIBRARIES weir-catalog weir-test-scratch SQLite::SQLite3)
