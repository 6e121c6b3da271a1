#!/bin/bash
# $2 is the objects fixture, and $3 the fake device.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

for mib in 300 20; do
	"$root/fixtures/make-core" "$scratch/$mib" LD_PRELOAD="$3" FIXTURE_HEAP_MIB=$mib "$2" scattered-over-a-large-heap
done

on_terminal() {
	TERM=xterm script -qec "'$program' objects $1/core -o listed" /dev/null </dev/null
}

expect 'a long scan shows progress on a terminal, and erases it' "$(on_terminal 300)" $'\rSearching memory: *%\r*  \r'
expect 'a short one shows none' "$(on_terminal 20)" ''
expect 'nor does a long one in a pipe' "$(outcome "$program" objects 300/core -o listed)" '0 '
