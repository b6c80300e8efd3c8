# Users build with all of -Wextra, and the headers must let them.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wmissing-field-initializers>)

# Each runs as a test, and must print what it says it does.
function(weir_example name source expected)
  add_executable(example-${name} ${source})
  # The shared library where there is one, since that is what most users will link.
  target_link_libraries(example-${name} PRIVATE $<IF:$<TARGET_EXISTS:weir-shared>,weir-shared,weir>)
  add_test(NAME example-${name} COMMAND example-${name})
  set_tests_properties(example-${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

weir_example(bands bands.cpp "5 ACME 100.00 102.00 104.00.*2 workers: 200000 rows, 199996 results")
weir_example(bands-c bands.c "5 ACME 100.00 102.00 104.00.*2 workers: 200000 rows, 199996 results")
weir_example(custom-operator custom_operator.cpp "^1 pump 20\n4 pump 30\n5 fan 3\n7 fan 9\n$")
weir_example(poi-counter poi_counter.cpp
  "p Cafe 111 0\n.*p Bar 999 1\nq Inn 222 0\nunchanged\nversion 2\np Cafe 999 2\nq Inn 222 0\n$")
weir_example(pipe pipe.cpp "^preview 8\nfull 7\nfull 7\nnohit: 0 done\npreview: 1 done\nfull: 52 done\n$")
weir_example(exactly-once exactly_once.cpp
  "row 0\n.*row 300\n.*row 600\n7783 bytes in one run, and 7783 in three\n$")

# tests/docs runs this one, among the files that it reads.
add_executable(example-tour tour.cpp)
target_link_libraries(example-tour PRIVATE weir::weir)
