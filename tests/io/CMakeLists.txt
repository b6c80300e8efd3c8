file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_test(io SOURCES ${sources} LIBRARIES weir-io weir-test-scratch)
