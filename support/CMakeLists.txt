pkg_check_modules(XXHASH REQUIRED libxxhash)

add_library(weir-support STATIC bell.cpp histogram.cpp pages.cpp)
target_include_directories(weir-support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(weir-support SYSTEM PUBLIC ${XXHASH_INCLUDE_DIRS})
target_link_libraries(weir-support PUBLIC fmt::fmt Threads::Threads)
