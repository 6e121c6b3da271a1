#!/bin/bash
# Logs, and the stacks of other printers. After the program come the fixtures' cores and the validator. Of the samples,
# those of ASan, Valgrind, glog, backward-cpp, Python, Go, Rust, the JVM, DPDK, the kernel and lldb are real output. The
# others are model-written in each tool's form.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
cores=$2 jsonschema=$3 samples=$root/tests/log_samples
export LC_ALL=C.UTF-8

# field FILTER ARGUMENT...
field() {
	"$program" --format json "${@:2}" | jq -r "$1"
}
readonly grade='.verdict | "\(.class) \(.confidence)"'
readonly words='.verdict | "\(.class) \(.confidence) \(.summary) \(.evidence | join(" "))"'
readonly stacks='[.threads[] | [.frames[] | .function // "?"] | join(",")] | join(";")'

quoted() { sed 's/^/> /'; }
wrapped() { fold -s -w 72; }
in_html() { sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g; s,.*,<span>&</span><br>,'; }

while IFS=$'\t' read -r file functions classes must_hold; do
	[[ $functions != - ]] || functions=''
	for form in cat quoted wrapped in_html; do
		$form <"$samples/$file" >sample
		expect "$file, $form" "$(field "($grade) + \" \" + ($stacks)" sample) $("$program" sample | tr -s '\n ' ' ')" \
			"@(${classes//,/|}) @(likely|possible) *${functions//,/*([!;])}*$must_hold*"
	done
done < <(tail -n +2 "$samples/expected.tsv")

while IFS=$'\t' read -r class confidence must_hold text; do
	expect "$class: $must_hold" "$(printf '%b\n' "$text" | field "$words" -)" "$class $confidence $must_hold"
done < <(tail -n +2 "$samples/messages.tsv")

for file in valgrind.txt completion-log.txt; do
	"$program" --format json "$samples/$file" >report
	expect "$file fits the schema" "$(outcome "$jsonschema" -i report "$root/docs/schema/report.schema.json")" '0 *'
done
for format in text json markdown html junit; do
	expect "$format: a log is redacted" \
		"$("$program" "$samples/completion-log.txt" --redact --format $format | grep -cE 'rack4|192\.0\.2' || true)" 0
done
expect 'a frame that no row reads is admitted' \
	"$(sed 's/^ 2 0x.*/ 2 ~~~/' "$samples/ucx-static-frames.txt" | field '[.gaps[].code] | join(" ")' -)" '*unread-frames*'
expect 'short addresses are read' "$(printf '#0 0x4011d6 in ibv_poll_cq\n#1 0x401200 drain_queue\n' | field "$stacks" -)" \
	ibv_poll_cq,drain_queue
expect 'as are names with their places alone' \
	"$(printf 'lane_free (pool=0x0) at lane.c:7\nlane_close at lane.c:44\nmain at relay.c:9\n' | field "$stacks" -)" lane_free,lane_close,main
expect 'sentences that start with names are no stack' \
	"$(printf 'lane_open() and then lane_free(). So\nlane_free() must not follow lane_open()\n' | outcome "$program" -)" '2 *holds no backtrace*'

for log in healthy-nccl healthy-ucx; do
	expect "$log has no finding" "$(field '.findings | length' "$samples/$log.log")" 0
done
expect 'prose is no log' "$(outcome "$program" "$samples/prose.log")" '2 *holds no backtrace*'

# Each known issue, as the bare names of its chain.
jq -r '.issues[] | [.id, (.stack[] | select(. != "...") | split("|")[0])] | join(" ")' "$root"/data/known-issues/*.json |
	while read -r id names; do
		[[ $names == *' '* ]] || names+=' main'
		expect "$id by bare names" "$(tr ' ' '\n' <<<"$names" | nl -v0 -w1 -s' ' | sed 's/^/#/' |
			field '[.known_issues[].id] | join(" ")' -)" "*$id*"
	done

# The real output of printers that are installed.
readonly fate='.findings[0] | "\(.class) \(.confidence) \([.freed_at, .created_at | .frames[1].function] | join(" "))"'
gcc -x c -g -w -fsanitize=address "$samples/fault.c.in" -o with-asan
gcc -x c -g -w "$samples/fault.c.in" -o plain
expect "ASan's report" "$({ ASAN_OPTIONS='' ./with-asan || true; } 2>&1 | field "$fate" -)" 'use-after-free likely drop_block make_block'
expect "Valgrind's report" "$({ valgrind ./plain || true; } 2>&1 | field "$fate" -)" 'use-after-free likely drop_block make_block'
expect "gdb's line at a stop" "$(gdb -nx -batch -iex 'set debuginfod enabled off' -ex run --args ./plain null 2>&1 |
	field "\"\(.crash.signal) \" + ($stacks)" -)" 'SIGSEGV read_block'
expect "Python's fault handler" "$({ (ulimit -c 0 && /usr/bin/python3 -X faulthandler -c 'import ctypes; ctypes.string_at(0)') || true; } 2>&1 |
	field "\"\(.crash.signal) \(.verdict.class) \" + ($stacks)" -)" 'SIGSEGV inconclusive string_at,<module>'
expect "DPDK's panic" "$(field "\"\(.crash.last_words) \" + ($stacks)" "$cores/words/gcc-O2-stripped/dpdk-panic/output.txt")" \
	'Cannot start relay*rte_dump_stack,__rte_panic,*'
g++ -x c++ -w -rdynamic -o with-glog - -lglog <<'END'
#include <glog/logging.h>
extern "C" int read_block(int *block) { return *block; }
int main(int, char **argv) { google::InitGoogleLogging(*argv); google::InstallFailureSignalHandler(); return read_block(0); }
END
expect "glog's handler" "$({ (ulimit -c 0 && ./with-glog) || true; } 2>&1 | field "\"\(.crash.signal) \" + ($stacks)" -)" \
	'SIGSEGV *read_block,main,*'

cat >patterns.json <<'END'
{"format": 1, "patterns": [{"id": "ours", "kind": "completion", "match": ["lane {qp} broke with {status}"]}]}
END
expect "a user's pattern" "$(echo 'lane 77 broke with 13' | field "$words" - --log-patterns patterns.json)" \
	'completion-error likely *QP 77 *IBV_WC_RNR_RETRY_EXC_ERR*'
sed 's/{qp}/{queue}/' patterns.json >wrong.json
expect 'a wrong one is named' "$(outcome "$program" "$samples/asan.txt" --log-patterns wrong.json)" '2 *pattern 1: an unknown slot*'
sed 's/: 1,/: 2,/' patterns.json >newer.json
expect 'as is a newer format' "$(outcome "$program" "$samples/asan.txt" --log-patterns newer.json)" '2 *has format 2*'

filler() { awk -v count="$1" 'BEGIN { while (count--) print "step " count ": the loss went down a little, as on every other step" }'; }
{ filler 150000 && head -c 70000 /dev/zero | tr '\0' x && echo && cat "$samples/ucx-completion.txt" && filler 150000; } >large
expect 'a large log is streamed, and its long line is a gap' \
	"$(field "($grade) + \" \(.gaps | map(.code)) \" + ($stacks)" large)" 'completion-error likely *long-line*halo_exchange'

# Beside a core that aborted for no reason that it shows, and one that faulted.
core=$cores/verbs/gcc-O0/healthy-abort/core
pid=$(field .process.pid "$core")
qp=$("$program" objects --format json --type ibv_qp "$core" | jq '[.. | .qp_num? | numbers][0]')
sed "s/5120/$pid/" "$samples/completion-log.txt" >own.log
sed "s/5120/$((pid + 1000))/" "$samples/completion-log.txt" >other.log
echo "Unexpected CQE error syndrome 0x04 CQN = 1 SQN = $qp" >qp.log
expect 'a log is tied by its pid' "$(field "$grade" "$core" --log own.log)" 'completion-error likely'
expect 'or by a QP' "$(field '.verdict | "\(.class) \(.object.type)"' "$core" --log qp.log)" 'completion-error ibv_qp'
cq=$("$program" objects --format json --type ibv_cq "$core" | jq -r '[.. | objects | select(.type == "ibv_cq").address][0]')
event_on() { echo "NCCL WARN NET/IB : mlx5_0:1 async fatal event on CQ ($1): CQ error" >event.log; }
readonly object='.verdict | "\(.class) \(.confidence) \(.object.type) \(.object.address)"'
event_on "$cq"
expect "or by an object's address" "$(field "$object" "$core" --log event.log)" "async-error likely ibv_cq $cq"
event_on "$(printf %#x $((cq + 8)))"
expect 'but not by one near it' "$(field "$object" "$core" --log event.log)" 'async-error possible null null'
event_on "$cq"
sed -i "s/^/n1:$((pid + 1000)):$((pid + 1000)) [0] /" event.log
expect "nor in another process's line" "$(field "($grade), .gaps[].code" "$core" --log event.log)" 'unrelated*foreign-log*'
expect "another process's changes nothing" "$(field .verdict "$core" --log other.log | md5sum)" "$(field .verdict "$core" | md5sum)"
expect 'and is said to be' "$(field '.gaps[].code' "$core" --log other.log)" '*foreign-log*'
core=$cores/verbs/gcc-O0/ah-destroyed-twice/core
sed "s/5120/$(field .process.pid "$core")/" "$samples/completion-log.txt" >own.log
expect "a core's own cause stands" "$(field "$words" "$core" --log own.log)" 'use-after-free confirmed *IBV_WC_RETRY_EXC_ERR*'
core=$cores/verbs/gcc-O0/null-cq-polled/core
read -r pc address < <(field '"\(.threads[0].frames[0].pc) \(.crash.address)"' "$core")
fault_at() { printf '[ 12.5] app[999999]: segfault at %x ip %016x sp 00007ffe2b018850 error 4 in app[400000+13000]\n' "$@" >dmesg; }
fault_at "$address" "$pc"
expect "the kernel's line is tied by its addresses, whatever its pid" "$(field "$words" "$core" --log dmesg)" '*The kernel logged this fault*'
fault_at $((address + 8)) "$pc"
expect 'and not by the pc alone' "$(field "$words" "$core" --log dmesg)" '!(*The kernel logged*)'
for count in 256 257; do
	yes "$(<"$samples/kernel-segfault.txt")" | head -n $count >"faults-$count" || true
done
expect "as many of the kernel's faults as the limit are all read" "$(field '.gaps[].code' faults-256)" '!(*log-excerpt*)'
expect 'and one more gives a gap' "$(field '.gaps[].code' faults-257)" '*log-excerpt*'
expect 'a core is no log' "$(outcome "$program" "$core" --log "$core")" '2 *is not a log*'
