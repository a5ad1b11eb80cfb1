#!/usr/bin/env bash
# Measures what default sampling costs: `truefill bench` with tracing off and on, in turns,
# against a real OTLP receiver on this machine. Run it by `make bench-tracing`.
set -euo pipefail
cd "$(dirname "$0")/../.."
rounds=${ROUNDS:-5} duration=${DURATION:-8s} port=${PORT:-14318}
unset "${!OTEL_@}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

measure() {
	local disabled=false
	[ "$1" = on ] || disabled=true
	OTEL_SDK_DISABLED=$disabled OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:$port bin/truefill bench --throughput --duration "$duration" --json 2>"$work/log" >"$work/result" || { cat "$work/log" >&2; exit 1; }
	grep -o '"orders_per_second": *[0-9]*' "$work/result" | tr -dc '0-9\n' >>"$work/$1"
	echo "tracing $1: $(tail -n 1 "$work/$1") orders a second" >&2
}
median() { sort -n "$work/$1" | awk '{ rate[NR] = $1 } END { print (rate[int((NR + 1) / 2)] + rate[int(NR / 2) + 1]) / 2 }'; }

# The receiver stops when the loop closes its input. Each round swaps the order, so that drift favours neither.
for round in $(seq "$rounds"); do
	if ((round % 2)); then measure off && measure on; else measure on && measure off; fi
done | bin/tools/collector "$port" >"$work/spans"

traced=$(grep -o '"name":"ingest.place"' "$work/spans" | wc -l) || { echo "no span reached the receiver" >&2; exit 1; }
awk -v off="$(median off)" -v on="$(median on)" -v traced="$traced" \
	'BEGIN { printf "medians: %d off, %d on; cost %.1f%%; %d orders traced\n", off, on, 100 * (off - on) / off, traced }'
