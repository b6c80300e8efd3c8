#!/usr/bin/env bash
# Installs the packages that are missing, builds the command and an example, and runs both.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

configure_release "$@" >&2
cmake --build --preset release --target weir-cli example-bands >&2

cat <<'TEXT'

Trades more than two deviations from their symbol's recent mean:
$ build/release/bin/weir run --key id --select 'z = (price - mean(price, 20)) / std(price, 20)' --where 'abs(z) > 2' examples/trades.csv
TEXT
build/release/bin/weir run --key id --select 'z = (price - mean(price, 20)) / std(price, 20)' \
  --where 'abs(z) > 2' examples/trades.csv

cat <<'TEXT'

Bollinger bands from C++:
$ build/release/bin/example-bands
TEXT
build/release/bin/example-bands
