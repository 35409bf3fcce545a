#!/bin/sh
# usage: run.sh QWENDIAG FUZZER CORPUS SECONDS TARGET...
#
# Fuzzes each target in turn. What it learns stays in CORPUS/TARGET, and an input that fails is
# left as CORPUS/TARGET-crash-*.
set -eu

qwendiag=$1
fuzzer=$2
corpus=$3
seconds=$4
shift 4

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# usage: record NAME ARGUMENT...
# Packs a simulated run, with its first failure, into one input.
record() {
	run=$scratch/runs/$1
	input=$scratch/rundir/$1
	shift
	"$qwendiag" "$@" --demo --quiet --out "$run" >/dev/null || [ -f "$run/run.json" ]
	first=$(sed -n 's/.*"saved":"\([^"]*\)".*/\1/p' "$run/trials.jsonl" | head -n 1)
	(cd "$run" && find run.json trials.jsonl scenarios ${first:+"$first"} -type f \
		-exec tail -n +1 {} +) >"$input"
}

# usage: gather TARGET
# Puts its first inputs into $scratch/TARGET.
gather() {
	mkdir -p "$scratch/$1"
	case $1 in
	sse | reply | paste)
		find tests/data/captures -mindepth 2 -type f | while read -r capture; do
			cp "$capture" "$scratch/$1/$(echo "$capture" | tr / -)"
		done
		;;
	join)
		for capture in tests/data/captures/routes/*/*/[eh]* tests/data/captures/*/healthy-*; do
			cp "$capture" "$scratch/$1/$(echo "$capture" | tr / -)"
		done
		;;
	agent_log)
		cp tests/data/agents/*.json* "$scratch/$1"
		;;
	launch_file)
		cp tests/data/launch/*.* "$scratch/$1"
		;;
	scenario)
		cp scenarios/*.yaml tests/data/captures/request*.json "$scratch/$1"
		;;
	rundir)
		record run run chess -n 40
		record gate run chess smoke --max-fail-rate 5%
		record baseline run chess --baseline "$scratch/runs/run"
		record sweep run chess -n 4 --vary thinking=on,off --vary context=1k,2k
		record nudged run chess -n 8 --nudge
		record bisect bisect chess --flags thinking,spec
		;;
	esac
}

for target; do
	gather "$target"
	mkdir -p "$corpus/$target"
	# Short inputs are quick, but a run directory is of no use unless it is whole.
	case $target in
	command | recovery | router | sse | syntax | unit) longest=1000 ;;
	agent_log | rundir) longest=50000 ;;
	*) longest=10000 ;;
	esac
	# Rather than being kept by hand, the dictionary is the short strings in the code under test.
	case $target in
	command) folders='lib/shell lib/config lib/flags' ;;
	router) folders='lib/config/presets.c lib/config/presets_file.c lib/config/llama_swap.c' ;;
	syntax) folders='lib/base/json_scan.c lib/input' ;;
	unit) folders='lib/config/unit_file.c lib/input/unit_syntax.c' ;;
	recovery) folders='data/markup.yaml tests/unit/test_lost_calls.c' ;;
	agent_log) folders=lib/agent ;;
	request) folders=lib/http/framing.c ;;
	scenario) folders='lib/scenario lib/input' ;;
	rundir) folders='lib/store lib/run lib/report' ;;
	*) folders='lib/protocol lib/classify lib/why/raw_call.c lib/doctor/log_rules.c' ;;
	esac
	# shellcheck disable=SC2086 # one argument for each folder
	grep -rhv '^#include' $folders "tests/fuzz/$target.c" | grep -o '"[^"]*"' |
		LC_ALL=C grep -Ex '"[[:print:]]{2,40}"' | grep -v '[\\%]' | sort -u |
		cat - tests/fuzz/syntax.dict >"$scratch/dictionary"

	echo "== $target"
	FUZZ_TARGET=$target "$fuzzer" -max_total_time="$seconds" -max_len="$longest" -len_control=100 \
		-timeout=20 -dict="$scratch/dictionary" -artifact_prefix="$corpus/$target-" \
		-print_final_stats=1 "$corpus/$target" "tests/fuzz/inputs/$target" "$scratch/$target"
done
