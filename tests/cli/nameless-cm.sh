#!/bin/bash
# $2 is the program of nameless_cm.c.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
subject=$2

verdict_on() {
	"$root/fixtures/make-core" "$scratch/$1" "$subject" "$1"
	"$program" --format json "$1/core" | jq -r '"\(.verdict.class): \(.verdict.summary)"'
}

for call in rdma_{bind_addr,resolve_addr,resolve_route,connect,notify,set_option}; do
	expect "$call is known by its command" "$(verdict_on "$call")" "null-handle: * called $call on a NULL rdma_cm_id."
done
expect "a message of the program's own is no command" "$(verdict_on greet)" 'unrelated: *'
