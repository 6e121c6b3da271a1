#!/bin/bash
# Usage: two-looks.sh PROGRAM HANGS RUNNING FAKE-DEVICE
# What a second look adds: stuck or slow, and what grows.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
hangs=$2 running=$3 device=$4

started=()
trap 'kill -KILL "${started[@]}" 2>/dev/null || true; rm -rf "$scratch"' EXIT
mkfifo input
exec 3<>input

# start PROGRAM CASE: sets $pid once it has recorded its truth or has said that it is ready.
start() {
	rm -f ready
	env -i LD_PRELOAD="$device" FAKE_MLX5_WORKS=1 FIXTURE_TRACEABLE=1 FIXTURE_TRUTH=ready "$@" <input >>said &
	pid=$!
	started+=("$pid")
	disown
	eventually is_ready
	: >said
	sleep 0.1 # from recording the truth to blocking
}

is_ready() { [[ -e ready || -s said ]]; }
look() { "$program" --pid "$pid" --interval 0.05 --format json "$@"; }
snapshot() { "$program" bundle --pid "$pid" -o "$1" 2>/dev/null; }
verdict() { jq -r '.verdict | "\(.class) \(.confidence): \(.title)"'; }

start "$hangs" cq-not-armed-again-snapshot
look >/dev/null || skip 'this host lets nobody trace'
expect "a sleeper that two looks find beside its completion is surely stuck" "$(look | verdict)" "stall confirmed: *"
expect "the text has its stack" "$("$program" --pid "$pid" --interval 0.01)" "*STACK*Thread $pid*ibv_get_cq_event*"
snapshot first
snapshot second
expect "one look alone is less sure" "$("$program" --format json second | verdict)" "stall likely: *"
expect "--earlier does the same for two dumps" "$("$program" --format json --earlier first second | verdict)" \
	"stall confirmed: *"
expect "the same dump twice is refused" "$(outcome "$program" --earlier first first)" "2 *the same snapshot*"
expect "so is the wrong order" "$(outcome "$program" --earlier second first)" "2 *taken after*swap*"
echo '#0  0x00007f0000001000 in ibv_poll_cq () from /lib/libibverbs.so.1' >pasted
expect "and a backtrace" "$(outcome "$program" --earlier first pasted)" "2 *cannot be compared*"
kill -STOP "$pid"
expect "a stopped process cannot show that it is stuck" "$(look | verdict)" "stall likely: *"

start "$hangs" healthy-send-awaits-its-peer
look >report
expect "a sound wait is named" "$(verdict <report)" "unrelated likely: *waits for SEND wr_id 0x2a on QP *look at the peer"
expect "and is there as typed values" \
	"$(jq -c '.threads[0].awaits | [.kind, .moved, .cqs[0].unpolled, (.qps[0] | .sends, .signalled, .opcode, .wr_id)]' report)" \
	'\["completion",false,0,2,1,"SEND","0x2a"\]'
expect "a dump of another process is refused" "$(outcome look --earlier first)" "2 *is of process *of process $pid*"

start "$hangs" regions-leaked
expect "a leak is counted" "$(look | jq -r '.findings[] | "\(.class) \(.confidence): \(.summary)"')" \
	"leak possible: * to 1[6-9] of the 21 live ibv_mr, with * registered bytes."
expect "it is not the verdict, and fails no run" "$(outcome look --fail-on possible)" '0 *"verdict": {*"class": "unrelated"*'

start "$running" growing-cache
echo >&3
eventually test -s said
snapshot small
printf '\n\n' >&3
# shellcheck disable=SC2016 # awk's own
eventually awk 'END { exit NR < 3 }' said
expect "what only grows is shown" "$(look --earlier small | jq -r '.findings[] | "\(.class): \(.summary)"')" \
	"leak: Since the earlier look there are * more, with * registered bytes, * none has gone."
kill -KILL "$pid"

for name in idle-server busy-server busy-sender; do
	start "$running" "$name"
	for _ in 1 2 3; do
		expect "$name has no finding above possible" \
			"$(look | jq '[.findings[] | select(.confidence != "possible")] | length')" 0
	done
	expect "and goes on" "$(outcome kill "$pid")" "0 "
done
