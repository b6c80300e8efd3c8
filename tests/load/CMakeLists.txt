file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_test(load SOURCES ${sources} LIBRARIES weir-load weir-test-scratch)
