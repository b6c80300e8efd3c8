weir_test_library(streams SOURCES streams.cpp LIBRARIES weir-runtime)

weir_test(runtime
  SOURCES archive_test.cpp failure_test.cpp format_test.cpp long_reply_test.cpp metrics_test.cpp
          order_test.cpp pipe_test.cpp queue_test.cpp snapshot_test.cpp worker_test.cpp
  LIBRARIES weir-test-streams weir-test-scratch)

# Lateness, wild times and expiry.
weir_test(time
  SOURCES drivers.cpp lateness_test.cpp wild_time_test.cpp
  LIBRARIES weir-test-streams weir-test-scratch)

# Long loops that look for rare interleavings.
weir_test(races SOURCES race_test.cpp LIBRARIES weir-test-streams)

# It replaces operator new, and sees the library's calls of mmap.
weir_test(allocation SOURCES allocation_test.cpp counting_new.cpp LIBRARIES weir-test-streams)
target_link_options(test-allocation PRIVATE LINKER:--wrap=mmap)
