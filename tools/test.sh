#!/usr/bin/env bash
# Installs the packages that are missing, builds everything and runs the tests.
# Arguments go to CMake: tools/test.sh -DWEIR_WARNINGS_AS_ERRORS=ON
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

configure_release "$@"
cmake --build --preset release
ctest --preset release --parallel "$(nproc)"
