find_package(CLI11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS main.cpp command/*.cpp pipe/*.cpp)
add_executable(weir-cli ${sources})
set_target_properties(weir-cli PROPERTIES OUTPUT_NAME weir)
target_link_libraries(weir-cli PRIVATE weir-load CLI11::CLI11 TBB::tbb)
# CLI11 is slow to optimise fully, and unoptimised it adds milliseconds to every run.
set_source_files_properties(command/command.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O1> COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")

add_subdirectory(catalog)
