#!/usr/bin/env bash
# Checks the Promela models with spin, and that ThreadSanitizer follows the lane.
#
#   tests/models/run.sh                    everything
#   tests/models/run.sh check MODEL -D...  one model, at a size of your own (set OPTIMISE=-O2)
#
# A model's "check:" lines give the sizes at which it must hold, and "large:" one at which it does,
# but takes too long for every run. Each name on a "fault:" line plants a fault, which must be found
# at the last size above it.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD

fail() {
  cat log
  echo "FAILED: $*"
  exit 1
}

# search MODEL -D... leaves what the verifier says in ./log.
search() {
  spin "${@:2}" -a "$root/tests/models/$1.pml" >log || fail "spin cannot read $1"
  gcc "${OPTIMISE:--O0}" -w -DSAFETY -DNOFAIR -DMEMLIM=8000 -o pan pan.c
  ./pan -m100000 -w22 -n >log || true
}

check() {
  search "$@"
  grep -q 'errors: 0$' log || fail "$*"
  if grep -qE 'Search not completed|too small' log; then fail "the search of $* was cut short"; fi
  echo "holds   $*: $(awk '/states, stored/ { print $1 }' log) states"
}

fault() {
  search "$1" "-D$2" "${@:3}"
  local verdict
  verdict=$(grep -m1 -oE '^pan:1: (assertion violated|invalid end state)' log) ||
    fail "$1 holds in spite of $2"
  echo "caught  $1 $2: ${verdict#pan:1: }"
}

# race [LINE] builds the lane's own header, or a copy in which that line's ordering is relaxed.
race() {
  mkdir runtime
  sed -E "${1:+$1s/memory_order_(release|acquire)/memory_order_relaxed/}" \
    "$root/runtime/lane.hpp" >runtime/lane.hpp
  clang++-19 -std=c++20 -fsanitize=thread -I. -I"$root" -o race "$root/tests/models/lane_race.cpp"
  if (($# == 0)); then
    ./race >log 2>&1 || fail "the lane as it is"
    echo "holds   the lane, under ThreadSanitizer"
  else
    TSAN_OPTIONS=halt_on_error=1:symbolize=0 ./race >log 2>&1 || true
    grep -q 'ThreadSanitizer: data race' log || fail "no race with line $1 of the lane relaxed"
    echo "caught  a data race with line $1 of the lane relaxed"
  fi
}

all_jobs() {
  local file model label words size name
  for file in tests/models/*.pml; do
    model=$(basename "$file" .pml)
    while read -r _ label words; do
      case $label in
        check:) size=$words && echo "check $model $size" ;;
        large:) size=$words ;;
        fault:) for name in $words; do echo "fault $model $name $size"; done ;;
      esac
    done < <(grep -E '^ \* (check|large|fault): ' "$file")
  done
  echo race
  grep -n 'memory_order_release' runtime/lane.hpp | sed 's/:.*//; s/^/race /'
}

if (($# == 0)); then
  source tools/setup.sh
  install_packages spin gcc clang-19 libclang-rt-19-dev
  jobs=$(all_jobs)
  xargs -L 1 -P "$(nproc)" tests/models/run.sh <<<"$jobs"
else
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  "$@"
fi
