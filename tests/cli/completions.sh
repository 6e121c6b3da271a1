#!/bin/bash
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

declare -A file=([bash]=rdmacore-triage.bash [zsh]=_rdmacore-triage [fish]=rdmacore-triage.fish)
for shell in "${!file[@]}"; do
	expect "completions/${file[$shell]} is what 'rdmacore-triage completions $shell' writes" \
		"$("$program" completions "$shell" | diff - "$root/completions/${file[$shell]}")" ''
done

mkdir files
cd files
mkdir symbols
touch 'core 1' sample

# shellcheck source=completions/rdmacore-triage.bash
source "$root/completions/${file[bash]}"
in_bash() {
	COMP_WORDS=(rdmacore-triage "$@") COMP_CWORD=$#
	_rdmacore_triage
	printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort | paste -sd,
}

expect 'bash: the function is registered' "$(complete -p rdmacore-triage)" '*-F _rdmacore_triage *'
expect 'bash: commands' "$(in_bash thr)" 'threads'
expect 'bash: commands after an option' "$(in_bash --format json --color thr)" 'threads'
expect 'bash: commands and files together' "$(in_bash co)" 'completions,core 1'
expect 'bash: only files after a command' "$(in_bash threads co)" 'core 1'
expect 'bash: options after the input' "$(in_bash sample --f)" '--fail-on,--format'
expect 'bash: choices' "$(in_bash --unwinder lib)" 'libdw,libunwind'
expect 'bash: choices after =' "$(in_bash --color = a)" 'always,auto'
expect 'bash: choices right at =' "$(in_bash --color =)" 'always,auto,never'
expect 'bash: folders only' "$(in_bash --sysroot s)" 'symbols'
expect "bash: a command's own words" "$(in_bash completions '')" 'bash,fish,zsh'

in_fish() {
	HOME=$scratch fish --no-config -c "source '$root/completions/${file[fish]}'; complete -C 'rdmacore-triage $1'" |
		cut -f 1 | paste -sd,
}

expect 'fish: commands' "$(in_fish thr)" 'threads'
expect 'fish: choices' "$(in_fish 'sample --format j')" 'json'
expect "fish: a command's own words" "$(in_fish 'completions z')" 'zsh'
expect 'zsh: the script parses' "$(outcome zsh -n "$root/completions/${file[zsh]}")" '0 '
