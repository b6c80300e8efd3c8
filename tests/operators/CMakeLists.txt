file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_test(operators SOURCES ${sources} LIBRARIES weir-runtime weir-test-scratch)
