file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weir-load STATIC ${sources})
target_link_libraries(weir-load PUBLIC weir-run weir-scheduler)
target_compile_definitions(weir-load PRIVATE WEIR_VERSION="${PROJECT_VERSION}")

# Reports are written once, and build much faster this way.
file(GLOB reports report/*.cpp)
weir_optimise_less(${reports})
