#!/usr/bin/env bash
# Tests the Flink binding: within one JVM, and then on a cluster of processes on loopback.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/../.."
source bindings/flink/setup.sh

install_packages junit4 python3 iproute2
bindings/flink/build.sh "$@"
cmake --build --preset release --target weir-cli

classes=build/flink/tests
class_path=$weir_jar:/usr/share/java/junit4.jar
rm -rf "$classes"
compile_java "$classes" tests/flink/java "$class_path"
compile_java "$classes" perf/flink "$class_path"

# Flink looks up the machine's own name, which in a container may not resolve.
echo "127.0.0.1 localhost $HOSTNAME" >build/flink/hosts
export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:-} -Djdk.net.hosts.file=$PWD/build/flink/hosts"

java "${quick_java[@]}" -Xcheck:jni -Dlog4j.configurationFile=tests/flink/log4j2.properties \
  -Dweir=build/release/bin/weir -cp "$flink_jars$class_path:$classes" org.junit.runner.JUnitCore \
  weir.flink.ShardTest weir.flink.OperatorTest weir.flink.csv.CsvTest weir.flink.csv.SavepointTest

python3 tests/flink/on_cluster.py "$flink_jars" "$weir_jar" build/release/bin/weir
