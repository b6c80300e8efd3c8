find_package(FastFloat REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)

# Files in and out, and the sources that order their rows.
file(GLOB sources CONFIGURE_DEPENDS *.cpp files/*.cpp read/*.cpp sources/*.cpp text/*.cpp write/*.cpp)
add_library(weir-formats STATIC ${sources})
target_link_libraries(weir-formats
  PUBLIC weir-runtime
  PRIVATE TBB::tbb FastFloat::fast_float simdjson::simdjson ZLIB::ZLIB)

# The loop that runs a program on them.
file(GLOB sources CONFIGURE_DEPENDS run/*.cpp state/*.cpp)
add_library(weir-run STATIC ${sources})
target_link_libraries(weir-run PUBLIC weir-formats PRIVATE TBB::tbb)
