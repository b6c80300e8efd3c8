weir_test(scheduler
  SOURCES
    pacer_test.cpp
    token_bucket_test.cpp
  LIBRARIES weir-scheduler)
