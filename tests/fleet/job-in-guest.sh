#!/bin/bash
# Usage: job-in-guest.sh PROGRAM BUILD-FOLDER JSONSCHEMA
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
build=$2 jsonschema=$3 shared=$2/tests/fleet/guest

[[ $(ldd "$program") != *libasan* ]] || skip 'ASan is too slow under emulation'
mkdir -p "$shared"
"$root/fixtures/guest/boot" "$build/fixtures/guest/kernel" "$root" "$build" "$shared/console.txt" \
	"$root/tests/fleet/hang-in-guest" "$program" "$build/fixtures/capture/ranks" "$shared"
tar -xf "$shared/results.tar"

verdict() {
	"$program" job --format json "$@" | jq -r '.verdict | "\(.class) \(.confidence) \(.rank)"'
}

while read -r folder truth; do
	expect "$folder: the rank is named from the reports" "$(verdict "$folder"/*.json)" "$truth"
	expect "$folder: and from the cores" "$(verdict "$folder/cores")" "$truth"
done <<'END'
posts-no-receive no-receive likely 1
stops stopped likely 2
is-killed missing likely 2
sleeps stuck-elsewhere likely 1
aborts died-first likely 2
END

"$program" job stops --format json -o ring.json
expect 'a ring is paired as a ring, without its shell' "$(jq -r '[.links[] | "\(.from)\(.to)"] | sort | join(" ")' ring.json)" \
	'01 03 10 12 21 23 30 32'
expect 'in which each waits for the one before' "$(jq -r '[.links[] | select(.waits) | "\(.from)\(.to)"] | join(" ")' ring.json)" '03 10 32'
expect 'two jobs are unrelated' "$(verdict stops/*.json is-killed/*.json)" 'unrelated likely null'
reports=(stops/ranks.*.json)
expect 'a report with connections follows its schema' \
	"$(outcome "$jsonschema" -i "${reports[0]}" "$root/docs/schema/report.schema.json")" '0 *'
expect "it has the port's state and counters" "$(jq -r '.live.ports[] | .device, .state, .errors[].name' "${reports[0]}")" 'rxe0*ACTIVE*rnr*'

for core in posts-no-receive/cores/ranks.*; do
	"$program" objects "$core" --format json
done >objects.json
expect "rxe's rings are in the core" \
	"$(jq -r '.. | .send_queue? | select(.outstanding? == 1) | .requests[] | "\(.opcode) \(.wr_id)"' objects.json)" 'SEND 0x2a'

expect 'cm_ids are paired by their addresses' \
	"$("$program" job rping --format json | jq -r '.verdict.class, .links[].paired_by' | paste -sd' ')" 'stopped addresses addresses'
ours='.connections[] | select(.qp_num) | [.qp_num, .peer_qp_num, .state, .send_psn, .receive_psn] | join(" ")'
kernels=$(jq -r '.[] | [.lqpn, .rqpn, .state, ."sq-psn", ."rq-psn"] | join(" ")' client-qps.json)
expect '--pid records a QP as iproute2 lists it' "$("$program" rping/client.bundle --format json | jq -r "$ours")" "$kernels"
expect 'and so does collect' "$(jq -r ".process.host, ($ours)" collected/*.json)" "guest?$kernels"
expect '--redact blanks the host and the peers' \
	"$("$program" rping/client.bundle --redact --format json | jq -c '[.process.host, (.connections[] | select(.qp_num) | .destination, .peer_qp_num)]')" \
	'\["<redacted>","<redacted>",null\]'
