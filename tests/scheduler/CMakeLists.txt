weir_test(scheduler
  SOURCES
    config_test.cpp
    model_test.cpp
    pacer_test.cpp
    pipe_test.cpp
    rig.cpp
    scheduler_test.cpp
    token_bucket_test.cpp
  LIBRARIES weir-scheduler weir-test-scratch)
