cmake_minimum_required(VERSION 3.21)
project(weir VERSION 0.1.0 DESCRIPTION "An embeddable, lock-free streaming runtime" LANGUAGES CXX)

option(WEIR_BUILD_TOOLS "Build the weir command" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_PERF "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_PYTHON "Build the Python module, as pip does" OFF)
option(WEIR_INSTALL "Build libweir.so and libweir.a, and add the rules to install" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_FLINK "Build the native half of the Flink jar; it needs a JDK" OFF)
option(WEIR_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(WEIR_CCACHE ccache)
if(PROJECT_IS_TOP_LEVEL AND WEIR_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${WEIR_CCACHE})
endif()

# Results must not depend on the processor, on a row's place in a vector, or on a parent project's
# flags: no fused multiply-add, and nothing of -ffast-math or -Ofast. SHELL keeps these in order.
add_compile_options("SHELL:-fno-fast-math -ffp-contract=off -fno-math-errno"
  $<$<CXX_COMPILER_ID:GNU>:-fno-allow-store-data-races>)
# One set of objects serves the static and the shared library, and the bindings.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-fno-semantic-interposition)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(WEIR_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

# weir_optimise_less(file...) is for code that is seldom run and slow to build.
function(weir_optimise_less)
  # A file with options of its own would be left out of its target's unity batch.
  if(NOT CMAKE_UNITY_BUILD AND CMAKE_BUILD_TYPE STREQUAL "Release")
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endfunction()

# Where there is a unity build, a target is one batch: names then clash, or not, whatever the order.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(support)
add_subdirectory(operators)
add_subdirectory(scheduler)
add_subdirectory(catalog)
add_subdirectory(runtime)

# What an embedder links: the public headers, and nothing of the source tree.
add_library(weir INTERFACE)
add_library(weir::weir ALIAS weir)
add_library(weir::static ALIAS weir)
target_include_directories(weir INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(weir INTERFACE cxx_std_20)
target_link_libraries(weir INTERFACE $<LINK_ONLY:weir-runtime> $<LINK_ONLY:weir-scheduler> $<LINK_ONLY:weir-compilers>)

add_subdirectory(bindings/c)
target_link_libraries(weir INTERFACE $<LINK_ONLY:weir-c>)
if(WEIR_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()

if(WEIR_BUILD_FLINK)
  add_subdirectory(bindings/flink)
endif()
if(WEIR_BUILD_TOOLS OR WEIR_BUILD_PERF)
  add_subdirectory(io)
  add_subdirectory(load)
  add_subdirectory(tools)
endif()
if(WEIR_BUILD_TESTS)
  enable_language(C)
  set(CMAKE_C_STANDARD 99)
  set(CMAKE_C_EXTENSIONS OFF)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-pedantic-errors>)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(WEIR_BUILD_PERF)
  add_subdirectory(perf)
endif()

include(cmake/batches.cmake)
weir_batch_by_folder(weir-support weir-operators weir-scheduler weir-catalog weir-compilers weir-runtime
  weir-formats weir-run weir-load weir-change-counter weir-cli weir-perf)

if(WEIR_INSTALL)
  include(cmake/libraries.cmake)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/deb.cmake)
  endif()
endif()
