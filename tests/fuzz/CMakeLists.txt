find_package(nlohmann_json REQUIRED)

# It builds only with Clang and AddressSanitizer. tools/fuzz.sh makes the long runs.
add_executable(weir-fuzz EXCLUDE_FROM_ALL
  json_mutator.cpp main.cpp pipes.cpp programs.cpp snapshots.cpp tables.cpp)
target_link_libraries(weir-fuzz PRIVATE weir-formats weir-runtime nlohmann_json::nlohmann_json)
target_compile_definitions(weir-fuzz PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  return()
endif()
target_link_options(weir-fuzz PRIVATE -fsanitize=fuzzer)
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_compile_options(weir-fuzz PRIVATE -fsanitize=fuzzer-no-link)
endif()

# A few seconds each, which is too short for coverage to guide: the libraries need no instrumentation.
# Every run tries the same inputs: the seed is fixed, and compared values, such as addresses, go unused.
file(GLOB targets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/seeds seeds/*)
foreach(target IN LISTS targets)
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${target}/*)
  list(JOIN seeds "," seeds)
  add_test(NAME fuzz-${target} COMMAND weir-fuzz --target=${target} -seed_inputs=${seeds}
    -keep_seed=1 -seed=1 -use_cmp=0 -max_total_time=2 -timeout=60)
endforeach()
