file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weir-io STATIC ${sources})
target_link_libraries(weir-io PUBLIC weir-support)
