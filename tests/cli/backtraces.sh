#!/bin/bash
# Pasted backtraces. After the program come the fixtures' cores and the validator. Of the samples, open-mpi.txt is what
# mpirun printed; the other two are written in their tool's form.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
cores=$2 jsonschema=$3 samples=$root/tests/backtrace_samples
export LC_ALL=C.UTF-8

# field FILTER [ARGUMENT]...: of the report on standard input.
field() {
	"$program" --format json - "${@:2}" | jq -r "$1"
}
readonly names='[.threads[0].frames[.crash.frame // 0:][] | .function // "?"] | join(" ")'
readonly verdict='.verdict | "\(.class) \(.confidence) \(.object.type) \(.object.address)"'

stats=$samples/gdb.txt
"$program" --format json - <"$stats" >plain
expect 'the frames of the stats crash' "$(jq -r "$names" plain)" \
	'mlx5_get_dv_ops mlx5dv_devx_obj_query mlx5_devx_cmd_queue_counter_query * mlx5_stats_get rte_eth_stats_get'
expect 'its handle is blamed, not the context behind it' "$(jq -r "$verdict" plain)" \
	'wild-pointer possible mlx5dv_devx_obj 0x501018b0'
expect 'for pointing into code' "$(jq -r '.chain[0].note' plain)" 'in code, inside media::Codec::encode*'
expect 'the upstream fix is a candidate' "$(jq -r '.known_issues[] | "\(.commit) \(.status)"' plain)" 'd312cab568* affected'
expect 'which a later release has' "$(sed s/22.11.2/22.11.5/ "$stats" | field '.known_issues[].status')" fixed
expect 'the advice keeps the hugepages' "$(jq -r '.verdict.advice[]' plain)" '*0x7b > /proc/self/coredump_filter*'
expect 'the report fits the schema' "$(outcome "$jsonschema" -i plain "$root/docs/schema/report.schema.json")" '0 *'

# survives NAME COMMAND...: the command changes the text, and must not change the report.
survives() {
	expect "$1" "$("${@:2}" <"$stats" | "$program" --format json - | diff plain - && echo same)" same
}
quote() { fold -s -w 68 | sed 's/^/> > /'; }
as_html() { fold -s -w 78 | sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g; s/  /\&nbsp; /; s,.*,<p><span>&</span></p>,'; }
survives 'wrapped at spaces' fold -s -w 60
survives 'cut by a terminal' fold -w 80
survives 'mail-quoted' quote
survives 'on one line' paste -s -d ' '
survives 'in HTML' as_html
survives 'in a CI log' sed 's/^/2026-03-01T10:00:00.1234567Z /'
survives 'in colour' sed 's/0x0000[0-9a-f]*/\x1b[34m&\x1b[m/'
survives 'with CRLF' sed 's/$/\r/'
survives 'in UTF-16' iconv -t UTF-16
survives 'in UTF-16 with no mark' iconv -t UTF-16BE
survives 'in a JSON string' jq -Rs .
survives 'pasted twice' cat - "$stats"
survives 'compressed' gzip

with_handle() {
	sed "s/ibctx=0x[0-9a-f]*/ibctx=0x55d86eba5000/; s/obj=0x501018b0 <[^>]*>/obj=$1/" "$stats" | field "$verdict"
}
expect 'a NULL handle' "$(with_handle 0x0)" 'null-handle likely mlx5dv_devx_obj 0x0'
expect 'a non-canonical one' "$(with_handle 0x6a5a6b6b6b6b6b68)" 'wild-pointer possible mlx5dv_devx_obj 0x6a5a*'
expect 'a plausible one is not blamed' "$(with_handle 0x55d86eba5668)" 'inconclusive possible null null'
expect 'nor is one that the text cuts off' \
	"$(sed -n '/^#0/{s/ibctx=.*/ibctx=0x0/p;q};p' "$stats" | field .verdict.class)" inconclusive

# by_gdb FIXTURE and by_eu_stack FIXTURE: what each prints on that core, with no debug files in reach.
by_gdb() {
	gdb -nx -batch -iex 'set debug-file-directory /nonexistent' -iex 'set debuginfod enabled off' \
		-ex 'thread apply all bt' "$(jq -r .executable "$cores/$1/truth.json")" "$cores/$1/core" 2>&1
}
by_eu_stack() {
	DEBUGINFOD_URLS='' eu-stack -m -s --core "$cores/$1/core" -e "$(jq -r .executable "$cores/$1/truth.json")" 2>&1 || true
}
twice=verbs/gcc-O0/ah-destroyed-twice
expect 'gdb: a NULL CQ' "$(by_gdb verbs/gcc-O0/null-cq-polled | field "$verdict")" 'null-handle likely ibv_cq 0x0'
expect 'gdb: the thread that crashed, of several' \
	"$(by_gdb verbs/gcc-O0/healthy-null-dereference | field '"\(.verdict.class) \(.crash.tid) \(.threads | length)"')" \
	"unrelated $(jq .tid "$cores/verbs/gcc-O0/healthy-null-dereference/truth.json") 4"
expect 'gdb: the fault under a handler' "$(by_gdb verbs/gcc-O0/handler-aborts | field "$names")" 'ibv_destroy_ah *'
expect 'gdb: the stats crash with no debug info' \
	"$(by_gdb dpdk/cxx-no-pie-0x7b/secondary-pointer-into-code | field '.known_issues[].commit')" 'd312cab568*'
expect 'eu-stack' "$(by_eu_stack $twice | field "$names")" 'ibv_destroy_ah endpoint_drop_route ah_destroyed_twice main*'
expect "UCX's handler" "$(field "\"\(.crash.signal) \" + ($names)" <"$cores/ucx-handler/gcc-O2-stripped/${twice##*/}/output.txt")" \
	'SIGSEGV ibv_destroy_ah *'
expect "glibc's backtrace_symbols" "$(field "$names" <"$cores/verbs/gcc-O2/handler-prints-a-backtrace/output.txt")" \
	'ibv_destroy_ah *'
expect 'Open MPI: two ranks, whose lines mpirun has cut' \
	"$(field '"\(.crash.address) \([.threads[].frames | length])"' <"$samples/open-mpi.txt")" '0x55d0 \[6,6\]'
expect 'coredumpctl' "$(field "\"\(.process.pid) \(.crash.tid) \(.crash.signal) \" + ($names)" <"$samples/coredumpctl.txt")" \
	'4107 4112 SIGSEGV ibv_destroy_ah relay::Peer::forget() [?] start_thread __clone3'
expect 'and how to get its core' "$(field '.verdict.advice[0]' <"$samples/coredumpctl.txt")" '*coredumpctl dump 4107 *'

by_gdb $twice >twice.txt
expect 'one bug has one signature in any form' \
	"$("$program" group --format json twice.txt "$samples"/* | jq -c '[.groups[].count]')" '\[3,1\]'
for fixture in "$cores"/verbs/gcc-O0/{null,healthy,pd,qp}-*; do
	by_gdb "${fixture#"$cores/"}" | field '"\(.verdict.confidence) \(.gaps[0].code)"'
done | sort -u >grades
expect 'text confirms nothing, and says why' "$(<grades)" $'likely text-only\npossible text-only'

for format in text json markdown html; do
	expect "$format: redacted" \
		"$(cat "$samples"/* | "$program" threads - --redact --format $format | grep -cE 'node[17]|/opt/relay|out_of_buffer"')" 0
done
expect 'other commands need a core' "$(outcome "$program" objects "$stats")" '2 *is a backtrace, not a core*'
expect 'prose is refused' "$(outcome "$program" "$root/LICENSE")" '2 *holds no backtrace; *'
seq -f '#%.0f 0x0000000000401000 in f () at a.c:1' 0 200000 >long
expect 'as is a text past the limits' "$(outcome "$program" long)" '2 *past the limit of 200000 frames*'

cat >spaced <<'END'
Core was generated by `/opt/Falcon project/bin/app --fast'.
Program terminated with signal SIGSEGV, Segmentation fault.
#0  0x00007f3a2b41c2a4 in ibv_destroy_ah () from /opt/Falcon and Osprey project/lib/libibverbs.so.1
#1  0x000055d0c0de1237 in main () at /home/Falcon project/m.c:3
END
expect 'a folder may have spaces' "$("$program" threads spaced)" '*libibverbs.so.1*m.c:3*'
expect 'and --redact hides all of it' "$("$program" spaced --redact --format json | grep -cE 'Falcon|Osprey' || true)" 0
expect "also in coredumpctl's heading" "$(sed '1c Executable: /opt/Falcon project/app' spaced | "$program" - --redact --format json |
	jq -r .process.executable)" '<redacted>/app'

nested=$(printf 'a<%.0s' {1..30})int$(printf '>%.0s' {1..30})
expect 'a name may nest deeply' "$(printf '0# %s::run() in ./app\n1# main in ./app\n' "$nested" | field "$names")" \
	"$nested::run() main"
expect 'a quote mark is no part of a module' \
	"$(echo '"app(ibv_destroy_ah+0x3) [0x4012a3]"' | field '.threads[0].frames[0].module')" app
for broken in '#0 f (a=' '0# a< ' '1: ( ' '"a' '#'; do
	expect "a stack is found after a long line of $broken" \
		"$({ seq 20000 | sed "s/.*/$broken/" | tr -d '\n'; echo; cat "$stats"; } | field "$verdict")" \
		'wild-pointer possible mlx5dv_devx_obj 0x501018b0'
done

if [[ $(ldd "$program") != *libasan* ]]; then
	{ printf '#0 0x1 in a<%.0s' {1..10000}; echo; cat spaced; } >near
	expect 'what only starts like a frame takes no memory' "$(ulimit -d 50000 && outcome "$program" near)" '0 *ibv_destroy_ah*'
fi
