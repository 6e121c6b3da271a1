#!/bin/bash
# Commands that search all memory read it in one pass. This core has an object in every sixth page, and their rings and
# neighbours are read again.
# $2 is the objects fixture, and $3 the fake device.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

"$root/fixtures/make-core" "$scratch/dump" LD_PRELOAD="$3" FIXTURE_HEAP_MIB=100 "$2" scattered-over-a-large-heap
qp=$(awk '$2 == "ibv_qp" { print $3; exit }' dump/objects.txt)

# The kernel adds a child's count to its parent's. Binaries are mapped, and so do not count.
percent_read() {
	local bytes
	bytes=$(bash -c '"$@" >/dev/null && sed -n "s/^rchar: //p" /proc/$$/io' _ "$program" "$@")
	echo $((bytes * 100 / $(stat -c %s dump/core)))
}

expect 'objects reads the core once' "$(percent_read objects dump/core)" '@(9|10|11)[0-9]'
expect 'and so does explain' "$(percent_read explain dump/core "$qp")" '@(9|10|11)[0-9]'
