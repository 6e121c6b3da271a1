#!/bin/bash
# The options on real cores. After the program come the cores of one variant of the verbs fixtures, and the validator.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
faulty=$2/ah-destroyed-twice/core healthy=$2/healthy-killed/core jsonschema=$3

expect 'a finding alone is status 0' "$(outcome "$program" "$faulty")" '0 *use-after-free*'
expect '--fail-on is met by its grade' "$(outcome "$program" "$faulty" --fail-on confirmed)" '1 *use-after-free*'
expect 'and by a higher one' "$(outcome "$program" --fail-on=possible "$faulty")" '1 *'
expect 'but not by an unrelated crash' "$(outcome "$program" --fail-on possible "$healthy")" '0 *unrelated*'

expect '-o leaves standard output empty' "$(outcome "$program" "$faulty" --format json -o report)" '0 '
expect 'and writes the same bytes' "$(outcome cmp report <("$program" --format json "$faulty"))" '0 '
"$program" no.such.core -o report 2>/dev/null || true
expect 'a failed run leaves the last report' "$(jq -r .verdict.class report)" 'use-after-free'
cp "$faulty" core
expect '-o spares the core' "$(outcome "$program" core -o ./core)" '2 *is an input*'
expect 'which is unchanged' "$(outcome cmp core "$faulty")" '0 '
expect 'a lost report outweighs --fail-on' "$(outcome "$program" core --fail-on likely -o /dev/full)" '2 *cannot write*'

expect 'a pipe gets no colour' "$("$program" core | tr -cd '\033')" ''
expect 'unless it is asked for' "$("$program" core --color)" $'*\e\\[1mVERDICT*'
expect 'threads says how each frame was found' "$("$program" threads "$healthy")" '*THREAD*\[context\]*\[cfi\]*'
"$program" threads "$healthy" --format json -o threads
expect 'and follows its schema' "$(outcome "$jsonschema" -i threads "$root/docs/schema/threads.schema.json")" '0 *'
jq '.threads[0].frames[0].pc = "0xAB"' threads >wrong
expect 'which is strict' "$(outcome "$jsonschema" -i wrong "$root/docs/schema/threads.schema.json")" '1 *0xAB*'
expect 'its JSON has the gaps' \
	"$(RDMACORE_TRIAGE_DATA=nowhere "$program" threads core --format json | jq -r '.gaps[].code')" '*missing-data*'
expect '--unwinder chooses the engine' "$("$program" threads core --unwinder libunwind)" '*\[libunwind\]*'

cat >ours.json <<'END'
{"format": 1, "issues": [{"id": "ours-1", "project": "rdma-core", "title": "A bug of our own",
	"classes": ["use-after-free"], "stack": ["ibv_destroy_ah"], "fixed": ["999.0"]}]}
END
expect 'no shipped issue fits a plain double destroy' "$(jq -c .known_issues report)" '\[\]'
expect '--known-issues adds to the list' \
	"$("$program" core --known-issues ours.json --format json | jq -r '.known_issues[] | .id + " " + .status')" \
	'ours-1 affected'
expect 'and refuses what is not such a list' "$(outcome "$program" core --known-issues report)" '2 *report: not a file of*'

gzip -c core >core.gz
tar cf core.tar core
"$program" bundle core -o core.bundle 2>/dev/null
for packed in core.gz core.tar core.bundle; do
	before=$(cksum <$packed)
	expect "-o spares $packed" "$(outcome "$program" core -o $packed) $(cksum <$packed)" "2 *not be overwritten* $before"
done

packs=("$root"/data/layouts/*.json)
cp "${packs[0]}" pack.json
for file in report ours.json pack.json; do
	printf '\xef\xbb\xbf' | cat - $file >marked-$file
done
expect 'a report may begin with a byte order mark' "$(outcome "$program" group marked-report)" '0 *use-after-free*'
expect 'and so may a baseline' "$(outcome "$program" group core --baseline marked-report)" '0 *'
expect 'known issues' "$(outcome "$program" core --known-issues marked-ours.json)" '0 *A bug of our own*'
expect 'and a layout pack' "$(outcome "$program" core --layouts marked-pack.json)" '0 *use-after-free*'

expect 'a redacted list of no threads says so' "$("$program" threads core --object 0x7123456789 --redact)" '*No thread matches.*'
