# shellcheck shell=bash
# What the benchmarks share: the paths, a scratch folder, timing, and the comparison with gdb's backtrace of all threads.
export LC_ALL=C
root=$(cd "$(dirname "$0")/.." && pwd)
build=${BUILD_DIR:-$root/build}
program=${RDMACORE_TRIAGE:-$build/rdmacore-triage}
rounds=${ROUNDS:-7}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# cpu_ms REPEATS COMMAND...: the mean of several runs, since the shell's clock has whole milliseconds.
cpu_ms() {
	local TIMEFORMAT='%3U %3S' repeats=$1 run
	shift
	{ time for ((run = 0; run < repeats; run++)); do "$@" &>/dev/null || return; done; } 2>"$scratch/time"
	awk -v repeats="$repeats" '{ print ($1 + $2) * 1000 / repeats }' "$scratch/time"
}

peak_kib() {
	/usr/bin/time -f %M -o "$scratch/peak" "$@" &>/dev/null
	cat "$scratch/peak"
}

median() {
	sort -g "$1" | awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}

# judge WHAT VALUE HIGHEST
judge() {
	awk -v what="$1" -v highest="$3" "BEGIN { value = $2
		printf \"%s: %.2f, at most %s: %s\\n\", what, value, highest, value <= highest ? \"met\" : \"MISSED\" }" |
		tee -a "$scratch/table"
}

eu_stack() {
	prlimit --core=0 --cpu="$2" eu-stack -n 0 --core "$1"
}

# stacks_ms CORE GDB-MS: eu-stack's CPU time. It is stopped once it is the slower peer, since it can take minutes.
stacks_ms() {
	local TIMEFORMAT='%3U %3S'
	{ time eu_stack "$1" $((${2%.*} / 1000 + 1)) &>/dev/null || true; } 2>"$scratch/time"
	awk 'END { print ($1 + $2) * 1000 }' "$scratch/time"
}

# measure CORE [HIGHEST-RATIO HIGHEST-MIB]. With $faster_peer set, the peer is the faster of gdb and eu-stack.
# Both sides take their debug files from $debug_folder, if that is set.
measure() {
	local core=$1 round debug=${debug_folder:-/usr/lib/debug}
	local ours=("$program" --debug-dir "$debug" "$core")
	"${ours[@]}" --format json >"$scratch/report"

	local gdb=(gdb -nx -batch -iex 'set debuginfod enabled off' -iex "set debug-file-directory $debug"
		-ex 'thread apply all bt' "$(jq -r .process.executable "$scratch/report")" "$core")
	local our_peak
	our_peak=$(peak_kib "${ours[@]}")

	# In turns, so that a busy spell slows both.
	rm -f "$scratch/ours" "$scratch/theirs"
	for ((round = 0; round < rounds; round++)); do
		cpu_ms 5 "${ours[@]}" >>"$scratch/ours"
		cpu_ms 1 "${gdb[@]}" >>"$scratch/theirs"
	done
	local theirs
	theirs=$(median "$scratch/theirs")
	[[ -z ${faster_peer:-} ]] || theirs=$({ echo "$theirs" && stacks_ms "$core" "$theirs"; } | sort -g | sed -n 1p)
	core=${core#"$build"/*cores/}
	awk -v name="${core%/core}" -v class="$(jq -r .verdict.class "$scratch/report")" \
		-v ours="$(median "$scratch/ours")" -v theirs="$theirs" \
		-v our_peak="$our_peak" -v ratio="${2:-}" -v mib="${3:-}" 'BEGIN {
		met = ours <= ratio * theirs && our_peak <= mib * 1024
		printf "| %s | %s | %.1f | %.0f | %.3f | %.1f | %s |\n", name, class, ours, theirs, ours / theirs,
			our_peak / 1024, ratio ? ratio ", " mib " MiB: " (met ? "met" : "MISSED") : "none"
	}' | tee -a "$scratch/table"
}

print_heading() {
	echo "$(gdb --version | sed -n 1p); $(sed -n 's/^model name\s*: //p' /proc/cpuinfo | sed -n 1p); medians of $rounds rounds"
	echo
	echo '| Core | Verdict | CPU ms | Peer CPU ms | Ratio | Peak MiB | Target |'
	echo '|---|---|---|---|---|---|---|'
}
