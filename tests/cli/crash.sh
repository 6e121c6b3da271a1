# shellcheck shell=bash
# For tests that move a crashed program's files about. After the program they get a verbs fixture and the fake device.
# shellcheck source=tests/cli/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
fixture=$2 fake_device=$3
mkdir spool
export TMPDIR=$scratch/spool
unset DEBUGINFOD_URLS

# Copies the fixture to app/server, and the libraries that it links to beside it, with the links of their sonames.
install_app() {
	local soname path
	mkdir app
	cp "$fixture" app/server
	cp "$fake_device" app/fake.so
	while read -r soname _ path _; do
		path=$(realpath "$path")
		cp "$path" app
		[[ -e app/$soname ]] || ln -s "${path##*/}" "app/$soname"
	done < <(ldd "$fixture" | grep '=> /')
}

# Moves the DWARF of app/server to debug/server.debug, and a part of that on to dwz's debug/shared.
split_debug_files() {
	mkdir debug
	objcopy --only-keep-debug app/server debug/server.debug
	cp debug/server.debug twin
	dwz -m debug/shared -M "$scratch/debug/shared" debug/server.debug twin
	rm twin
	objcopy --strip-all --add-gnu-debuglink=debug/server.debug app/server
}

crash_app() {
	"$root/fixtures/make-core" crash "LD_LIBRARY_PATH=$scratch/app" "LD_PRELOAD=$scratch/app/fake.so" \
		"$scratch/app/server" ah-destroyed-twice
	mv crash/core core
}

# The JSON report, without what only a bundle has.
report() {
	"$program" --format json "$@" | jq 'del(.host)'
}

# same_as REPORT ARGUMENT...: prints "same", or the differences.
same_as() {
	report "${@:2}" | diff "$1" - && echo same
}

# field FILTER ARGUMENT...
field() {
	"$program" --format json "${@:2}" | jq -r "$1"
}

# shellcheck disable=SC2034 # used by the tests
readonly server_status='.modules[] | select(.name == "server").status' gap_codes='[.gaps[].code] | unique | join(",")'

# Overwrites some bytes in the middle of a file.
damage() {
	printf 'damage' | dd of="$1" bs=1 seek=$(($(stat -c %s "$1") / 2)) conv=notrunc status=none
}
