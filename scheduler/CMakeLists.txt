find_package(nlohmann_json REQUIRED)
pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_path(CONCURRENTQUEUE_DIR concurrentqueue.h
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weir-scheduler STATIC ${sources})
target_include_directories(weir-scheduler SYSTEM PRIVATE ${CONCURRENTQUEUE_DIR})
target_link_libraries(weir-scheduler
  PUBLIC weir-support
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::MD PkgConfig::PCRE2)

# GCC warns that ThreadSanitizer ignores ConcurrentQueue's fences; mailbox.cpp does not rely on them.
target_compile_options(weir-scheduler PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

# A message's path. Files with the same options are one batch, so these are inlined into each other.
# Their fields are written one at a time and read soon after: a load that the compiler had merged
# across two of them would wait for both stores to reach the cache.
if(NOT CMAKE_UNITY_BUILD)
  set_source_files_properties(core/backlog.cpp core/scheduler.cpp shared/pipe.cpp
    shared/shared_scheduler.cpp
    PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
endif()

# It runs only while a configuration is loaded, and builds much faster this way.
weir_optimise_less(config/load.cpp)
