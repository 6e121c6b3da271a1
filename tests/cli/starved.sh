#!/bin/bash
# Usage: starved.sh PROGRAM LONG-LINES
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

[[ $(ldd "$program") != *libasan* ]] || skip "ASan's shadow memory would count"

"$program" run -o made -- "$2" 2>/dev/null || true
for mebibytes in {4..64..4}; do
	(ulimit -d $((mebibytes << 10)) && outcome "$program" made/cores/*) | sed -n 1p
done >outcomes
expect 'under any limit on memory, there is a report or a refusal' "$(cut -d' ' -f1 outcomes | sort -u | paste -sd' ')" '0 2'
expect 'also where a library gives up' "$(<outcomes)" '*2 *: libdw: *'
