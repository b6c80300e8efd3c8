find_package(doctest REQUIRED)

add_library(weir-test-main STATIC main.cpp)
target_link_libraries(weir-test-main PUBLIC doctest::doctest)
target_include_directories(weir-test-main PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(weir-test-main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# weir_test(NAME SOURCES file... LIBRARIES target...) makes bin/test-NAME and one CTest test.
function(weir_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${arg_SOURCES})
  target_link_libraries(test-${name} PRIVATE weir-test-main ${arg_LIBRARIES})
  # Optimising test bodies costs more time than it saves.
  target_compile_options(test-${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

add_library(weir-test-scratch STATIC tools/scratch.cpp)
target_include_directories(weir-test-scratch PUBLIC ${PROJECT_SOURCE_DIR})

add_subdirectory(catalog)
add_subdirectory(operators)
add_subdirectory(reference)
add_subdirectory(runtime)
add_subdirectory(scheduler)
if(WEIR_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
