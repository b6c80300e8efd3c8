file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weir-runtime STATIC ${sources})
target_link_libraries(weir-runtime PUBLIC weir-operators weir-scheduler weir-catalog)
