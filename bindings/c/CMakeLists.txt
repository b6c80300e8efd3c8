add_library(weir-c STATIC arguments.cpp engine.cpp program.cpp results.cpp runtime.cpp status.cpp)
target_include_directories(weir-c PRIVATE ${PROJECT_SOURCE_DIR} PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(weir-c PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(weir-c PRIVATE $<LINK_ONLY:weir-runtime>)
# The files are small, and most of their time would go on the same headers.
set_target_properties(weir-c PROPERTIES UNITY_BUILD ON)
