# The native half of the jar, which build.sh makes.

# FindJNI would also want AWT, which a headless JDK lacks.
find_program(WEIR_JAVAC javac HINTS $ENV{JAVA_HOME}/bin REQUIRED)
file(REAL_PATH ${WEIR_JAVAC} javac)
cmake_path(SET jdk NORMALIZE ${javac}/../..)
find_path(WEIR_JNI_INCLUDE jni.h HINTS ${jdk}/include REQUIRED)

add_library(weir-flink MODULE native/jni.cpp native/page.cpp native/shard.cpp)
target_include_directories(weir-flink SYSTEM PRIVATE ${WEIR_JNI_INCLUDE} ${WEIR_JNI_INCLUDE}/linux)
target_link_libraries(weir-flink PRIVATE weir-operators)

# It exports one function, and finds its libraries where the jar unpacks them: beside itself.
target_link_options(weir-flink PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map
  LINKER:--as-needed,--no-undefined)
set_target_properties(weir-flink PROPERTIES BUILD_RPATH $ORIGIN)
