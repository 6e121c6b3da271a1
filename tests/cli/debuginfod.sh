#!/bin/bash
# --debuginfod against a real server. That listens on every interface, so the test has a network with only loopback.
if [[ -z ${IN_OWN_NETWORK:-} ]]; then
	unshare --map-root-user --net true || {
		echo 'SKIPPED: network namespaces are not allowed here'
		exit 77
	}
	IN_OWN_NETWORK=yes exec unshare --map-root-user --net "$0" "$@"
fi
PATH=$PATH:/usr/sbin ip link set lo up || exit
# shellcheck source=tests/cli/crash.sh
source "$(dirname "$0")/crash.sh"
install_app
split_debug_files
crash_app
mkdir none served
report core --debug-dir debug >plain
mv app debug served

expect 'the option needs a server' "$(outcome "$program" core --debuginfod)" '2 *no server*; set DEBUGINFOD_URLS*'

debuginfod --port 8002 --database :memory: --concurrency 1 --scan-file-dir served &>log &
server=$!
trap 'kill $server 2>/dev/null || true; rm -rf "$scratch"' EXIT
export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$scratch/cache no_proxy=127.0.0.1
metrics() {
	curl -s "$DEBUGINFOD_URLS/metrics"
}
files=$(find served -type f | wc -l)
until [[ $(metrics) == *"scanned_files_total{source=\"file\"} $files"*'thread_busy{role="scan"} 0'* ]]; do
	kill -0 $server
	sleep 0.1
done
requests() {
	grep -c 'GET /buildid/' log || true
}

expect 'without the option the program is missing' "$(field "$server_status" core)" missing
"$program" bundle core -o incomplete 2>/dev/null
expect 'and no request reaches the server' "$(requests)" 0
expect 'with it come the program, its libraries and its debug files' \
	"$(same_as plain core --debuginfod --debug-dir none)" same
expect 'by requests that the server logs' "$(requests)" '[1-9]*'
"$program" bundle core --debuginfod --debug-dir none -o packed
expect 'a bundle takes them along' "$(same_as plain packed)" same

id=$(jq -r '.modules[] | select(.name == "server").build_id' plain)
cp -f served/app/fake.so "cache/$id/executable"
expect 'a file with another build id is not used' "$(field "($server_status), .gaps[].message" core --debuginfod)" \
	"missing*for build id $id is another file*"

kill $server
wait $server || true
rm -rf cache
expect 'a server that is down is a gap' "$(field '.gaps[].message' core --debuginfod)" '*request to debuginfod failed*'
