# A library of its own, so that the benchmarks can run it.
add_library(weir-change-counter STATIC change_counter.cpp id_index.cpp json_records.cpp tiling.cpp)
target_link_libraries(weir-change-counter
  PUBLIC weir-compilers
  PRIVATE weir-formats simdjson::simdjson)

target_sources(weir-cli PRIVATE
  catalog_commands.cpp
  compile_commands.cpp
  exec_compiler.cpp
  layers.cpp
  publish.cpp
  split_records.cpp)
target_link_libraries(weir-cli PRIVATE weir-change-counter)
