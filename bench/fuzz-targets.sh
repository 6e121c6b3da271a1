# shellcheck shell=bash
# The parsers that bench/fuzz and bench/mutations try, and what they start from. BUILD_DIR holds the drivers, and
# CORES the fixtures' cores. Sourcing this makes a work folder, $work.
root=$(realpath "${BASH_SOURCE[0]%/*}/..")
build=$(realpath "${BUILD_DIR:-build}")
cores=$(realpath "${CORES:-$build/cores}")
work=$(realpath -m "${KEEP:-$(mktemp -d)}")
[[ -n ${KEEP:-} ]] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"
export ASAN_OPTIONS=abort_on_error=1:quarantine_size_mb=16:hard_rss_limit_mb=2048
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1

# shellcheck source=tests/cli/packages.sh
source "$root/tests/cli/packages.sh"

core=$cores/verbs/gcc-O2/ah-overwritten-by-strcpy/core
executable=$(jq -r .executable "${core%/*}/truth.json")
# shellcheck disable=SC2034
targets=(core dpdk-core binary dwarf-types pack known-issues archive manifest apport expression report redaction objects
	backtrace log-patterns large-log job live-note history mempools last-words python frame packages rpm-database)

make_archives() {
	local folder=$work/archives manifest=rdmacore-triage-bundle.json
	[[ -d $folder ]] && return
	mkdir "$folder"
	head -c 8192 "$core" >"$folder/core"
	echo '{"format": 1, "host": {"kernel": "6.1.0", "device.mlx5_0.firmware": "16.35.1012"}}' >"$folder/$manifest"
	tar -cf "$folder/manifest.tar" -b 1 -C "$folder" $manifest core
	tar -cf "$folder/packed.tar" -b 1 -C "$folder" core
	gzip -k "$folder/core"
	gzip -c "$folder/packed.tar" >"$folder/packed.tgz"
	xz -c "$folder/core" >"$folder/packed.xz"
	zstd -qc "$folder/core" >"$folder/packed.zst"
	lz4 -qc "$folder/core" >"$folder/packed.lz4"
	printf 'ProblemType: Crash\nSignal: 11\nCoreDump: base64\n %s\n' "$(base64 -w0 "$folder/core.gz")" >"$folder/apport"
}

# Each package holds the start of the executable, with its build id. The sosreport's log is about the core's process.
make_packages() (
	[[ -d $work/packages ]] && exit
	mkdir -p "$work"/packages/{tree,sos_commands/{kernel,infiniband},root/var/lib/rpm}
	cd "$work/packages" || exit
	head -c 2048 "$executable" >"tree/${executable##*/}"
	make_deb tree packed.deb
	make_rpm tree packed 1.0
	zip -qr packed.zip tree
	make_image image tree && mv image packed.image
	echo 'Linux node7 6.1.0 #1 SMP x86_64 GNU/Linux' >sos_commands/kernel/uname_-a
	printf 'hca_id:\tmlx5_0\n\tfw_ver:\t16.35.2000\n\tboard_id:\tMT_8\n' >sos_commands/infiniband/ibv_devinfo
	sed "s/5120/$("$build/rdmacore-triage" "$core" --format json | jq .process.pid)/" \
		"$root"/tests/log_samples/{completion-log,kernel-segfault,mlx5-cqe-dump}.txt >sos_commands/kernel/dmesg
	tar -cf packed.sos -b 1 sos_commands/*/*

	rpm --dbpath "$PWD/installed" --justdb --nodeps -i packed.rpm 2>/dev/null
	copy_to_berkeley installed/rpmdb.sqlite database.berkeley
	# Without rpm's indexes, which are not read, it is small enough for the fuzzer to mutate whole.
	python3 -c 'import sqlite3, sys; sqlite3.connect("database.sqlite").executescript(sys.argv[1])' \
		"PRAGMA page_size = 512; ATTACH 'installed/rpmdb.sqlite' AS rpm; CREATE TABLE Packages AS SELECT * FROM rpm.Packages"
)

# Three ranks, of which one has no receive for its peer's send. The rest of a report is the `report` target's.
make_job() {
	"$root/tests/fleet/make-job-reports" "$root/tests/report_samples/schema-1.json" "$work/ranks" 3 2 \
		'.connections[0] += {sends: 1, opcode: "SEND"} | .connections[1].receives = .process.rank
		| {schema, signature, process, connections, verdict: (.verdict | {class, confidence}), threads: [.threads[0] | {wait, awaits}]}'
	cat "$work"/ranks/* | tr '\n' '\f' >"$1"
}

# make_note CORE FILE: the kernel says that the core's QPs are in error, and that their port is down.
make_note() {
	"$build/rdmacore-triage" objects --format json "$1" | jq -c '{
		format: 1, time: 1700000000000000, host: "node7", test: "ring", fate: "running", status: 0, missing_threads: 1,
		limits: {locked_memory: 65536, open_files: null}, usage: {locked_memory: 4096, open_files: 5}, has_resources: true,
		descriptors: [{number: 3, target: "/dev/infiniband/uverbs0"}],
		ports: [{device: "mlx5_0", port: 1, state: "DOWN", physical_state: "Polling", errors: {out_of_buffer: 7}}],
		qps: [.. | .qp_num? | numbers
			| {device: "mlx5_0", type: "RC", state: "ERR", port: 1, qp_num: ., peer_qp_num: 9, send_psn: 1, receive_psn: 2}],
		cm_ids: [{device: "mlx5_0", state: "CONNECT", source: "192.0.2.1:7174", destination: "192.0.2.2:7174", qp_num: 9}]}' >"$2"
}

# Sets `command`, `samples`, and `edits`: whether the samples are so large that the fuzzer makes lists of edits to them.
# shellcheck disable=SC2034,SC2016 # $sp is a register
choose_target() {
	command=(--format '{format}' '{}') edits=false
	case $1 in
	core) edits=true samples=("$core") ;;
	dpdk-core) edits=true samples=("$cores/dpdk/shared-no-huge/stats-after-close-reused/core") ;;
	binary)
		edits=true samples=("$executable" "$work/compressed") command=(--format '{format}' "$core" '{}')
		objcopy --compress-debug-sections=zstd "${samples[@]}"
		;;
	dwarf-types) edits=true samples=("$executable") command=(layouts extract --type ibv_context '{}') ;;
	pack) samples=("$root/tests/layout_samples/format-1.json") command=(layouts list --layouts '{}') ;;
	known-issues) samples=("$root/tests/known_issue_samples/format-1.json") command=("$core" --known-issues '{}') ;;
	archive) make_archives && samples=("$work"/archives/packed.*) ;;
	manifest) make_archives && samples=("$work/archives/manifest.tar") ;;
	apport) make_archives && samples=("$work/archives/apport") ;;
	expression)
		samples=("$work"/expression.{1..7}) command=(inspect --format json "$core" '{text}')
		printf '%s' 'service->qp->context->device->name[2]' >"${samples[0]}"
		printf '%s' '*(struct ibv_cq *)service->qp[0].send_cq' >"${samples[1]}"
		printf '%s' '&(*service).context->ops.poll_cq' >"${samples[2]}"
		printf '%s' '*((uint32_t *)service->qp + sizeof(ibv_qp) - sizeof *service)@16' >"${samples[3]}"
		printf '%s' '(uint8_t[64])($sp + 0x10)' >"${samples[4]}"
		printf '%s' '(enum ibv_access_flags)(errno + 7)' >"${samples[5]}"
		printf '%s' '::stderr' >"${samples[6]}"
		;;
	report)
		samples=("$work/report.json") command=('{stored-reports}')
		"$build/rdmacore-triage" "$core" --format json -o "${samples[0]}"
		;;
	backtrace) samples=("$root"/tests/backtrace_samples/* "$root"/tests/log_samples/*.txt) ;;
	log-patterns) samples=("$root"/data/log-patterns/*) command=("$root/tests/log_samples/messages.tsv" --log-patterns '{}') ;;
	large-log) samples=("$root"/tests/log_samples/{ucx-completion.txt,healthy-nccl.log}) command=('{large-log}') ;;
	job) samples=("$work/job.json") command=('{stored-reports}') && make_job "${samples[0]}" ;;
	live-note)
		local hung=$cores/hangs/gcc-O2-stripped/healthy-send-awaits-its-peer/core
		samples=("$work/note.json") command=(--format '{format}' "{note}$hung")
		make_note "$hung" "${samples[0]}"
		;;
	history)
		edits=true command=(history --format json '{}')
		samples=("$cores"/recorded/own/{healthy-after-errors-on-the-data-path,ah-reused-by-a-thread-that-has-gone}/core)
		;;
	mempools) edits=true samples=("$cores"/mbufs/static-no-huge/{dry-pool-panics,freed-twice}/core) ;;
	last-words)
		edits=true samples=("$cores"/words/gcc-O2-stripped/{assertion,dpdk-panic,ucx-fatal}/core "$work/thrown/core")
		g++ -x c++ -o "$work/thrower" - <<<$'#include <stdexcept>\nint main() { throw std::runtime_error("no peer"); }'
		"$root/fixtures/make-core" "$work/thrown" "$work/thrower"
		;;
	python)
		edits=true samples=("$work/interpreter/core") command=(threads --format '{format}' '{}')
		"$root/fixtures/make-core" "$work/interpreter" /usr/bin/python3 -S "$root/tests/cli/python_threads.py"
		;;
	frame) edits=true samples=("$core") command=(frame --format json '{}') ;;
	packages) make_packages && samples=("$work"/packages/packed.*) command=(--format '{format}' "$core" --binaries '{}') ;;
	rpm-database) make_packages && samples=("$work"/packages/database.*) command=('{rpm-database}' "$work/packages/root") ;;
	redaction) edits=true samples=("$core") command+=(--redact) ;;
	objects) edits=true samples=("$core") command=(objects --format json '{}') ;;
	*) echo "no such target: $1" >&2 && return 2 ;;
	esac
}
