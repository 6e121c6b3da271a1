#!/bin/bash
# Usage: hangs-in-guest.sh PROGRAM BUILD-FOLDER
# A few of the cases of bench/stalls: Debian's programs on Soft-RoCE, hung by an object that is destroyed under them.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
build=$2 results=$2/tests/cli/hung

[[ $(ldd "$program") != *libasan* ]] || skip 'ASan is too slow under emulation'
rm -rf "$results"
"$root/fixtures/guest/boot" "$build/fixtures/guest/kernel" "$root" "$build" "$results.txt" \
	"$root/fixtures/hangs/hang-stock-programs" "$program" "$build/fixtures/hangs/libsaboteur.so" "$results" \
	rping:destroy-qp rping:fail-qp ucmatose:destroy-id fi-pingpong:destroy-qp

for folder in "$results"/*; do
	expect "${folder##*/}: --pid names the object" "$(jq -r '.verdict | "\(.class) \(.object.address)"' "$folder/live.json")" \
		"stall $(<"$folder/victims")"
	expect "${folder##*/}: and so does the kernel's core" \
		"$("$program" --format json "$folder/core" | jq -r '.verdict | "\(.class) \(.object.address)"')" \
		"stall $(<"$folder/victims")"
done
