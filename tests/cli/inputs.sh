#!/bin/bash
# Every form of input, made by the tools that customers use, against the plain core.
# shellcheck source=tests/cli/crash.sh
source "$(dirname "$0")/crash.sh"
install_app
crash_app
report core >plain
expect 'the plain core has its verdict' "$(jq -r .verdict.class plain)" use-after-free
expect 'and loads no library for unpacking' \
	"$(LD_DEBUG=files "$program" core 2>&1 | grep -cE 'calling init: .*lib(archive|debuginfod|curl|lz4)')" 0

for tool in zstd 'lz4 -qB4' 'xz -1' gzip; do
	$tool -c <core >packed
	expect "$tool: the same report, whatever the name" "$(same_as plain packed)" same
	expect "$tool: through a pipe" "$($tool -c <core | same_as plain -)" same
	{ head -c 300001 core | $tool -c && tail -c +300002 core | $tool -c && head -c 512 /dev/zero; } >frames
	expect "$tool: in two frames, and padded" "$(same_as plain frames)" same
	head -c $(($(stat -c %s packed) * 3 / 4)) packed >short
	expect "$tool: cut off, it is a truncated core" "$(field '.gaps[].message' short)" '*core is truncated*was cut off.*'
	head -c -2 packed >short
	expect "$tool: cut in its checksum, the verdict stands" "$(field ".verdict.class, ($gap_codes)" short)" \
		$'use-after-free\ntruncated'
	damage packed
	expect "$tool: damage is not analysed" "$(outcome "$program" packed)" "2 *packed has damaged ${tool% *} data*"
done
expect 'zstd --long' "$(zstd --long=31 <core | same_as plain -)" same
expect 'pzstd' "$(pzstd -c <core | same_as plain -)" same
head -c -5000 core >short
report short >short.json
expect 'a core that was cut and then compressed' "$(gzip <short | same_as short.json -)" same
zstd -q core -o core.zst
expect 'other commands take the same inputs' "$("$program" threads - <core.zst)" 'standard input: server*ibv_destroy_ah*'
expect 'a plain core through a pipe' "$(dd if=core bs=1000 status=none | same_as plain -)" same
expect 'or redirected, which needs no temporary file' "$(TMPDIR=/nonexistent same_as plain - <core)" same
# shellcheck disable=SC2094 # the mistake under test
expect 'nor is that overwritten' "$(outcome "$program" - -o core.zst <core.zst)" '2 *is an input*'
expect 'an empty pipe' "$(true | outcome "$program" -)" '2 *standard input is empty*'
expect 'a compressed executable' "$(gzip <app/server | outcome "$program" -)" '2 *is an executable*'
expect 'a compressor that is not supported is named' "$(printf BZh91AY | outcome "$program" -)" '2 *with bzip2; unpack*'

# Apport encodes each block by itself, so padding comes in the middle.
apport_report() {
	printf 'ProblemType: Crash\nProcMaps:\n CoreDump: base64\nCoreDump: base64\n'
	"$@" <core | split -b 10001 --filter='printf " "; base64 -w 0; echo'
	printf 'Signal: 11\n'
}
apport_report gzip >report.crash
expect 'an apport report' "$(same_as plain report.crash)" same
expect 'with the zstd core of systemd-coredump' "$(apport_report zstd | same_as plain -)" same
expect 'mailed and compressed' "$(sed 's/$/\r/' report.crash | gzip | same_as plain -)" same
expect 'cut off' "$(head -c -5000 report.crash | field "$gap_codes" -)" '*truncated*'

cp --sparse=always core sparse
for format in gnu posix; do
	expect "a sparse core in a $format archive" "$(tar -cS --format=$format sparse | same_as plain -)" same
done
echo 'nothing to see' | gzip | head -c 20 >log.gz
expect 'a compressed core in an archive, beside a damaged log' "$(tar -cz log.gz core.zst | same_as plain -)" same
expect 'an apport report in an archive' "$(tar -c report.crash | same_as plain -)" same
expect 'two cores' "$(tar -c core core.zst | outcome "$program" -)" '2 *several cores: core and core.zst*'
expect 'none' "$(tar -c app | outcome "$program" -)" '2 *holds no core*'
expect 'an archive cut inside the core' "$(tar -c core | head -c -30000 | field "$gap_codes" -)" '*truncated*'

mv app/server app/renamed
tar -c --zstd -f everything core app
mv app gone
expect 'the program is gone' "$(field "$server_status" core)" missing
expect 'binaries beside the core are used, under any name' "$(same_as plain everything)" same
cp gone/fake.so server
expect 'but not another build' "$(tar -c core server | field "$server_status" -)" mismatch

mkdir odd
mkfifo odd/core
ln -s "$scratch/gone/renamed" odd/server
ln -s /dev/zero odd/libc.so.6
tar -cPf odd.tar odd /dev/null
tar -rPf odd.tar --transform "s,^server,$scratch/escaped,;s,^core,../escaped," server core
rm server
expect 'links, FIFOs and devices in an archive are passed over' "$(field "$server_status" odd.tar)" missing
expect 'and names in it are not written to' "$(find . -name escaped)" ''
expect 'a FIFO as input does not block' "$(outcome "$program" odd/core)" '2 *not a regular file*'

expect 'a missing TMPDIR' "$(TMPDIR=/nonexistent outcome "$program" core.zst)" '2 *into /nonexistent*; set TMPDIR*'
expect 'no room' "$(ulimit -f 8 && outcome "$program" core.zst)" "2 *cannot unpack into $TMPDIR*"

# The write returns only once the program has read most of it, and so has a temporary file.
mkfifo pipe
"$program" - <pipe &
exec 3>pipe
head -c -100 core >&3
expect 'the temporary file is in TMPDIR, and has no name' "$(readlink /proc/$!/fd/*)" "*$TMPDIR/* (deleted)*"
kill -TERM $!
wait $! || true
expect 'nothing was left behind, by errors or by a signal' "$(ls -A spool)" ''
