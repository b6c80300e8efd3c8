#!/usr/bin/env bash
# Kills `weir run --state` at random moments, and starts it again with another number of workers,
# until it ends. Its results and rejects must then be those of a run that was left alone. Rounds are
# repeated until so many kills have struck.
#
#   tools/kill_soak.sh [KILLS [ROWS [SEED]]]        WEIR=PATH names another build
set -euo pipefail
export LC_ALL=C

wanted=${1:-200}
rows=${2:-500000}
RANDOM=${3:-1}
weir=$(realpath "${WEIR:-$(dirname "$0")/../build/release/bin/weir}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Two files, the second compressed. Some rows have no time, and some near the end are out of order.
"$weir" generate --rows "$rows" --keys 5000 --zipf 0.8 |
  awk -F, -v OFS=, -v half=$((rows / 2)) '
    NR == 1 { print >"1.csv"; print >"2.csv"; next }
    NR % 1009 == 0 && NR > 1.8 * half { $1 -= 500 }
    NR % 4999 == 0 { $1 = "" }
    { print >(NR <= half ? "1.csv" : "2.csv") }'
gzip -1 2.csv
run=(run --key key --select 'mean = mean(value, 20)' --select 'spread = std(value, 20)'
  --select 'high = max(value, 5s)' --select 'total = sum(value)' --time-unit ms 1.csv 2.csv.gz)

start=${EPOCHREALTIME/./}
"$weir" "${run[@]}" --output expected.csv --rejects expected-rejects.csv 2>log
patience=$(((${EPOCHREALTIME/./} - start) / 2000 + 1)) # Half a run, in milliseconds.

kills=0 resumed=0 rounds=0
while ((kills < wanted)); do
  rm -f state.db* out.csv* rejects.csv*
  for ((tries = 0; ; ++tries)); do
    delay=$((RANDOM % (patience + tries * tries) + 1))
    status=0
    timeout --foreground --signal KILL "${delay}e-3" "$weir" "${run[@]}" --workers $((RANDOM % 5)) \
      --state state.db --snapshot-every $((RANDOM % 20 + 1))ms \
      --output out.csv --rejects rejects.csv 2>log || status=$?
    if grep -q 'going on after' log; then ((++resumed)); fi
    ((status == 137 || status == 124)) || break
    ((++kills))
  done
  if ((status != 0)); then
    cat log >&2
    exit 1
  fi
  cmp expected.csv out.csv
  cmp expected-rejects.csv rejects.csv
  ((++rounds))
done
echo "$kills kills in $rounds rounds, $resumed starts from the middle of a file: all output identical"
