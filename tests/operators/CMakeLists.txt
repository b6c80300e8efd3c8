weir_test(operators
  SOURCES harness.cpp bars_test.cpp differences_test.cpp engine_test.cpp formula_test.cpp
          key_groups_test.cpp keyed_test.cpp program_test.cpp restore_test.cpp windows_test.cpp
  LIBRARIES weir-runtime)
