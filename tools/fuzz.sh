#!/usr/bin/env bash
# Builds the fuzz targets and runs each in turn. What they have learnt stays in build/fuzz/corpus, and
# an input that fails is left in build/fuzz/findings.
#
#   tools/fuzz.sh [SECONDS [TARGET...]]    by default, ten minutes for each of tests/fuzz/seeds
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

mapfile -t packages < <(grep '^[a-z]' tools/packages.txt)
install_packages "${packages[@]}" clang-19 libclang-rt-19-dev llvm-19
cmake --preset fuzz
cmake --build --preset fuzz

# The conformance cases are seeds too: between them they use every operator and every kind of rule.
add_conformance_cases() {
  if [[ $1 == programs ]]; then
    sed -nE 's/^.*"program":(.*),"input":\[.*$/\1/p' tests/conformance/*.jsonl | split -l 1 -a 3 - "$2/case-"
  elif [[ $1 == pipes ]]; then
    for node in tests/conformance/pipe/*; do cp "$node/node.json" "$2/${node##*/}"; done
  fi
}

mkdir -p build/fuzz/findings
for target in "${targets[@]}"; do
  corpus=build/fuzz/corpus/$target
  mkdir -p "$corpus"
  add_conformance_cases "$target" "$corpus"
  build/fuzz/bin/weir-fuzz --target="$target" -max_total_time="$seconds" -max_len=4096 -timeout=30 \
    -print_final_stats=1 -artifact_prefix="build/fuzz/findings/$target-" "$corpus" "tests/fuzz/seeds/$target"
done
