#!/usr/bin/env bash
# weir's Flink operator beside the same job on Flink's own keyed state. See docs/flink.md.
#
#   perf/flink/run.sh [ROWS [KEYS [CHECKPOINT_INTERVAL|none]]]
set -euo pipefail
cd "$(dirname "$0")/../.."
source bindings/flink/setup.sh

bindings/flink/build.sh >&2
compile_java build/flink/perf perf/flink "$weir_jar"
java -Xms2g -Xmx2g -XX:+UseParallelGC -cp "$flink_jars$weir_jar:build/flink/perf" \
  Bands "${1:-10000000}" "${2:-100000}" "${3:-none}"
