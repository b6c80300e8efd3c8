# shellcheck shell=bash
# Gets a JDK and Flink's jars, for the scripts that build, test and measure the binding. They source
# it from the root of the repository.
source tools/setup.sh

install_jdk
# The package depends on Python, which the jars do not need.
flink_home=${FLINK_HOME:-$(conda_environment flink --no-deps apache-flink-libraries=2.1.0)/pyflink}
flink_jars=$(printf '%s:' "$flink_home"/lib/{flink-dist,flink-connector-files,log4j-{api,core,slf4j}}*.jar)
# shellcheck disable=SC2034  # It is for those scripts.
weir_jar=$PWD/build/flink/weir-flink.jar
quick_java=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC)

# compile_java CLASSES SOURCES [JAR] compiles one folder into another.
compile_java() {
  find "$2" -name '*.java' -exec javac "${quick_java[@]/#/-J}" --release 17 -encoding UTF-8 -proc:none \
    -Xlint:all,-path,-classfile,-serial,-try -Werror -cp "$flink_jars${3:-$1}" -d "$1" {} +
}
