#!/usr/bin/env bash
# CSV file to CSV: `weir run` beside Polars, if python3 can import it. Both use all cores and write
# to the null device; the sides alternate, and the best of five passes counts. weir's time is that
# of its whole process, while Polars' leaves out starting Python and the import.
#
#   perf/csv.sh [ROWS [KEYS]]        needs GNU time; WEIR=PATH names another build
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/.."

rows=${1:-5000000}
keys=${2:-1000}
weir=${WEIR:-build/release/bin/weir}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$weir" generate --rows "$rows" --keys "$keys" >"$scratch/rows.csv"

# Each pass prints its nanoseconds and its peak resident kilobytes.
weir_pass() {
  local start=${EPOCHREALTIME/./}
  /usr/bin/time -o "$scratch/peak" -f %M \
    "$weir" run "perf/workloads/$1.json" "$scratch/rows.csv" >/dev/null
  echo "$(((${EPOCHREALTIME/./} - start) * 1000)) $(<"$scratch/peak")"
}

polars_pass() {
  python3 - "$1" "$scratch/rows.csv" <<'PYTHON'
import resource, sys, time
import polars as pl

start = time.perf_counter_ns()
rows, value = pl.scan_csv(sys.argv[2]), pl.col("value")
if sys.argv[1] == "sum":
    rows = rows.select("time", "key", sum=value.cum_sum().over("key"))
else:
    mean, width = pl.col("mean"), 2 * pl.col("sd")
    rows = rows.with_columns(mean=value.rolling_mean(20).over("key"), sd=value.rolling_std(20).over("key"))
    rows = rows.drop_nulls().select("time", "key", lower=mean - width, mean=mean, upper=mean + width)
with open("/dev/null", "wb") as null:
    rows.collect().write_csv(null)
print(time.perf_counter_ns() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
PYTHON
}

sides=(weir)
if python3 -c 'import polars' 2>/dev/null; then
  sides+=(polars)
else
  echo "python3 cannot import Polars, so weir is measured alone" >&2
fi

line='%-24s%9s%9s%7s%8s%8s\n'
# shellcheck disable=SC2059  # The format is shared with awk.
printf "$line" measure weir Polars ratio floor target
for workload in sum bands; do
  for _ in 1 2 3 4 5; do
    for side in "${sides[@]}"; do
      printf '%s ' "$side"
      "${side}_pass" "$workload"
    done
  done >"$scratch/passes"
  awk -v line="$line" -v name="$workload" -v rows="$rows" '
    function cell(format, value) { return value ? sprintf(format, value) : "" }
    !($1 in ns) || $2 / rows < ns[$1] { ns[$1] = $2 / rows }
    $3 / 1024 > mb[$1] { mb[$1] = $3 / 1024 }
    END {
      ratio = ns["polars"] ? ns["weir"] / ns["polars"] : 0
      printf line, name ", ns a row", cell("%.1f", ns["weir"]), cell("%.1f", ns["polars"]), cell("%.2f", ratio), 1, 0.5
      printf line, name ", peak MB", cell("%.0f", mb["weir"]), cell("%.0f", mb["polars"]), "", 200, 64
    }' "$scratch/passes"
done
