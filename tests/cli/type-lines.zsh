# Usage: zsh type-lines.zsh SHELL-COMMAND SETUP LOG LINE...
# Types each LINE, a tab and a return after the program's name. The program adds a line to LOG whenever it runs.
zmodload zsh/zpty zsh/zselect
log=$3
zpty -b terminal $1

enter() {
	local before=$(wc -l <$log) screen
	zpty -w -n terminal "$1"$'\r'
	while (($(wc -l <$log) == before)); do
		zpty -t terminal || exit 1
		while zpty -r terminal screen; do :; done
		zselect -t 2
	done
}

enter "$2; rdmacore-triage ready"
for line in "${@:4}"; do
	enter "rdmacore-triage $line"$'\t'
done
zpty -d terminal
