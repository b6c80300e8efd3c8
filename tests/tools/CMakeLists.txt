find_package(ZLIB REQUIRED)

weir_test(formats
  SOURCES child_test.cpp dialect_test.cpp reader_test.cpp reading.cpp syntax_test.cpp text_test.cpp
  LIBRARIES weir-formats weir-test-scratch ZLIB::ZLIB)

weir_test(load
  SOURCES driver_test.cpp figures_test.cpp
  LIBRARIES weir-load weir-test-scratch)

# These run the command itself.
weir_test(command
  SOURCES commands_test.cpp formulas_test.cpp live_test.cpp merge_test.cpp process.cpp run_test.cpp
    bench_test.cpp metrics_test.cpp peer.cpp pipe_test.cpp replay_test.cpp
    state_test.cpp
  LIBRARIES weir-test-scratch fmt::fmt)
target_compile_definitions(test-command PRIVATE
  WEIR_COMMAND="$<TARGET_FILE:weir-cli>" WEIR_DOCS="${PROJECT_SOURCE_DIR}/docs")
add_dependencies(test-command weir-cli)
target_sources(test-command PRIVATE catalog_test.cpp compile_test.cpp)
target_link_libraries(test-command PRIVATE weir-catalog)

add_test(NAME kills COMMAND ${PROJECT_SOURCE_DIR}/tools/kill_soak.sh 8 60000)
set_tests_properties(kills PROPERTIES TIMEOUT 900 ENVIRONMENT WEIR=$<TARGET_FILE:weir-cli>)
