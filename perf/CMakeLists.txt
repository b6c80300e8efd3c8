find_package(benchmark REQUIRED)
find_package(TBB REQUIRED)
find_path(CONCURRENTQUEUE_DIR concurrentqueue.h
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel REQUIRED)
find_path(READERWRITERQUEUE_DIR readerwriterqueue.h PATH_SUFFIXES readerwriterqueue REQUIRED)

add_executable(weir-perf
  baseline.cpp flow_graph.cpp footprint.cpp latency.cpp main.cpp pipe.cpp rows.cpp
  scaling.cpp snapshots.cpp throughput.cpp)
target_include_directories(weir-perf SYSTEM PRIVATE ${CONCURRENTQUEUE_DIR} ${READERWRITERQUEUE_DIR})
target_link_libraries(weir-perf PRIVATE weir-runtime weir-scheduler benchmark::benchmark TBB::tbb)
target_compile_definitions(weir-perf PRIVATE
  WEIR_WORKLOADS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/workloads"
  WEIR_PIPE_EXAMPLE="${PROJECT_SOURCE_DIR}/tests/conformance/pipe/example-week/node.json")
# The yardstick gets every advantage; weir is built as it is shipped.
set_source_files_properties(baseline.cpp PROPERTIES COMPILE_OPTIONS -march=native)

target_sources(weir-perf PRIVATE catalog.cpp)
target_link_libraries(weir-perf PRIVATE weir-change-counter)

add_executable(weir-soak soak.cpp)
target_link_libraries(weir-soak PRIVATE weir-runtime)

add_custom_target(perf COMMAND weir-perf USES_TERMINAL)
