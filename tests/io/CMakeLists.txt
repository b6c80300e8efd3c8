find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_test(io SOURCES ${sources} LIBRARIES weir-run weir-test-scratch)

file(GLOB sources CONFIGURE_DEPENDS formats/*.cpp)
weir_test(formats SOURCES ${sources} LIBRARIES weir-formats weir-test-scratch ZLIB::ZLIB)
