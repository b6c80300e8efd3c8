add_library(weir-scheduler STATIC
  clock.cpp
  pacer.cpp
  token_bucket.cpp)
target_link_libraries(weir-scheduler PUBLIC weir-support)
