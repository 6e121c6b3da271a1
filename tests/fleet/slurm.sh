#!/bin/bash
# Usage: slurm.sh PROGRAM BUILD-FOLDER
# A cluster of one node on loopback, with its key, configuration and state in the scratch folder.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
cores=$2/cores/verbs
PATH=$PATH:/usr/sbin
unset "${!SLURM_@}" "${!SBATCH_@}"
export SLURM_CONF=$scratch/slurm.conf RDMACORE_TRIAGE=$program

daemons=()
clean_up() {
	(($? == 0)) || tail -n 20 ./*.log out*/logs/* >&2 || true
	((${#daemons[@]} == 0)) || kill "${daemons[@]}" || true
	wait
	rm -rf "$scratch"
}
trap clean_up EXIT

# until_true COMMAND...
until_true() {
	local try
	for ((try = 0; try < 600; try++)); do
		kill -0 "${daemons[@]}"
		! "$@" &>/dev/null || return 0
		sleep 0.1
	done
	echo "FAILED: never true: $*" >&2
	return 1
}

# Below the range that the kernel hands out, and not in any socket's use.
port=$((20000 + RANDOM % 10000))
while grep -qsE ":($(printf '%04X|%04X' $port $((port + 1)))) " /proc/net/tcp{,6}; do
	port=$((port + 2))
done

mkdir state spool
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
PlugStackConfig=$scratch/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=triage Nodes=node Default=YES
END

# Slurm binds to whatever address the host's name has, so its daemons are told that the name is localhost.
echo '127.0.0.1 localhost' "$(hostname)" >hosts
on_loopback=(env LD_PRELOAD=libnss_wrapper.so "NSS_WRAPPER_HOSTS=$scratch/hosts")

mungekey --create --keyfile="$scratch/munge.key"
munged --foreground --force --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
	--pid-file="$scratch/munge.pid" --seed-file="$scratch/munge.seed" &>munge.log &
daemons+=($!)
until_true munge --no-input --socket="$scratch/munge.socket"
"${on_loopback[@]}" slurmctld -D &>slurmctld.log &
daemons+=($!)
"${on_loopback[@]}" slurmd -D -N node &>slurmd.log &
daemons+=($!)
node_is_idle() {
	[[ $(sinfo --noheader --format=%T) == idle ]]
}
until_true node_is_idle
expect 'the cluster listens on loopback alone' \
	"$(ss -Hltn "sport = $port or sport = $((port + 1))" | awk '{ print $4 }' | sort | paste -sd ' ')" \
	"127.0.0.1:$port 127.0.0.1:$((port + 1))"

mkdir a b
cp "$cores/gcc-O2/ah-destroyed-twice/core" a/core
cp "$cores/gcc-O0-stripped/ah-destroyed-twice/core" b/core
zstd -q "$cores/clang-O2-stripped/ah-destroyed-twice/core" -o $'b/with space\nand $(more)'
cp "$cores/gcc-O2/ah-context-is-null/core" a/oldest
touch -d 2020-01-02 a/oldest
: >a/broken
array=$root/packaging/slurm/triage-array

TRIAGE_TASKS=3 TRIAGE_BASELINE=$root/tests/report_samples/schema-1.json \
	"$array" --partition=triage 'out %j' a/* b/* -- --unwinder libunwind >last-job
job_has_ended() {
	[[ -z $(squeue --noheader) ]]
}
until_true job_has_ended
cd 'out %j'
expect 'three tasks shared five inputs' "$(echo logs/*)" 'logs/group.log logs/task-0.log logs/task-1.log logs/task-2.log'
expect 'their reports are grouped, against the baseline' "$(jq -r '.groups[] | "\(.count) \(.class) \(.new)"' groups.json)" \
	$'1 null-handle true\n3 use-after-free false'
expect 'the broken core is not forgotten' "$(jq -r '.unreadable[].path' groups.json)" '*/broken.json'
expect 'and its log says why' "$(cat logs/task-*)" '*a/broken*'
expect 'reports keep the times of their cores' "$(<groups.txt)" '4 processes in 2 groups*FIRST*oldest.json*2020-01-0*'
expect 'options reach the program' "$(cat reports/*/oldest.json)" '*"trust": "libunwind"*'
cd ..
expect 'earlier results are not overwritten' "$(outcome "$array" 'out %j' a/core)" '2 *is not empty*'
timeout 120 "$array" --wait out-waited a/core >last-job
expect '--wait returns with the result' "$(<out-waited/groups.txt)" '1 process in 1 group*'
