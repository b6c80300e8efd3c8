#!/usr/bin/env bash
# Opens reports in Chromium, wide and narrow, and runs page_checks.js in each.
#
#   tests/report/in_browser.sh        WEIR=PATH names another build, and CHROMIUM another browser
set -euo pipefail
cd "$(dirname "$0")/../.."

weir=${WEIR:-build/release/bin/weir}
chromium=${CHROMIUM:-chromium-headless-shell}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# check PAGE CHARTS OPERATORS TEXT: it has so many of each, and shows the text.
check() {
  local copy=$scratch/checked.html width verdict
  # Without the page's own policy, which would stop the checks and hide any markup that got in.
  {
    grep -v Content-Security-Policy "$scratch/$1"
    echo "<script data-charts=$2 data-operators=$3 data-text='$4'>"
    cat tests/report/page_checks.js
    echo "</script>"
  } >"$copy"
  for width in 1200 400; do
    verdict=$("$chromium" --headless --no-sandbox --disable-gpu --user-data-dir="$scratch/profile" \
      --window-size="$width,900" --dump-dom "file://$copy" 2>"$scratch/log" |
      sed -n 's/.*<body>verdict: \([^<]*\).*/\1/p')
    echo "$1, $width pixels wide: ${verdict:-$(cat "$scratch/log")}"
    [[ $verdict == good ]]
  done
}

"$weir" bench perf/workloads/bands.json --rows 20000 --workers 1,2 --duration 20ms --hold-p99 1s \
  --report "$scratch/bench.html" >/dev/null
check bench.html 4 10 "Benchmark of bands.json"

markup='<img src=x onerror=alert(1)><i>'
sed "s/\"in\"/\"$markup\"/g" perf/workloads/sum.json >"$scratch/$markup.json"
"$weir" generate --rows 1000 --keys 10 |
  "$weir" replay - --program "$scratch/$markup.json" --rate 50000 --poisson \
    --report "$scratch/replay.html"
check replay.html 3 5 "Replay of standard input into $markup.json"

printf 'time,value\n1,2\n' | "$weir" replay - --rate 1 --report "$scratch/one-row.html" >/dev/null
check one-row.html 3 0 "not seen"
