#!/bin/bash
# --pid, and the note on the living process. What needs a device is in tests/fleet/job-in-guest.sh.
# shellcheck source=tests/cli/capture.sh disable=SC2016 # inner shells expand their own scripts
source "$(dirname "$0")/capture.sh"
export TMPDIR=$scratch/tmp FIXTURE_TRACEABLE=1
mkdir tmp

started=()
trap 'kill -KILL "${started[@]}" 2>/dev/null || true; rm -rf "$scratch"' EXIT

# start COMMAND...: sets $pid once the command has announced itself.
start() {
	rm -f announced
	"$@" >announced &
	started+=($!)
	eventually test -s announced
	pid=$(<announced)
	eventually state_is "$pid" S
}

is_traced() {
	! grep -qs '^TracerPid:.0$' "/proc/$1/status"
}

is_free() {
	! is_traced "$1" && state_is "$1" SR
}

start env RANK=2 WORLD_SIZE=4 'PYTEST_CURRENT_TEST=test_falcon.py::test_b (call)' "$subject" waits-in-epoll
"$program" --pid "$pid" --interval 0.01 --format json -o report
expect 'a running process gets a verdict' "$(jq -r '[.process.pid, .verdict.class, .process.fate] | join(" ")' report)" "$pid unrelated running"
expect 'with its host, rank and test' "$(jq -r '.process | "\(.host) \(.rank) \(.ranks) \(.test)"' report)" "$HOSTNAME 2 4 test_falcon.py::test_b"
expect 'and its limits' "$(jq '.live.limits[] | select(.name == "open_files") | .value' report)" "$(ulimit -n)"
expect 'which the text has too' "$("$program" --pid "$pid" --interval 0.01)" "process $pid: *rank 2 of 4, on *"
expect '--redact blanks host and test' \
	"$("$program" --pid "$pid" --interval 0.01 --redact --format json | jq -r '.process | "\(.host) \(.rank) \(.test)"')" '<redacted> 2 <redacted>'
expect 'other commands take --pid' "$("$program" threads --pid "$pid") $("$program" inspect --pid "$pid" in_hugepage)" '*epoll_wait*0x0*'
"$program" bundle --pid "$pid" -o live.bundle 2>/dev/null
expect 'a bundle keeps the note' "$("$program" live.bundle --format json | jq -r .process.host)" "$HOSTNAME"
expect 'a wait that a stop would end with EINTR goes on' "$(is_free "$pid" && echo yes)" yes
expect 'no file is left' "$(ls -A tmp)" ''

tar -xf live.bundle core
expect 'gdb passes over the note' "$(gdb -nx -batch "$subject" core -ex 'info threads' 2>&1 | grep -cE '^[* ] [0-9]+ .*(LWP|Thread)')" 1
LC_ALL=C sed 's/{"format":1,/{"format":9,/' core >newer
expect 'a newer note is a gap' "$("$program" newer --format json | jq -r '.process.host, .gaps[].code' | paste -sd' ')" 'null *newer-note*'
LC_ALL=C sed 's/{"format":1,/{"format":1:/' core >damaged
expect 'and so is a damaged one' "$("$program" damaged --format json | jq -r '.gaps[].code')" '*damaged-core*'

kill -STOP "$pid"
eventually state_is "$pid" T
expect 'a stopped process is known as such' "$("$program" --pid "$pid" --interval 0.01 --format json | jq -r .process.fate)" stopped
eventually state_is "$pid" T

# The copy is written after the stop, so that is where it meets the limit.
expect 'a copy that has no room for its stacks is an error' "$(ulimit -f 64 && outcome "$program" threads --pid "$pid")" '2 *File too large*'

expect 'a word is no pid' "$(outcome "$program" --pid me)" "2 *'me' is not a pid*"
expect 'nor is a number without a process' "$(outcome "$program" --pid 2147483647)" '2 *no process*'
expect '--interval needs --pid' "$(outcome "$program" core --interval 2)" '2 *add --pid*'
if ((EUID == 0)); then
	expect 'without permission, one line says how to get it' \
		"$(TMPDIR=$scratch/own outcome "${unprivileged[@]}" own/rdmacore-triage --pid "$pid" | tr '\n' '|')" \
		'2 rdmacore-triage: cannot look at process *([^|]); run this with sudo*([^|])|'
fi
start "$program" run -o traced -- "$subject" waits-in-epoll
expect 'a process that is traced already is refused' "$(outcome "$program" --pid "$pid")" '2 *is tracing it*'
kill "$pid"

# Each round ends us at another point of the look, while signals keep coming.
start "$subject" exits-with-its-count-of-signals
for round in {1..40}; do
	"$program" threads --pid "$pid" &>/dev/null &
	looker=$!
	until is_traced "$pid" || ! state_is $looker RSD 2>/dev/null; do :; done
	kill -s RTMIN "$pid"
	((round % 2)) || kill -STOP $looker 2>/dev/null || true
	((round % 2)) || eventually is_free "$pid"
	kill -KILL $looker 2>/dev/null || true
	wait $looker 2>/dev/null || true
	eventually is_free "$pid"
done
kill -s RTMAX "$pid"
status=0
wait "$pid" || status=$?
expect 'a process goes on, with all its signals, when we are killed or suspended' $status 40
