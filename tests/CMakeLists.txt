find_package(doctest REQUIRED)

# Building the tests takes far longer than running them, so they are batched and barely optimised.
# The debug preset builds them file by file.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set(CMAKE_UNITY_BUILD ON)
  add_compile_options(-Og)
endif()

# weir_test_library(NAME SOURCES file... LIBRARIES target...) makes weir-test-NAME.
function(weir_test_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(weir-test-${name} STATIC ${arg_SOURCES})
  target_include_directories(weir-test-${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(weir-test-${name} PUBLIC ${arg_LIBRARIES})
endfunction()

weir_test_library(main SOURCES main.cpp LIBRARIES doctest::doctest)
target_compile_definitions(weir-test-main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# weir_test(NAME SOURCES file... LIBRARIES target...) makes bin/test-NAME and one CTest test.
function(weir_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${arg_SOURCES})
  target_link_libraries(test-${name} PRIVATE weir-test-main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

weir_test_library(scratch SOURCES scratch.cpp)

add_subdirectory(c)
add_subdirectory(catalog)
add_subdirectory(models)
add_subdirectory(operators)
add_subdirectory(package)
add_subdirectory(reference)
add_subdirectory(runtime)
add_subdirectory(scheduler)
if(WEIR_BUILD_TOOLS)
  add_subdirectory(fuzz)
  add_subdirectory(io)
  add_subdirectory(load)
  add_subdirectory(tools)
endif()
