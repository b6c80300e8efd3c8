find_package(absl REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(XXHASH REQUIRED libxxhash)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weir-support STATIC ${sources})
target_include_directories(weir-support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(weir-support SYSTEM PUBLIC ${XXHASH_INCLUDE_DIRS})
target_link_libraries(weir-support
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE absl::time nlohmann_json::nlohmann_json)

# It runs only while something is loaded, and builds much faster this way.
weir_optimise_less(json.cpp)
