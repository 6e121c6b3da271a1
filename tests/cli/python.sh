#!/bin/bash
# Usage: python.sh PROGRAM JSONSCHEMA INTERPRETER
#        python.sh PROGRAM JSONSCHEMA VERSION FOLDER      which installs that version from conda-forge, and strips it
# Python frames against what faulthandler printed just before the same process died.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
jsonschema=$2 python=$3

if (($# == 4)); then
	python=$4/bin/python$3
	if [[ ! -e $4/installed ]]; then
		command -v micromamba >/dev/null || skip 'micromamba is not on the PATH'
		rm -rf "$4"
		micromamba create --quiet --yes --prefix "$4" --override-channels --channel conda-forge --no-deps "python=$3"
		strip -o "$python.stripped" "$python"
		mv "$python.stripped" "$python"
		touch "$4/installed"
	fi
fi

mkdir wilhelmina
cp "$root/tests/cli/python_threads.py" wilhelmina/job.py
"$root/fixtures/make-core" made "$python" -S "$scratch/wilhelmina/job.py"
"$program" made/core --format json -o report.json
"$program" threads made/core -o threads.txt
"$jsonschema" -i report.json "$root/docs/schema/report.schema.json"

# One line for each thread. faulthandler escapes what is not ASCII. It also shows the interpreter's own frame under a
# specialised __init__, and in 3.14 gives up there, so those stacks are compared that far, and their rest by name.
theirs=$(sed 's/gr\\xf6\\xdfe_\\u961f\\u5217/größe_队列/' made/output.txt |
	LC_ALL=C awk '/most recent call first/ { print "" } /^  File / { printf "%s", $0 }' | grep . |
	sed 's/in __init__.*/in __init__/' | sort)
ours=$(jq -r '.threads[].python_frames | map("  File \"\(.file)\", line \(.line) in \(.function)") | add' report.json |
	sed 's/in __init__.*/in __init__/' | sort)
expect 'faulthandler printed every thread' "$(wc -l <<<"$theirs")" 8
expect 'functions, files and lines are those of faulthandler' "$(diff <(echo "$theirs") <(echo "$ours") || true)" ''
expect 'a stack goes on below __init__' "$(jq -r '.threads[].python_frames | map(.function) | join(" ")' report.json)" \
	'*wait __init__ connect reconnect run *'
expect 'the crash is in the thread that faulthandler calls current' \
	"$(jq -r '.crash.tid as $tid | .threads[] | select(.tid == $tid).python_frames[0].function' report.json)" post_send

expect 'each stands at a frame of the evaluator' \
	"$(jq -r '[.threads[] | .frames[.python_frames[].frame // 0].function // "_PyEval_EvalFrameDefault"] | unique | join(" ")' report.json)" \
	_PyEval_EvalFrameDefault
expect 'calls through C have an evaluator each' \
	"$(jq -c '[.threads[].python_frames[] | select(.function == "through_c").frame] | unique | length' report.json)" 6
expect 'the verdict shows them in its stack' "$("$program" made/core)" '*CRASH*py *post_send*Python*job.py:*py *<module>*'
expect 'threads that differ only in Python are not grouped' "$(grep -c '^THREAD ' threads.txt)" 8
expect 'the page shows them' "$("$program" made/core --format html)" '*<td>py</td><td>post_send</td>*'

"$program" made/core --format json --redact -o redacted.json
expect '--redact keeps the names of functions and files' "$(<redacted.json)" '*"post_send"*"job.py"*'
expect 'and leaves out their folders' "$(grep -c wilhelmina redacted.json || true)" 0

mkdir data
ln -s "$root/data/layouts" "$root/data/known-issues" data
expect 'a version with no pack is a gap' "$(RDMACORE_TRIAGE_DATA=data "$program" made/core --format json |
	jq -r '([.threads[].python_frames[]] | length), .gaps[].message')" '0*Python 3.*no pack for its version*'
