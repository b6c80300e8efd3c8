find_package(nlohmann_json REQUIRED)
find_package(hwy CONFIG REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weir-operators STATIC ${sources})
target_link_libraries(weir-operators
  PUBLIC weir-support
  PRIVATE nlohmann_json::nlohmann_json hwy::hwy PkgConfig::SLEEF)

# Cells are written one at a time and read soon after. A load that the compiler had merged across two
# of them would wait for both stores to reach the cache.
target_compile_options(weir-operators PRIVATE -fno-tree-slp-vectorize)

# What runs only while a program is loaded is optimised less, which builds much faster.
file(GLOB loading program/*.cpp formula/*.cpp plan/*.cpp compile/compile.cpp lowering/ownership.cpp lowering/schedule.cpp inspect.cpp
   stored/describe.cpp stored/state_matcher.cpp stored/manifest.cpp
   types/comparisons.cpp types/expression.cpp types/fused.cpp types/registry.cpp)
weir_optimise_less(${loading})

# Highway includes these once for each instruction set.
set_source_files_properties(kernels/vector_math.cpp windows/moment_lanes.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
