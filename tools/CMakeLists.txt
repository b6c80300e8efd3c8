find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)

# Files in and out. It knows the library's types, but nothing of programs.
file(GLOB sources CONFIGURE_DEPENDS io/*.cpp read/*.cpp text/*.cpp write/*.cpp)
add_library(weir-formats STATIC ${sources})
target_include_directories(weir-formats PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weir-formats
  PUBLIC weir-io weir-operators
  PRIVATE TBB::tbb FastFloat::fast_float simdjson::simdjson ZLIB::ZLIB)

# Paced load, and what is said of it.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp replay/*.cpp report/*.cpp)
add_library(weir-load STATIC ${sources} stream/ledger.cpp stream/synthetic.cpp)
target_link_libraries(weir-load PUBLIC weir-formats weir-runtime weir-scheduler)
target_compile_definitions(weir-load PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# Reports are written once, and build much faster this way.
file(GLOB reports report/*.cpp)
weir_optimise_less(${reports})

file(GLOB sources CONFIGURE_DEPENDS main.cpp command/*.cpp pipe/*.cpp state/*.cpp stream/*.cpp)
list(FILTER sources EXCLUDE REGEX "stream/(ledger|synthetic).cpp$")
add_executable(weir-cli ${sources})
set_target_properties(weir-cli PROPERTIES OUTPUT_NAME weir)
target_link_libraries(weir-cli PRIVATE weir-formats weir-load weir-runtime weir-scheduler CLI11::CLI11 TBB::tbb)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command/command.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")

add_subdirectory(catalog)
