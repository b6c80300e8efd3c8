find_package(CLI11 REQUIRED)
find_package(date REQUIRED)
find_package(FastFloat REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)

# Files in and out. It knows the library's types, but nothing of programs.
add_library(weir-formats STATIC
  io/child.cpp
  io/decoder.cpp
  io/kept_outputs.cpp
  io/output_file.cpp
  io/signals.cpp
  io/source.cpp
  io/unpacker.cpp
  read/bind.cpp
  read/block.cpp
  read/bookmark.cpp
  read/csv.cpp
  read/dialect.cpp
  read/fields.cpp
  read/header.cpp
  read/input.cpp
  read/json_lines.cpp
  read/layout.cpp
  read/lines.cpp
  read/reader.cpp
  read/settle.cpp
  text/dates.cpp
  text/names.cpp
  text/notation.cpp
  text/numbers.cpp
  text/times.cpp
  text/zone.cpp
  write/formatter.cpp
  write/quoting.cpp
  write/tape.cpp)
target_include_directories(weir-formats PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weir-formats
  PUBLIC weir-operators
  PRIVATE date::date-tz FastFloat::fast_float simdjson::simdjson ZLIB::ZLIB)

# Paced load, and what is said of it.
add_library(weir-load STATIC
  bench/held_rows.cpp
  bench/rate_search.cpp
  bench/rig.cpp
  replay/driver.cpp
  replay/lines.cpp
  replay/meter.cpp
  replay/program_target.cpp
  replay/recording.cpp
  replay/socket.cpp
  replay/socket_target.cpp
  report/chart.cpp
  report/checks.cpp
  report/diagram.cpp
  report/findings.cpp
  report/host.cpp
  report/json_object.cpp
  report/page.cpp
  report/percentiles.cpp
  report/units.cpp
  stream/ledger.cpp
  stream/synthetic.cpp)
target_link_libraries(weir-load PUBLIC weir-formats weir-runtime weir-scheduler)
target_compile_definitions(weir-load PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# Reports are written once, and build much faster this way.
file(GLOB reports report/*.cpp)
weir_optimise_less(${reports})

add_executable(weir-cli
  command/bench.cpp
  command/check.cpp
  command/command.cpp
  command/generate.cpp
  command/limits.cpp
  command/metrics_file.cpp
  command/operators.cpp
  command/options.cpp
  command/replay.cpp
  command/replay_options.cpp
  command/reporting.cpp
  command/run.cpp
  command/state.cpp
  command/stats.cpp
  command/workload.cpp
  main.cpp
  pipe/command.cpp
  pipe/explain.cpp
  pipe/jobs.cpp
  pipe/live_table.cpp
  pipe/messages.cpp
  pipe/piped_pump.cpp
  pipe/run.cpp
  pipe/simulate.cpp
  state/diary.cpp
  state/keeper.cpp
  state/overlap.cpp
  state/recognise.cpp
  stream/feeder.cpp
  stream/merger.cpp
  stream/progress.cpp
  stream/pump.cpp)
set_target_properties(weir-cli PROPERTIES OUTPUT_NAME weir)
target_link_libraries(weir-cli PRIVATE weir-formats weir-load weir-runtime weir-scheduler CLI11::CLI11 TBB::tbb)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command/command.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")

add_subdirectory(catalog)
