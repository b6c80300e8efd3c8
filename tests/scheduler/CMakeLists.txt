weir_test(scheduler
  SOURCES
    token_bucket_test.cpp
  LIBRARIES weir-scheduler)
