#!/bin/bash
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

expect '--version names the program' "$(outcome "$program" --version)" '0 rdmacore-triage [0-9]*'
expect '--help goes to standard output' "$("$program" --help 2>/dev/null)" '*Usage:*--pid 1234*threads*manual*'
expect 'and fits one screen' "$(($("$program" --help | wc -l) <= 24))" 1
for command in '' INPUT threads run 'layouts extract'; do
	# shellcheck disable=SC2086 # its words are arguments
	expect "'$command --help' has no line over 80 columns" "$("$program" $command --help | grep '.\{81\}')" ''
done
expect "the verdict's help has its options" "$("$program" INPUT --help)" '*Usage:*--fail-on*Exit status*'
expect "a command's help has only its options" "$("$program" threads --help | grep -c -e --fail-on -e --unwinder)" 1
while read -r option; do
	expect "docs/usage.md describes $option" "$(grep -c -e "^| \`[^|]*$option" "$root/docs/usage.md")" '[1-9]*'
done < <("$program" completions fish | sed -n 's/.* -l \([a-z-]*\).*/--\1/p' | sort -u)

expect 'wrong usage is status 2' "$(outcome "$program")" '2 rdmacore-triage: *; usage: *'
expect 'errors stay off standard output' "$("$program" --no-such-option 2>/dev/null)" ''
expect 'an error is one line whatever the name' "$(outcome "$program" $'no\nsuch\e[2J' | wc -l)" 1
expect 'a full disk is reported' "$(outcome "$program" completions bash -o /dev/full)" '2 *cannot write /dev/full*'
expect 'also on standard output' "$("$program" --help 2>&1 >/dev/full)" '*cannot write standard output*'
