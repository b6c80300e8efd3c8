#!/usr/bin/env bash
# Installs the packages that are missing, builds and runs the tests.
#
#   tools/test.sh [-DOPTION=VALUE...]    the library and the command; options go to CMake
#   tools/test.sh package|python|flink   the installed package, or a binding
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

case ${1:-} in
  package | python | flink) exec "tests/$1/run.sh" "${@:2}" ;;
esac

configure_release "$@"
cmake --build --preset release
ctest --preset release --parallel "$(nproc)"
