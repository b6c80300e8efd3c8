# The rest is in run.sh, which is slow and installs packages.
if(WEIR_INSTALL)
  add_executable(test-neighbour neighbour.cpp)
  target_link_libraries(test-neighbour PRIVATE weir-shared)
  add_test(NAME neighbour COMMAND test-neighbour)
endif()
