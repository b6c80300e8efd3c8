# These run the command itself.
file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
weir_test(command SOURCES ${sources} LIBRARIES weir-catalog weir-test-scratch fmt::fmt)
target_compile_definitions(test-command PRIVATE
  WEIR_COMMAND="$<TARGET_FILE:weir-cli>" WEIR_DOCS="${PROJECT_SOURCE_DIR}/docs")
add_dependencies(test-command weir-cli)

add_test(NAME kills COMMAND ${PROJECT_SOURCE_DIR}/tools/kill_soak.sh 8 60000)
set_tests_properties(kills PROPERTIES TIMEOUT 900 ENVIRONMENT WEIR=$<TARGET_FILE:weir-cli>)

add_test(NAME tables COMMAND ${PROJECT_SOURCE_DIR}/tests/conformance/run_cases.py
  $<TARGET_FILE:weir-cli> ${PROJECT_SOURCE_DIR}/tests/conformance/tables)
