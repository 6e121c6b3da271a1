# shellcheck shell=bash
# Sourced by the tests of run, collect and doctor, which get PROGRAM SUBJECT VERBS THREADS FAKE-MLX5 STAGED-HOST
# EXITING EXITING-ASAN.
# shellcheck source=tests/cli/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck disable=SC2034 # used by the tests
subject=$2 verbs=$3 threads=$4 on_fake=(env -i "LD_PRELOAD=$5" "FIXTURE_TRUTH=$scratch/truth.json")
# shellcheck disable=SC2034 # used by the tests
on_staged_host=(env "LD_PRELOAD=$6" "STAGED_ROOT=$scratch/host" "ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0")
ulimit -S -c 0

state_is() {
	[[ $(cut -d' ' -f3 "/proc/$1/stat") == [$2] ]]
}

# The classes of the verdicts in a folder.
classes() {
	jq -r .verdict.class "$1"/*.json | sort | paste -sd' '
}

# A build with ASan cannot.
limits_memory() {
	[[ $(ldd "$program") != *libasan* ]]
}

# Where the tests run as root, "${unprivileged[@]}" runs a command as nobody, and ./own is that user's folder.
unprivileged=()
mkdir own
cp "$program" "$subject" own
cp -rL "$root/data" own
if ((EUID == 0)); then
	chmod 755 .
	chown -R 65534:65534 own
	# shellcheck disable=SC2034 # used by the tests
	unprivileged=(setpriv --reuid=65534 --regid=65534 --clear-groups)
fi
