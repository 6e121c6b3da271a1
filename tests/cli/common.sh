# shellcheck shell=bash
# Sourced by the tests in this folder. They get the program as their argument, and run in a scratch folder.
set -euo pipefail
# shellcheck disable=SC2034 # used by the tests
program=$1 root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect BEHAVIOUR ACTUAL PATTERN
expect() {
	# shellcheck disable=SC2053 # the right side is a pattern
	if [[ $2 != $3 ]]; then
		printf 'FAILED: %s\n  expected: %s\n  actual:   %s\n' "$1" "$3" "$2" >&2
		exit 1
	fi
	echo "ok: $1"
}

# skip REASON
skip() {
	echo "SKIPPED: $1"
	exit 77
}

# Waits for a command to succeed, for a minute at most.
eventually() {
	local end=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < end)) || expect "in time: $*" no yes
		sleep 0.02
	done
}

# Prints a command's exit status, then all that it wrote.
outcome() {
	local output status=0
	output=$("$@" 2>&1) || status=$?
	echo "$status $output"
}
