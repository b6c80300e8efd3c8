weir_test(c
  SOURCES arguments_test.cpp engine_test.cpp runtime_test.cpp trades.cpp
  LIBRARIES weir-c weir-test-scratch)

foreach(name exit layout)
  add_executable(test-c-${name} ${name}_test.c)
  target_link_libraries(test-c-${name} PRIVATE weir-c)
  add_test(NAME c-${name} COMMAND test-c-${name})
endforeach()
