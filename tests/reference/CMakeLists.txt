find_package(nlohmann_json REQUIRED)

# What the specification says, and random programs to try.
file(GLOB sources CONFIGURE_DEPENDS interpreter/*.cpp)
weir_test_library(interpreter
  SOURCES json.cpp trace.cpp ${sources}
  LIBRARIES weir-operators nlohmann_json::nlohmann_json)
file(GLOB sources CONFIGURE_DEPENDS generator/*.cpp)
weir_test_library(generator SOURCES ${sources} LIBRARIES weir-test-interpreter)

weir_test(reference
  SOURCES conformance_test.cpp library.cpp property_test.cpp verdict.cpp
  LIBRARIES weir-runtime weir-test-generator weir-test-scratch)
