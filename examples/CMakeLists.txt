# Each runs as a test, and must print what it says it does.
function(weir_example name source expected)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE weir::weir)
  add_test(NAME example-${name} COMMAND example-${name})
  set_tests_properties(example-${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

weir_example(bands bands.cpp "5 ACME 100.00 102.00 104.00.*2 workers: 200000 rows, 199996 results")
weir_example(custom-operator custom_operator.cpp "^1 pump 20\n4 pump 30\n5 fan 3\n7 fan 9\n$")
